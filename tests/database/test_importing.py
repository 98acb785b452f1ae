import io
import random
import shutil
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image
from skimage.data import astronaut

from faceage_dist.database import archives, records
from faceage_dist.database.sources import open_source
from faceage_dist.database.store import Database
from faceage_dist.errors import InputError
from faceage_dist.faces.conversion import to_face_points
from faceage_dist.faces.detection import find_face_points
from faceage_dist.faces.face import decompose
from faceage_dist.faces.landmark_files import format_pts, read_points
from faceage_dist.faces.photo import encode_picture, read_photo
from faceage_dist.workflows.databases import export_database, import_photos, remove_subjects
from tests.generated_faces import draw_person

pytestmark = pytest.mark.usefixtures("unprepared")


def labels(db):
    catalog = Database.open(db).catalog
    return [(person, row.labels) for person, row in zip(catalog.person.tolist(), catalog.rows, strict=True)]


def everything(db):
    database = Database.open(db)
    return labels(db), database.geometry.tobytes(), database.textures(range(len(database))).tobytes()


def test_a_row_holds_its_own_photo(people, db):
    database = Database.open(db)
    photo, points = read_photo(people / "images/002A30.JPG"), read_points(people / "points/002a30.pts")
    face = decompose(photo, points)
    assert labels(db)[3] == ("people/002", {"subject": "002", "age": "30", "gender": "female", "ethnicity": "black"})
    assert database.photo_file(3) == (people / "images/002A30.JPG").read_bytes()
    np.testing.assert_array_equal(database.original_points(3), points)
    np.testing.assert_array_equal(database.geometry[3], face.geometry)
    np.testing.assert_array_equal(database.textures([5, 3])[1], np.dstack([face.texture, face.mask * 255]))


def test_a_zip_and_an_export_give_the_same_database(people, db, tmp_path):
    archive = shutil.make_archive(people, "zip", tmp_path, "people")
    import_photos(archive, tmp_path / "zipped", people / "subjects.csv", workers=1)
    assert everything(tmp_path / "zipped") == everything(db)
    export_database(db, tmp_path / "out")
    for index, source in enumerate([tmp_path / "out", shutil.make_archive(tmp_path / "out", "zip", tmp_path, "out")]):
        import_photos(source, tmp_path / f"again{index}")
        assert everything(tmp_path / f"again{index}") == everything(db)
    with pytest.raises(InputError, match="already holds files"):
        export_database(db, people)


def test_ray_gives_the_same_database(people, db, tmp_path, ray_executor):
    import_photos(people, tmp_path / "on-ray", people / "subjects.csv", ray=True, workers=1)
    assert everything(tmp_path / "on-ray") == everything(db)


def test_our_own_pictures_are_not_taken_for_photos(people, tmp_path):
    (people / "aged").mkdir()
    (people / "aged/result.json").write_text("{}")
    (people / "images/001A08.JPG").rename(people / "aged/001A08.JPG")
    (people / "aged/001A30.png").write_bytes(encode_picture(draw_person(1, 30)[0], grey=False))
    done = import_photos(people, tmp_path / "new")
    assert (done["added"], [skipped["file"] for skipped in done["skipped"]]) == (6, ["aged/001A30.png"])


def test_importing_again_decodes_nothing_and_applies_new_labels(people, db, monkeypatch):
    monkeypatch.setattr(records, "decode_photo", None)
    before = Database.open(db)
    again = import_photos(people, db)
    assert (again["added"], again["already_there"], again["revision"]) == (0, 6, before.revision)

    (people / "new.csv").write_text("ID;Sex;Smokes;Age\n1;F;yes;99\n7;M;no;\n")
    again = import_photos(people, db, people / "new.csv")
    assert (again["relabelled"], again["unmatched_metadata"]) == (2, ["7"])
    new = {"subject": "001", "age": "8", "gender": "female", "ethnicity": "asian", "Smokes": "yes"}
    assert labels(db)[0] == ("people/001", new)
    assert Database.open(db, before.revision).catalog.gender[0] == "male"

    (people / "new.csv").write_text("photo,age\n001a08.jpg,8.5\n")
    import_photos(people, db, people / "new.csv")
    import_photos(people, db)
    assert labels(db)[0][1] == new | {"age": "8.5"}


def test_corrected_points_replace_the_old(people, db):
    file = people / "points/001a30.pts"
    moved, before = read_points(file) + 1, labels(db)
    file.write_text(format_pts(moved))
    done = import_photos(people, db)
    assert (done["corrected"], done["already_there"], labels(db)) == (1, 5, before)
    np.testing.assert_allclose(Database.open(db).face_points(1), moved, atol=1e-3)


def test_unusable_files_are_listed_and_the_rest_go_in(people, tmp_path):
    images = people / "images"
    (images / "001A08.JPG").write_bytes((images / "001A08.JPG").read_bytes()[:900])
    (people / "points/002a08.pts").write_text(format_pts(np.ones((68, 2))))
    Image.open(images / "003A08.JPG").save(images / "004A08.png")
    shutil.copy(people / "points/003a08.pts", people / "points/004a08.pts")
    (people / "__MACOSX").mkdir()
    for clutter in ("images/._001A30.JPG", "__MACOSX/001A30.JPG", "Thumbs.db"):
        (people / clutter).write_text("x")
    done = import_photos(people, tmp_path / "new")
    reasons = {item["file"]: item["reason"] for item in done["skipped"] + done["duplicates"]}
    assert (done["added"], len(reasons)) == (4, 3)
    assert "truncated" in reasons["images/001A08.JPG"]
    assert "002a08.pts" in reasons["images/002A08.JPG"]
    assert "same picture as images/003A08.JPG" in reasons["images/004A08.png"]


def test_a_manifest_keeps_odd_text_as_text(people, tmp_path):
    rows = [("001a08", "8", "001"), ("001a30", "NA", "1"), ("002a08", "8", "../x"), ("002a30", "30", "=1+1")]
    rows += [("003a08", "8", ""), ("003a30", "old", ""), ("004a08", "8", "")]
    lines = [f"images\\{name.upper()}.JPG,points\\{name}.pts,{age},{who},<b>" for name, age, who in rows]
    (people / "list.csv").write_text("\n".join(["photo,points,age,subject,note", *lines]))
    done = import_photos(people / "list.csv", tmp_path / "new")
    assert [item["file"] for item in done["skipped"]] == ["images/003A30.JPG", "images/004A08.JPG"]
    assert "line 7: the age 'old'" in done["skipped"][0]["reason"]
    database = Database.open(tmp_path / "new")
    assert database.catalog.person[:4].tolist() == ["list/001", "list/001", "list/../x", "list/=1+1"]
    assert (done["without_age"], database.catalog.fields[0]) == (1, {"note": "<b>"})
    assert database.find_person("../x") == "list/../x"
    assert database.find_person("003A08.JPG") == database.catalog.person[4]
    export_database(tmp_path / "new", tmp_path / "out")
    assert ",'=1+1," in (tmp_path / "out/manifest.csv").read_text()
    import_photos(tmp_path / "out", tmp_path / "again")
    assert labels(tmp_path / "again") == labels(tmp_path / "new")


def test_names_in_a_zip_lead_nowhere(people, tmp_path):
    with zipfile.ZipFile(tmp_path / "odd.zip", "w") as archive:
        archive.writestr("../../001A08.JPG", (people / "images/001A08.JPG").read_bytes())
        archive.writestr("/001a08.pts", (people / "points/001a08.pts").read_bytes())
    import_photos(tmp_path / "odd.zip", tmp_path / "a/b/db")
    export_database(tmp_path / "a/b/db", tmp_path / "a/b/out")
    assert list((tmp_path / "a").rglob("*.JPG")) == [tmp_path / "a/b/out/photos/001A08.JPG"]


def test_archives_past_the_limits_are_refused(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in "ab":
            archive.writestr(f"{name}.jpg", bytes(1 << 20))
    for limit, message in [
        ("MAX_FILE_BYTES", "over the limit"),
        ("_ALWAYS_SAFE_BYTES", "100 times"),
        ("MAX_FILES", "files"),
    ]:
        monkeypatch.setattr(archives, limit, 1)
        with pytest.raises(InputError, match=message):
            import_photos(tmp_path / "big.zip", tmp_path / "db")
    assert not (tmp_path / "db").exists()


def test_a_damaged_zip_gives_its_files_or_a_message(tmp_path):
    packed, chance, read = io.BytesIO(), random.Random(0), []
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("é.jpg", b"photo" * 9)
    for _ in range(500):
        data = bytearray(packed.getvalue())
        data[chance.randrange(len(data))] = chance.randrange(256)
        (tmp_path / "fuzzed.zip").write_bytes(data)
        with suppress(InputError), archives.open_files(tmp_path / "fuzzed.zip") as files:
            read += [file.read() for file in files]
    assert set(read) == {b"photo" * 9}


def test_points_and_lists_go_to_the_right_photos(tmp_path):
    names = ["a/1.jpg", "a/1.PTS", "b/1.jpg", "img/c/2.jpg", "img/d/2.jpg", "pts/c/2.pts", "pts/d/2.pts"]
    names += ["e/3.jpg", "f/3.jpg", "3.pts", "4.jpg.chip.jpg", "4.jpg.chip.pts", "5.png", "5.png.pts", "6.jpg.x.jpg"]
    for name in [*names, "00000A02.jpg", "07381A02.jpg", "sets/train.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("00000A02.jpg 0\r\n07381A02.jpg 1\r\n")
    with open_source(tmp_path) as found:
        assert [candidate.implied["gender"] for candidate in found[:2]] == ["female", "male"]
        assert [candidate.photo.name for candidate in found if candidate.problem] == ["e/3.jpg", "f/3.jpg"]
        assert {candidate.photo.name: candidate.points.name for candidate in found if candidate.points} == {
            "a/1.jpg": "a/1.PTS",
            "img/c/2.jpg": "pts/c/2.pts",
            "img/d/2.jpg": "pts/d/2.pts",
            "4.jpg.chip.jpg": "4.jpg.chip.pts",
            "5.png": "5.png.pts",
        }


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("subject,gender\n9,f", "no row matches"),
        ("subject,gender\n001,f\n1,m", "line 3: '1' has the gender 'male' here and 'female' above"),
        ("subject,gender\n001,0", "line 2: the gender '0'"),
    ],
)
def test_a_metadata_table_that_cannot_be_right_is_refused(people, tmp_path, table, message):
    (people / "bad.csv").write_text(table)
    with pytest.raises(InputError, match=message):
        import_photos(people, tmp_path / "new", people / "bad.csv")


def test_a_folder_of_other_files_is_not_made_a_database(people):
    for destination in (people / "images", people / "subjects.csv"):
        with pytest.raises(InputError, match="holds other files"):
            import_photos(people, destination)


def test_faces_are_detected_and_another_markup_is_learned_and_forgotten(tmp_path):
    folder, db = tmp_path / "own", tmp_path / "db"
    folder.mkdir()
    for name, angle in [("001A30", -8), ("001A31", 0), ("001A32", 8), ("002A30", 4)]:
        Image.fromarray(astronaut()[:256, 100:356]).rotate(angle).save(folder / f"{name}.bmp")
        photo = read_photo(folder / f"{name}.bmp")
        points = find_face_points(photo)
        foreign = np.concatenate([points[::-1], (points[:11] + points[1:12]) / 2])
        if name.startswith("001"):
            (folder / f"{name}.pts").write_text(format_pts(foreign))
    Image.new("RGB", (64, 64)).save(folder / "003A30.bmp")
    done = import_photos(folder, db)
    assert done["points"] == {"paired": 3, "detected": 1}
    assert "no face" in done["skipped"][0]["reason"].lower()
    database = Database.open(db)
    np.testing.assert_array_equal(database.face_points(3), points)
    assert np.abs(to_face_points(foreign, photo, "new", database.conversions) - points).mean() < 1
    remove_subjects(db, ["001"])
    assert Database.open(db).conversions == {}


@pytest.mark.real_photos
def test_london_imports_with_its_own_table(real_data, tmp_path):
    (tmp_path / "london").mkdir()
    for file in (real_data / "london").glob("00[13]_03.*"):
        shutil.copy(file, tmp_path / "london")
    done = import_photos(tmp_path / "london", tmp_path / "db", real_data / "london/london_info.csv")
    assert done["points"] == {"given": 2}
    assert labels(tmp_path / "db")[0][1] == {"subject": "001", "age": "24", "gender": "female", "ethnicity": "white"}
