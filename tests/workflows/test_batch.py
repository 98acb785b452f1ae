import csv
import io
import shutil

import numpy as np
import pytest
import zarr
from PIL import Image
from skimage.data import astronaut, camera

from faceage_dist.errors import InputError
from faceage_dist.runtime.storage import Folder
from faceage_dist.settings import make_settings
from faceage_dist.workflows import batch as batch_module
from faceage_dist.workflows.age import age
from faceage_dist.workflows.batch import age_batch
from faceage_dist.workflows.batch_manifest import read_requests
from faceage_dist.workflows.batch_results import read_batch
from faceage_dist.workflows.databases import import_photos
from faceage_dist.workflows.subjects import OtherPhoto
from tests.generated_faces import write_people

QUICK = make_settings({"method": "prototype", "preset": "fast", "finish.reach_age": False})
HEADER = "id,photo,points,age,target_age"


def files(person):
    return f"images/{person}A20.JPG,points/{person}a20.pts"


@pytest.fixture
def folder(tmp_path):
    write_people(tmp_path / "mine", (101, 102), (20,))
    return tmp_path / "mine"


@pytest.fixture
def batch(folder, generated_db):
    def run(*lines, header=HEADER, out=folder.parent / "run", **options):
        (folder / "list.csv").write_text("\n".join([header, *lines]))
        summary = age_batch(folder / "list.csv", out, **{"db": generated_db, "settings": QUICK, "ray": False} | options)
        return summary, list(csv.DictReader(io.StringIO(Folder.at(out).read("results.csv").decode())))

    return run


def test_a_row_gets_the_picture_that_age_gives(batch, folder, generated_db, tmp_path):
    summary, table = batch(f"a,{files(101)},20,35 50")
    assert [(row["id"], row["target_age"], row["status"]) for row in table] == [("a", "35", "ok"), ("a", "50", "ok")]
    assert (summary["done"], summary["failed"]) == (2, 0)
    photo, points = (folder / name for name in files(101).split(","))
    alone = age(photo, [35, 50], source_age=20, points=points, db=generated_db, settings=QUICK)
    for line, row, aged in zip(table, read_batch(tmp_path / "run"), alone.faces, strict=True):
        assert not np.array_equal(aged.pixels, alone.subject.photo.pixels)
        np.testing.assert_array_equal(Image.open(tmp_path / "run" / line["image"]), aged.pixels)
        np.testing.assert_array_equal(row.pixels(), aged.pixels)
        np.testing.assert_array_equal(row.texture(), aged.texture)
        np.testing.assert_allclose(row.landmarks(), aged.landmarks, atol=1e-3)
    blocks = sorted(zarr.open_group(tmp_path / "run/arrays.zarr", mode="r").groups())
    textures = np.concatenate([block["textures"][:] for _, block in blocks])
    np.testing.assert_array_equal(textures, [aged.texture for aged in alone.faces])


def test_bad_rows_fail_alone_and_are_done_once_mended(batch, folder, tmp_path):
    whole = (folder / "images/102A20.JPG").read_bytes()
    (folder / "cut.jpg").write_bytes(whole[:900])
    rows = {
        "cut.jpg,points/102a20.pts,20,35": "cut.jpg: the picture is damaged or truncated",
        "gone.jpg,points/102a20.pts,20,35": "gone.jpg: can't be read",
        f"{files(101)},20,35": "",
        f"{files(101)},young,35": "list.csv line 5: the age 'young'",
        f"{files(101)},20,": "line 6: no target_age",
        f"{files(101)},20,120": "it covers ages",
        ",,20,35": "no photo is named",
    }
    summary, table = batch(*(f"x,{row}" for row in rows))
    for row, reason in zip(table, rows.values(), strict=True):
        assert (row["status"], bool(row["image"])) == (("failed", False) if reason else ("ok", True))
        assert reason in row["error"]
    assert (summary["done"], summary["failed"]) == (1, 6)
    with pytest.raises(InputError, match="truncated"):
        next(read_batch(tmp_path / "run")).pixels()

    for name in ("cut.jpg", "gone.jpg"):
        (folder / name).write_bytes(whole)
    summary, table = batch(*(f"x,{row}" for row in rows))
    assert (summary["reused"], summary["done"], summary["failed"]) == (1, 3, 4)


def test_a_changed_photo_or_label_is_redone_and_its_old_picture_goes(batch, folder, tmp_path):
    _, before = batch(f"a,{files(101)},20,35", f"b,{files(102)},20,35", f"c,{files(102)},20,35")
    for old, new in zip(files(101).split(","), files(102).split(","), strict=True):
        shutil.copy(folder / new, folder / old)
    summary, after = batch(f"c,{files(102)},10,35", f"b,{files(102)},20,35", f"a,{files(101)},20,35")
    assert summary["reused"] == 1 and after[1] == before[1]
    c, b, a = (row.pixels() for row in read_batch(tmp_path / "run"))
    assert np.array_equal(a, b) and not np.array_equal(c, b)
    assert {f"images/{path.name}" for path in (tmp_path / "run/images").iterdir()} == {row["image"] for row in after}


def test_the_pictures_of_rows_that_were_only_dropped_stay(batch, tmp_path):
    _, (first,) = batch(f"a,{files(101)},20,20")
    _, (second,) = batch(f"b,{files(102)},20,20")
    assert second["id"] == "b" and (tmp_path / "run" / first["image"]).exists()


def test_a_picture_outlives_the_photo_that_it_was_made_from(batch, folder, tmp_path):
    rows = f"a,{files(101)},20,20", f"a,{files(102)},20,20"
    _, (first, _) = batch(*rows)
    (folder / "images/101A20.JPG").unlink()
    assert batch(*rows)[0]["failed"] == 1
    assert (tmp_path / "run" / first["image"]).exists()


@pytest.mark.parametrize("slip", [{"examples": "999"}, {"exclude_subject": "999"}])
def test_an_unknown_person_in_the_options_is_refused_before_a_run_is_pinned_to_it(batch, tmp_path, slip):
    with pytest.raises(InputError, match="no subject '999'"):
        batch(f"a,{files(101)},20,20", **slip)
    assert not (tmp_path / "run").exists()


def test_groups_that_the_database_lacks_are_pointed_out_once(batch, capsys):
    rows = (f"a,{files(101)},20,20,{group}" for group in ("Asian", "", "elf", "elf"))
    batch(*rows, header=f"{HEADER},ethnicity", ethnicity="asain")
    assert capsys.readouterr().err.count("Nobody in the database is 'asain' or 'elf', so") == 1


def test_a_photo_that_changes_during_the_run_is_not_filed_as_the_old_one(batch, folder, monkeypatch):
    def change_photo_first(*arguments):
        shutil.copy(folder / "images/102A20.JPG", folder / "images/101A20.JPG")
        return open_executor(*arguments)

    open_executor = batch_module.open_executor
    monkeypatch.setattr(batch_module, "open_executor", change_photo_first)
    _, (row,) = batch(f"a,{files(101)},20,35")
    assert "changed during the run" in row["error"]


def test_changed_settings_or_database_are_refused(batch, folder, tmp_path):
    import_photos(folder, tmp_path / "db")
    batch(f"a,{files(101)},20,20", db=tmp_path / "db")
    with pytest.raises(InputError, match=r"settings\.seed = 0, and now it is 1"):
        batch(f"a,{files(101)},20,20", db=tmp_path / "db", settings=QUICK.model_copy(update={"seed": 1}))
    write_people(tmp_path / "more", (103,), (20,))
    import_photos(tmp_path / "more", tmp_path / "db")
    with pytest.raises(InputError, match="began with database"):
        batch(f"a,{files(101)},20,20", db=tmp_path / "db")


def test_ids_stay_text_and_distinct(batch, tmp_path):
    ids = ["../x", "/etc/x", "<script>", "=1+1", "a; rm b", "Ann", "ann", "ann", "001", "1", "..", "é" * 300]
    _, table = batch(*(f"{name},{files(101)},20,20" for name in ids))
    assert [row.id for row in read_batch(tmp_path / "run")] == ids
    assert [row["id"] for row in table] == [name.replace("=", "'=") for name in ids]
    assert len({row["image"].casefold() for row in table}) == len(ids)
    assert sorted(tmp_path.rglob("*.png")) == sorted(tmp_path / "run" / row["image"] for row in table)
    assert {path.parent for path in tmp_path.rglob("*.png")} == {tmp_path / "run/images"}


def test_a_manifest_is_read_as_meant(folder):
    (folder / "mes photos").mkdir()
    (folder / "mes photos/Zoé.jpg").write_bytes(b"zoe")
    lines = [
        "\ufeffMy list",
        "Photo;Target Age;Sex;Age;Face",
        *(f"mes photos\\Zoé.jpg;{cells}" for cells in ("30,5;F;NA;2.0", "20,30;Female;8;", "20 30 years;;;", "NA;m;;")),
        ";;;;",
        "mes photos\\Zoé.jpg;12,50;f;;",
    ]
    (folder / "list.csv").write_text("\r\n".join(lines))
    *good, unclear = read_requests(folder / "list.csv", {"target_age": "70", "gender": "female"})
    assert [request.target_age for request in good] == [30.5, 20, 30, 20, 30, 70]
    assert [request.labels.gender for request in good] == ["female"] * 5 + ["male"]
    assert [(request.labels.source_age, request.labels.face) for request in good[:2]] == [(None, 2), (8, None)]
    assert {(request.id, request.files["photo"].read()) for request in good} == {("Zoé", b"zoe")}
    assert "line 8" in unclear.problem and "12.50 or 12 50" in unclear.problem


@pytest.mark.parametrize(
    ("text", "message"), [("photo,age\na.jpg,3", "target_age"), ("photo,target_age\n", "no photos"), ("", "no header")]
)
def test_a_manifest_that_is_wrong_as_a_whole_is_refused_before_any_output(tmp_path, generated_db, text, message):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        age_batch(tmp_path / "list.csv", tmp_path / "run", db=generated_db)
    assert not (tmp_path / "run").exists()


def test_a_folder_is_aged_without_its_clutter_or_earlier_runs(folder, generated_db):
    (folder / "__MACOSX").mkdir()
    for name in ("images/._101A20.JPG", "__MACOSX/101A20.JPG", "Thumbs.db", "101A20.overlay.png"):
        (folder / name).write_bytes(b"clutter")
    with pytest.raises(InputError, match="--to"):
        age_batch(folder, folder / "aged", db=generated_db)
    for reused in (0, 2):
        summary = age_batch(folder, folder / "aged", to=35, source_age=20, db=generated_db, settings=QUICK)
        assert (summary["total"], summary["done"], summary["reused"]) == (2, 2, reused)
    assert [row.id for row in read_batch(folder / "aged")] == ["images/101A20", "images/102A20"]


def test_without_the_detector_rows_with_points_still_finish(batch, tmp_path, monkeypatch):
    monkeypatch.setenv("FACEAGE_MODELS", str(tmp_path / "empty"))
    _, (bare, given) = batch("a,images/101A20.JPG,,20,20", f"b,{files(101)},20,20")
    assert "faceage models fetch" in bare["error"] and given["status"] == "ok"


def test_a_picture_without_a_face_and_a_profile_fail_alone(batch, folder):
    Image.fromarray(astronaut()).save(folder / "face.png")
    Image.new("RGB", (200, 200), "grey").save(folder / "wall.png")
    Image.fromarray(camera()).save(folder / "side.png")
    rows = (f"{name}.png,35,35" for name in ("face", "wall", "side", "face"))
    _, table = batch(*rows, header="photo,age,target_age")
    assert [row["status"] for row in table] == ["ok", "failed", "failed", "ok"]
    assert "side.png: the face is in profile" in table[2]["error"]
    assert "wall.png" in table[1]["error"] and "no face" in table[1]["error"].lower()


def test_a_row_takes_kin_and_a_mask_as_age_does(batch, folder, generated_db, tmp_path):
    portrait = Image.fromarray(astronaut()[:256, 100:356])
    portrait.save(folder / "me.png")
    portrait.transpose(Image.FLIP_LEFT_RIGHT).save(folder / "mum.png")
    Image.linear_gradient("L").save(folder / "mask.png")
    batch('me.png,35,50,mask.png,mum.png@30,"mum.png@55,f; me.png@60"', header="photo,age,to,keep_mask,also,relatives")
    kin = {
        "also": [OtherPhoto(folder / "mum.png", 30)],
        "relatives": [OtherPhoto(folder / "mum.png", 55, "f"), OtherPhoto(folder / "me.png", 60)],
    }
    alone = age(
        folder / "me.png", 50, source_age=35, keep_mask=folder / "mask.png", db=generated_db, settings=QUICK, **kin
    )
    np.testing.assert_array_equal(next(read_batch(tmp_path / "run")).pixels(), alone.faces[0].pixels)


@pytest.mark.s3
def test_a_run_on_s3_resumes_and_equals_a_local_one(batch, s3_url, tmp_path):
    rows = f"a,{files(101)},20,35", f"é b,{files(102)},20,35"
    batch(rows[0], out=f"{s3_url}/batch")
    summary, table = batch(*rows, out=f"{s3_url}/batch")
    assert summary["reused"] == 1 and table == batch(*rows)[1]
    for remote, local in zip(read_batch(f"{s3_url}/batch"), read_batch(tmp_path / "run"), strict=True):
        np.testing.assert_array_equal(remote.pixels(), local.pixels())
    assert batch(*rows, out=f"{s3_url}/batch")[0]["reused"] == 2
