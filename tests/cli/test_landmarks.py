import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from skimage import data
from typer.testing import CliRunner

from faceage_dist.cli.main import app
from faceage_dist.faces.detection import find_face_points
from faceage_dist.faces.landmark_files import format_pts, read_points
from faceage_dist.faces.photo import read_photo


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(data.astronaut()[:256, 100:356]).save("mé 1.png")
    Image.new("RGB", (64, 64)).save("blank.png")


def run(*arguments, status=0):
    result = CliRunner().invoke(app, [*arguments, "--json"])
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def test_a_bad_photo_fails_alone():
    failed, done = run("landmarks", "blank.png", "mé 1.png", status=1)
    assert "blank.png: no face" in failed["error"]
    assert np.allclose(read_points(done["points"]), find_face_points(read_photo("mé 1.png")), atol=1e-3)
    assert "no face" in run("landmarks", "blank.png", status=2)[0]["error"]


def test_corrected_points_are_kept_and_pass_back():
    (first,) = run("landmarks", "mé 1.png")
    assert run("landmarks", "mé 1.png") == [first]
    corrected = read_points(first["points"])
    corrected[7, 1] += 3
    Path(first["points"]).write_text(format_pts(corrected))

    before = Path(first["overlay"]).read_bytes()
    assert "overwritten" in run("landmarks", "mé 1.png", status=2)[0]["error"]
    assert run("landmarks", "mé 1.png", "--points", first["points"]) == [first]
    assert Path(first["overlay"]).read_bytes() != before
    (copied,) = run("landmarks", "mé 1.png", "--points", first["points"], "--out", "other")
    assert Path(copied["points"]).read_text() == Path(first["points"]).read_text() == format_pts(corrected)


def test_a_corrected_face_of_several_keeps_its_number():
    Image.fromarray(np.tile(Image.open("mé 1.png"), (1, 2, 1))).save("two.png")
    (second,) = run("landmarks", "two.png", "--face", "2")
    assert run("landmarks", "two.png", "--points", second["points"]) == [second]


def test_the_points_of_a_namesake_are_replaced_only_in_a_folder_that_is_named():
    ImageOps.mirror(Image.open("mé 1.png")).save("mé 1.bmp")
    (first,) = run("landmarks", "mé 1.png")
    before = Path(first["points"]).read_text()
    assert "another photo" in run("landmarks", "mé 1.bmp", status=2)[0]["error"]
    assert Path(first["points"]).read_text() == before
    run("landmarks", "mé 1.bmp", "--out", "landmarks")
    assert Path(first["points"]).read_text() != before


def test_photos_of_one_name_are_refused():
    refusal = CliRunner().invoke(app, ["landmarks", "a/me.jpg", "b/me.png"]).exception
    assert "2 photos would be written to me.pts" in str(refusal)


def test_a_url_is_not_taken_for_a_local_folder():
    assert "local folder" in run("landmarks", "mé 1.png", "--out", "s3://faces/points", status=2)[0]["error"]


def test_offline_only_detection_fails_until_the_nets_are_named(tmp_path):
    def offline(*arguments, models=""):
        no_index = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path), "PIP_CONFIG_FILE": os.devnull}
        environment = os.environ | no_index | {"FACEAGE_CACHE": "empty", "FACEAGE_MODELS": models}
        command = [Path(sys.executable).with_name("faceage"), "landmarks", "mé 1.png", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    refused = offline()
    assert refused.returncode == 1
    assert "faceage models fetch" in refused.stderr
    assert "Traceback" not in refused.stderr
    assert offline(models=run("models", "fetch")["folder"]).returncode == 0
    assert offline("--points", "landmarks/mé 1.pts").returncode == 0
