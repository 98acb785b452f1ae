import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.data import astronaut
from typer.testing import CliRunner

from faceage_dist import InputError, OtherPhoto, age, estimate, make_settings, open_database
from faceage_dist.aging.pipeline import age_subject
from faceage_dist.cli.main import app
from faceage_dist.faces.detection import find_face_points
from faceage_dist.faces.landmark_files import format_pts, read_points
from faceage_dist.workflows.inputs import as_photo
from faceage_dist.workflows.subjects import load_subject
from tests.generated_faces import draw_person

FAST = make_settings({"preset": "fast"})
TWO = np.tile(astronaut()[:256, 100:356], (1, 2, 1))


@pytest.fixture
def photo(generated_folder):
    return generated_folder / "images" / "001A10.JPG"


@pytest.fixture
def given(generated_folder, generated_db):
    return {"points": generated_folder / "points" / "001a10.pts", "source_age": 10, "db": generated_db}


def words(photo, given, *arguments):
    return list(map(str, ["age", photo, "--points", given["points"], "--from", 10, "--db", given["db"], *arguments]))


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "faceage_dist", *words(*arguments)], capture_output=True, text=True)


def test_the_command_writes_pictures_a_strip_and_a_record(photo, given, tmp_path):
    options = ["--to", "4,10,37.5", "--gender", "M", "--method", "evolved", "--seed", "7", "--out", tmp_path, "--json"]
    done = command(photo, given, *options)
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    assert summary == json.loads((tmp_path / "result.json").read_text())
    assert (summary["source_age"], summary["method"], summary["seed"]) == (10, "evolved", 7)
    assert [output["age"] for output in summary["outputs"]] == [4, 10, 37.5]
    assert all(summary["work"][kind]["evaluations"] > 0 < summary["work"][kind]["cpu_seconds"] for kind in ("gp", "ga"))
    assert np.array_equal(Image.open(summary["outputs"][1]["image"]), Image.open(photo))
    assert Image.open(summary["strip"]).width > 2 * Image.open(summary["strip"]).height
    last = summary["outputs"][2]
    assert summary["left_out"] == ["people/001"]
    assert last["examples"] and all(example["person"] != "people/001" for example in last["examples"])
    assert any("g0" in each["formula"] for each in last["evolutions"][0]["formulas"])

    alone = age(
        photo, 37.5, gender="male", settings=make_settings({"seed": 7, "method": "evolved"}), workers=1, **given
    ).faces[0]
    assert np.array_equal(Image.open(last["image"]), alone.pixels)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--to", "95"], "covers ages 2 to 67"),
        (["--to", "old"], "'old' is not a number of years"),
        (["--to", "30", "--method", "evolve"], "did you mean 'evolved'"),
        (["--to", "30", "--set", "gp.generation=3"], "did you mean 'gp.generations'"),
        (["--to", "30", "--exclude-subject", "999"], "no subject '999'"),
        (["--to", "30", "--alternatives", "-1"], "0 to 12 alternatives"),
        (["--to", "95", "--out", f"{__file__}/aged"], r"test_age\.py: is a file"),
    ],
)
def test_bad_input_is_refused_with_the_cause(photo, given, tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        CliRunner().invoke(app, words(photo, given, "--out", tmp_path / "out", *arguments), catch_exceptions=False)
    assert not (tmp_path / "out").exists()


def test_a_refusal_is_one_printable_line_and_exit_status_2(given):
    done = command("gone\x1b[2J.jpg", given, "--to", "30")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: gone?[2J.jpg: ") and done.stderr.count("\n") == 1


def test_a_file_of_the_user_is_safe_in_a_folder_named_from_their_home(photo, given, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "strip.png").write_text("mine")
    with pytest.raises(InputError, match="this file of yours"):
        age(photo, 10, out="~", **given)
    assert (tmp_path / "strip.png").read_text() == "mine"
    assert age(photo, 10, out="~/aged", **given).summary["strip"] == str(tmp_path / "aged/strip.png")


def test_a_further_photo_of_two_people_gets_advice_that_can_be_followed(photo, given):
    with pytest.raises(InputError, match=r"2 faces found; a further photo must show one clear face$"):
        age(photo, 30, also=[OtherPhoto(TWO, 20)], **given)


def test_results_replace_earlier_results_but_never_a_file_of_the_user(photo, given, tmp_path):
    age(photo, 30, out=tmp_path, settings=FAST, **given)
    picture = Path(age(photo, 30, out=tmp_path, settings=FAST, gender="male", **given).summary["outputs"][0]["image"])
    with pytest.raises(InputError, match=r"age-30\.png: this file of yours"):
        age(picture, 30, out=tmp_path, settings=FAST, **given)
    further = OtherPhoto(picture, 30, points=given["points"])
    with pytest.raises(InputError, match=r"age-30\.png: this file of yours"):
        age(photo, 30, also=[further], out=tmp_path, settings=FAST, **given)
    picture.write_bytes(b"retouched")
    with pytest.raises(InputError, match=r"age-30\.png: this file of yours"):
        age(photo, 30, out=tmp_path, settings=FAST, **given)
    assert picture.read_bytes() == b"retouched"


def test_the_default_folder_never_mixes_photos_or_faces(generated_db, tmp_path, monkeypatch):
    def folder_of(*arguments):
        options = ["--from", "30", "--to", "30", "--db", str(generated_db), "--json"]
        done = CliRunner().invoke(app, ["age", *arguments, *options], catch_exceptions=False)
        return Path(json.loads(done.stdout)["strip"]).parent.name

    monkeypatch.chdir(tmp_path)
    Image.fromarray(TWO).save("us.png")
    Image.fromarray(TWO[:, ::-1]).save("us.bmp")
    left, right = (find_face_points(as_photo(TWO), face) for face in (1, 2))
    for name, points in {"left": left, "corrected": left + 2, "right": right}.items():
        Path(f"{name}.pts").write_text(format_pts(points))
    assert folder_of("us.png", "--face", "2") == "us-face2-aged"
    assert folder_of("us.png", "--points", "left.pts") == "us-aged"
    assert folder_of("us.png", "--points", "right.pts") == "us-aged-2"
    assert folder_of("us.bmp", "--points", "left.pts") == "us-aged-3"
    assert folder_of("us.png", "--points", "corrected.pts") == "us-aged"
    assert folder_of("us.bmp", "--points", "left.pts", "--out", "us-aged") == "us-aged"


def test_pictures_of_earlier_runs_stay_and_are_accounted_for(photo, given, tmp_path):
    age(photo, [10, 30, 50], gender="male", out=tmp_path, **given)
    (tmp_path / "age-50.png").unlink()
    for _ in range(2):
        earlier = age(photo, 10, gender="female", out=tmp_path, **given).summary["earlier"]
        assert {name: run["gender"] for name, run in earlier.items()} == {"age-30.png": "male"}
    assert (tmp_path / "age-30.png").exists()


def test_the_record_names_every_input_without_its_folder(photo, given, tmp_path):
    Image.new("L", Image.open(photo).size).save(tmp_path / "mask.png")
    further = OtherPhoto(photo, 12, "f", given["points"])
    options = {"also": [further], "relatives": [further], "keep_mask": tmp_path / "mask.png", "examples": "3,not:7"}
    inputs = age(photo, 10, **options, **given).summary["inputs"]
    assert inputs["photo"]["name"] == photo.name
    assert inputs["photo"]["digest"] in open_database(given["db"]).catalog.digest
    assert (inputs["points"]["name"], inputs["keep_mask"]["name"]) == ("001a10.pts", "mask.png")
    assert inputs["relatives"] == [
        {"photo": inputs["photo"], "points": inputs["points"], "age": 12, "gender": "female"}
    ]
    assert (len(inputs["also"]), inputs["chosen"], inputs["barred"]) == (1, ["people/003"], ["people/007"])


def test_a_missing_age_is_estimated_and_said_to_be(photo, given):
    summary = age(photo, 50, settings=FAST, **given | {"source_age": None}).summary
    assert summary["source_age_estimated"]
    assert abs(summary["source_age"] - 10) < 4


def test_a_missing_age_is_estimated_by_the_chosen_estimator(photo, given):
    linear, face = make_settings({"estimation.estimator": "linear"}), {"points": given["points"], "db": given["db"]}
    expected = estimate(photo, settings=linear, **face).age
    assert age(photo, expected, settings=linear, **face).subject.age == expected != estimate(photo, **face).age


def test_lists_and_bare_photos_are_taken_and_other_types_named(photo, given):
    listed = given | {"points": read_points(given["points"]).tolist()}
    assert age(photo, 10, relatives=[astronaut()[:256, 100:356]], **listed).subject.kin
    with pytest.raises(InputError, match="a path or a NumPy array, not JpegImageFile"):
        age(Image.open(photo), 10, **given)
    with pytest.raises(InputError, match="lists of photos, not str"):
        age(photo, 10, also="me.jpg", **given)


def test_points_must_be_on_the_face_that_is_named(generated_db):
    second = find_face_points(as_photo(TWO), 2)
    assert estimate(TWO, points=second, face=2, db=generated_db)
    with pytest.raises(InputError, match="not on face 1"):
        estimate(TWO, points=second, face=1, db=generated_db)


def test_the_age_of_a_further_photo_is_estimated_without_the_subject(photo, given):
    database, (pixels, points) = open_database(given["db"]), draw_person(1, 27)
    subject = load_subject(database, photo, points=given["points"], also=[OtherPhoto(pixels, points=points)])
    without, within = (load_subject(database, pixels, points=points, exclude_subject=who).age for who in ("1", None))
    assert subject.kin[0].age == without != within


def test_a_group_that_the_database_lacks_is_pointed_out(photo, given, capsys):
    for ethnicity, noted in (("Asian", False), ("asain", True)):
        age(photo, 10, ethnicity=ethnicity, **given)
        assert ("has no effect" in capsys.readouterr().err) == noted


def test_ray_is_used_only_where_there_is_something_to_evolve(photo, given, ray_executor, capsys):
    for method, used in (("prototype", False), ("local-mean", True)):
        settings = make_settings({"method": method, "ga.generations": 1})
        on_ray = age(photo, 30, settings=settings, ray=True, workers=1, **given).faces[0]
        assert ("Ray was not used" not in capsys.readouterr().err) == used
        assert np.array_equal(on_ray.pixels, age(photo, 30, settings=settings, **given).faces[0].pixels)


def test_ray_gives_the_same_pixels_also_when_an_actor_is_killed(photo, given, ray_executor):
    database, settings = open_database(given["db"]), make_settings({"method": "evolved", "ga.generations": 12})
    subject = load_subject(database, photo, points=given["points"], source_age=10)
    expected = age_subject(subject, 50, database, settings).pixels
    assert np.array_equal(age_subject(subject, 50, database, settings, ray_executor).pixels, expected)

    disturbed = KillsAnActor(ray_executor, at_map=5)
    assert np.array_equal(age_subject(subject, 50, database, settings, disturbed).pixels, expected)
    assert disturbed.killed


class KillsAnActor:
    """The real pool, one of whose actors gets kill -9 partway through the work."""

    def __init__(self, pool, at_map):
        self.pool, self.maps_left, self.killed = pool, at_map, False
        self.workers, self.share = pool.workers, pool.share

    def map(self, *arguments):
        self.maps_left -= 1
        if self.maps_left == 0:
            os.kill(next(iter(self.pool.map(lambda *_: os.getpid(), self.pool.share(None), [0]))), signal.SIGKILL)
            self.killed = True
        return self.pool.map(*arguments)
