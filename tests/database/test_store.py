import copy
import json
import secrets
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest
from typer.testing import CliRunner

from faceage_dist.cli.db import app
from faceage_dist.database import caches, revisions, writing
from faceage_dist.database.store import Database
from faceage_dist.errors import InputError
from faceage_dist.faces.photo import Photo, read_photo
from faceage_dist.runtime.arrays import DamagedData, read_array
from faceage_dist.runtime.storage import Folder, LocalFolder
from faceage_dist.workflows.databases import check_database, import_photos, remove_subjects
from tests.generated_faces import write_people

pytestmark = pytest.mark.usefixtures("unprepared")


class Killed(BaseException):
    pass


def killed_at(step, job):
    """Run `job`, with the disk gone from its `step`th change on. Returns whether that cut it short."""
    steps = count()

    def mortal(method):
        def call(*arguments):
            if next(steps) >= step:
                raise Killed
            return method(*arguments)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("write", "create", "delete"):
            patch.setattr(LocalFolder, name, mortal(getattr(LocalFolder, name)))
        try:
            job()
        except Killed:
            return True
    return False


def stored_bytes(db):
    """Every file as it lies, and every array unpacked."""
    arrays = [read_array(Folder.at(shard.parents[1]), shard.parent.name) for shard in db.rglob("c.0*")]
    unpacked = [str(array.tolist()).encode() if array.dtype == object else array.tobytes() for array in arrays]
    return b"".join([*unpacked, *(path.read_bytes() for path in db.rglob("*") if path.is_file())])


def traces_of(database, row):
    arrays = [database.textures([row])[0, 120], database.geometry[row], database.face_points(row)]
    entry = database.catalog.rows[row]
    return [database.photo_file(row)[1000:1100], entry.name.encode(), entry.digest.encode(), *map(bytes, arrays)]


@pytest.fixture(params=["disk", pytest.param("s3", marks=pytest.mark.s3)])
def new_db(request, tmp_path):
    return (
        tmp_path / "new" if request.param == "disk" else f"{request.getfixturevalue('s3_url')}/{secrets.token_hex(4)}"
    )


def test_racing_imports_store_each_photo_once(people, db, new_db, monkeypatch):
    monkeypatch.setattr(writing, "SEGMENT_ROWS", 4)
    with ThreadPoolExecutor(3) as threads:
        done = list(threads.map(lambda _: import_photos(people, new_db, workers=1), range(3)))
    assert sum(each["added"] for each in done) == 6
    database, undisturbed = Database.open(new_db), Database.open(db)
    assert database.revision != undisturbed.revision
    np.testing.assert_array_equal(database.textures(range(len(database))), undisturbed.textures(range(6)))
    remove_subjects(new_db, ["2"])
    found = check_database(new_db)
    assert (found["ok"], found["photos"], found["leftovers"]) == (True, 4, [])
    assert len((database.folder / "segments").list()) == 3


def test_an_import_overtaken_by_a_removal_starts_its_segment_again(db, tmp_path, monkeypatch):
    commit = revisions._commit

    def late_commit(*arguments):
        monkeypatch.setattr(revisions, "_commit", commit)
        remove_subjects(db, ["001"])
        return commit(*arguments)

    monkeypatch.setattr(revisions, "_commit", late_commit)
    import_photos(write_people(tmp_path / "more", [4], [8]), db)
    assert Database.open(db).catalog.person.tolist() == ["people/002"] * 2 + ["people/003"] * 2 + ["more/004"]
    assert check_database(db)["ok"]


@pytest.mark.parametrize("step", [1, 9, 20, 21, 37])
def test_a_killed_import_leaves_a_whole_database(people, tmp_path, monkeypatch, step):
    monkeypatch.setattr(writing, "SEGMENT_ROWS", 3)
    db = tmp_path / "new"
    assert killed_at(step, lambda: import_photos(people, db))
    found = check_database(db)
    assert (found["ok"], found["photos"]) == (True, 3 if step > 20 else 0)
    assert import_photos(people, db)["added"] == 6 - found["photos"]
    assert len(list((db / "segments").glob("*-*"))) == 2


def test_removal_erases_every_trace(people, db, tmp_path):
    assert killed_at(15, lambda: import_photos(write_people(tmp_path / "more", [2], [50]), db))
    (people / "new.csv").write_text("subject,name\n002,Jane Doe\n")
    import_photos(people, db, people / "new.csv")
    before = Database.open(db)
    before.cached("fitted", lambda: {"mean": np.array([b"fitted on Jane"])})
    assert killed_at(15, lambda: import_photos(tmp_path / "more", db))
    traces = [*traces_of(before, 2), *traces_of(before, 3), b"Jane Doe", b"fitted on Jane"]
    traces.append((tmp_path / "more/images/002A50.JPG").read_bytes()[1000:1100])
    kept, stored = traces_of(before, 1) + traces_of(before, 4), stored_bytes(db)
    assert all(trace in stored for trace in traces)

    assert remove_subjects(db, ["2"])["removed_photos"] == 2
    before.cached("late", lambda: {"mean": np.array([b"fitted on Jane"])})
    stored = stored_bytes(db)
    assert not any(trace in stored for trace in traces)
    assert traces_of(Database.open(db), 1) + traces_of(Database.open(db), 2) == kept
    for stale in (lambda: before.textures([2]), lambda: Database.open(db, before.revision)):
        with pytest.raises(InputError, match="erased when a person was removed"):
            stale()


def test_a_killed_removal_is_finished_by_the_next(db):
    traces = traces_of(Database.open(db), 0)
    Database.open(db).find_person("001")  # its index of names is no step of the removal
    assert killed_at(17, lambda: remove_subjects(db, ["001"]))
    assert check_database(db)["leftovers"]
    with pytest.raises(InputError, match="no subject '001'"):
        remove_subjects(db, ["001"])
    stored = stored_bytes(db)
    assert not any(trace in stored for trace in traces)


def test_subjects_belong_to_a_source(people, db, tmp_path):
    import_photos(write_people(tmp_path / "more", [1], [50]), db, source_name="other")
    database = Database.open(db)
    assert list(map(database.find_person, ["002", "2", "other/1"])) == ["people/002", "people/002", "other/001"]
    for text, message in [("001", "ambiguous.*other/001, people/001"), ("9", "no subject '9'")]:
        with pytest.raises(InputError, match=message):
            database.find_person(text)
    photo = read_photo(people / "images/003A08.JPG")
    assert database.recognise(photo) == {"people/003"}
    assert not database.recognise(Photo(photo.pixels[::-1], False, "other"))
    tag, rows = database.rows_without(frozenset({"people/003"}))
    assert rows.tolist() == [0, 1, 2, 3, 6]
    assert tag != database.rows_without(frozenset())[0]


def test_a_cache_is_fitted_once_a_revision_and_again_if_damaged(db, tmp_path):
    fits = count()

    def fit_number(database):
        return database.cached("../a b", lambda: {"n": np.array(next(fits)), "none": np.empty((0, 3))})["n"]

    database = Database.open(db)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(fit_number, [copy.deepcopy(database)] * 4)) == [0] * 4
    assert fit_number(Database.open(shutil.copytree(db, tmp_path / "copy"))) == 0
    [file] = shutil.copytree(db, tmp_path / "damaged").glob("caches/*/-a-b-*")
    file.write_bytes(b"\7" + file.read_bytes()[1:])
    assert fit_number(Database.open(tmp_path / "damaged")) == 1
    remove_subjects(db, ["001"])
    (db / "caches").rmdir()
    (db / "caches").touch()  # nothing can be stored now, whoever runs the tests
    assert [fit_number(Database.open(db)), fit_number(Database.open(db))] == [2, 2]


def test_processes_fit_a_cache_once_between_them_and_share_its_memory(db):
    script = """
import sys, time, numpy, psutil
from faceage_dist.database.store import Database
def fit():
    print("fitted")
    time.sleep(0.3)
    return {"values": numpy.ones(1 << 20)}
database = Database.open(sys.argv[1])
print(flush=True), input()
values = database.cached("large", fit)["values"]
print(sum("/caches/" in region.path for region in psutil.Process().memory_maps()), "mapped")
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 1, "text": True}
    processes = [subprocess.Popen([sys.executable, "-c", script, db], **pipes) for _ in range(2)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write("go\n")
    assert sorted(process.communicate()[0] for process in processes) == ["1 mapped\n", "fitted\n1 mapped\n"]


def test_the_memory_of_caches_that_cannot_be_stored_is_bounded(db, monkeypatch):
    monkeypatch.setattr(caches, "MEMORY_BYTES", 2000)
    shutil.rmtree(db / "caches")
    (db / "caches").touch()
    for name in "abcde":
        Database.open(db).cached(name, lambda: {"values": np.zeros(100)})
    assert [name for *_, name in caches._remembered] == ["d", "e"]


def test_any_lost_file_is_found_and_importing_again_mends_it(people, db):
    part = Database.open(db).state.parts[1]
    for file in [*db.glob(f"segments/{part.segment}/*/*"), *db.glob(f"catalogs/{part.catalog}/*/*")]:
        whole = file.read_bytes()
        file.write_bytes(whole[:-9])
        assert file.parent.name in check_database(db)["problems"][0]["reason"]
        file.write_bytes(whole)
    (db / "segments" / part.segment / "textures/c.0.0.0.0").unlink()
    with pytest.raises(DamagedData, match="is missing"):
        Database.open(db).textures([4])
    assert CliRunner().invoke(app, ["check", "--db", str(db)]).exit_code == 1
    assert check_database(db, drop_damaged=True)["dropped"] == 3
    assert import_photos(people, db)["added"] == 3
    assert CliRunner().invoke(app, ["check", "--db", str(db)]).exit_code == 0


def test_other_formats_and_damaged_revisions_are_refused(people, db, tmp_path):
    file = db / "revisions/00000002.json"
    document = json.loads(file.read_text())
    file.write_text(json.dumps(document | {"parts": document["parts"][:1]}))
    with pytest.raises(DamagedData, match=r"00000002\.json is damaged"):
        Database.open(db)
    file.write_text(json.dumps({"format": 2}))
    for job in (Database.open, lambda db: import_photos(people, db)):
        with pytest.raises(InputError, match="has format 2, and this faceage reads format 1"):
            job(db)
    with pytest.raises(InputError, match="no database here"):
        Database.open(tmp_path / "mistyped")
    assert not (tmp_path / "mistyped").exists()


def test_info_shows_coverage_without_loading_picture_libraries(db):
    script = (
        "import sys; from faceage_dist.cli.db import app; app(sys.argv[1:], standalone_mode=False);"
        "assert not {'cv2', 'PIL', 'zarr', 'ray', 'numba', 'sklearn', 'obstore'} & set(sys.modules)"
    )
    about = json.loads(subprocess.check_output([sys.executable, "-c", script, "info", "--db", db, "--json"]))
    assert (about["photos"], about["subjects"], about["age_range"]) == (6, 3, [8, 30])
    assert about["genders"]["male"] == {"photos": 4, "subjects": 2, "by_age": {"6-9": 2, "30-39": 2}}
    assert "gender male 2 4 2 2" in " ".join(CliRunner().invoke(app, ["info", "--db", str(db)]).output.split())
