import io
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from typer.testing import CliRunner

from faceage_dist import FaceageError, InputError, age, make_settings
from faceage_dist.cli.main import app
from faceage_dist.faces.photo import SYNTHETIC_TAG
from faceage_dist.report.face import face_page
from tests.browser_fixtures import opened

NAME = '<img src=x onerror=alert(1)>"{{7*7}}.jpg'
PLACE = "Secret Harbour"
FAST = make_settings({"preset": "fast"})


@pytest.fixture(scope="module")
def photo(generated_folder, tmp_path_factory):
    exif = Image.Exif()
    exif[ExifTags.Base.ImageDescription] = PLACE
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (51.0, 30.0, 2.0), ExifTags.GPS.GPSMapDatum: PLACE}
    path = tmp_path_factory.mktemp("private-folder") / NAME
    Image.open(generated_folder / "images" / "001A10.JPG").save(path, exif=exif, quality=95)
    assert Image.open(path).getexif().get_ifd(ExifTags.IFD.GPSInfo)
    return path


@pytest.fixture(scope="module")
def given(generated_folder, generated_db):
    points = generated_folder / "points" / "001a10.pts"
    return {"points": points, "source_age": 10, "exclude_subject": "001", "db": generated_db}


@pytest.fixture(scope="module")
def result(photo, given, tmp_path_factory):
    small = {"gp.generations": 210, "gp.population": 12, "examples.modes": 2, "examples.pairs": 20}
    settings = make_settings({"method": "evolved"} | small)
    out = tmp_path_factory.mktemp("aged")
    return age(photo, "50,4", alternatives=2, animate="mp4", settings=settings, out=out, **given)


@pytest.fixture(scope="module")
def html(result):
    return Path(result.summary["report"]).read_bytes()


def seen(locator):
    return np.array(Image.open(io.BytesIO(locator.screenshot())).convert("RGB"), float)


@pytest.mark.browser
def test_the_slider_and_the_wipe_change_what_is_seen(browser, html):
    with opened(browser, html) as page:
        view = page.locator(".wipe")
        box = view.bounding_box()
        left, right = np.s_[60:300, 120:220], np.s_[60:300, -220:-120]

        def drag_to(share):
            page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 100)
            page.mouse.down()
            page.mouse.move(box["x"] + box["width"] * share, box["y"] + 100)
            page.mouse.up()
            return seen(view)

        assert page.locator("output").inner_text() == "50"
        halved, before, after = seen(view), drag_to(1), drag_to(0)
        assert min(np.abs(before - after)[side].mean() for side in (left, right)) > 2
        assert np.abs(halved - before)[left].mean() < 0.1 > np.abs(halved - after)[right].mean()

        page.press("#age", "ArrowLeft")
        assert page.locator("output").inner_text() == "10"
        assert np.abs(seen(view) - before)[right].mean() < 0.1
        page.press("#age", "ArrowLeft")
        assert page.locator(".details h2:visible").all_inner_texts() == ["Age 4"]
        assert min(np.abs(seen(view) - other)[right].mean() for other in (before, after)) > 1


@pytest.mark.browser
def test_the_page_shows_how_the_picture_was_made(browser, html, result):
    record = result.summary["outputs"][0]
    with opened(browser, html) as page:
        assert page.locator("h1").inner_text() == NAME
        text = page.inner_text("main")
        assert "not evidence of identity" in text and "invented" not in text
        assert f"{record['pairs']['people']} people" in text
        assert record["evolutions"][0]["formulas"][0]["formula"] in text
        generations = page.locator(".generations figcaption:visible").all_inner_texts()
        assert generations == ["Generation 0", "Generation 100", "Generation 200", "Generation 210 (last)"]
        assert page.locator(".alternatives img:visible").count() == 2
        assert page.locator(".details polyline:visible").count() == len(record["evolutions"])
        warps = page.locator("#warp img").evaluate_all("images => images.map(image => image.src)")
        assert len(set(warps)) == 4
    assert b"private-folder" not in html


@pytest.mark.browser
def test_the_policy_stops_a_script_or_picture_that_got_into_a_page(browser, html, tmp_path):
    Image.new("RGB", (5, 5)).save(tmp_path / "beside.png")
    added = b'<img id="added" src="beside.png"><script>document.title = "ran"</script></main>'
    (tmp_path / "page.html").write_bytes(html.replace(b"</main>", added))
    with browser.new_page() as page:
        page.goto((tmp_path / "page.html").as_uri())
        assert page.title() != "ran"
        assert page.locator("#added").evaluate("image => image.naturalWidth") == 0


def test_all_that_is_written_is_tagged_and_holds_no_location(result, html, pictures_in):
    files = list(Path(result.summary["report"]).parent.iterdir())
    assert not any(PLACE.encode() in file.read_bytes() for file in files)
    pngs = [Image.open(file) for file in files if file.suffix == ".png"]
    assert len(pngs) == 7
    assert all(png.info["Description"] == SYNTHETIC_TAG and not png.getexif() for png in pngs)
    assert SYNTHETIC_TAG.encode() in Path(result.summary["animation"]).read_bytes()
    # The user's own photo, on the slider and under the wipe, is all that isn't synthetic.
    tags = [dict(picture.getexif()) for picture in pictures_in(html)]
    assert [tag for tag in tags if tag != {ExifTags.Base.ImageDescription: SYNTHETIC_TAG}] == [{}, {}]


def test_the_command_adds_other_peoples_photos_and_a_gif_on_request(photo, given, tmp_path, pictures_in):
    options = ["--points", given["points"], "--from", "10", "--db", given["db"], "--method", "local-mean", "--to", "50"]
    arguments = ["age", photo, *options, "--out", tmp_path, "--show-examples", "--animation-format", "gif"]
    printed = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout
    assert "report.html" in printed and "ages.gif" in printed
    assert sum(not picture.getexif() for picture in pictures_in((tmp_path / "report.html").read_bytes())) == 2 + 12
    gif = Image.open(tmp_path / "ages.gif")
    assert gif.info["comment"] == SYNTHETIC_TAG.encode()
    assert gif.n_frames > 50


def test_invented_people_are_said_to_be(result):
    summary = result.summary | {"database": {"invented": True}}
    assert b"whose people are invented" in face_page(result.subject, result.faces, result.alternatives, summary)


@pytest.mark.parametrize("values", [{"method": "appearance"}, {"method": "lookup"}, {"warp": "piecewise"}])
def test_a_picture_with_less_evolution_has_a_page_too(photo, given, tmp_path, values):
    age(photo, 35, out=tmp_path, settings=make_settings(values | {"preset": "fast"}), **given)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert " people</b>" in page and "Evolved NURBF" not in page
    assert ("Uniform RBF" in page) == ("warp" not in values)


def test_the_mp4_runs_smoothly_from_the_youngest_to_the_oldest(result):
    video, frames = cv2.VideoCapture(result.summary["animation"]), []
    while (frame := video.read()[1]) is not None:
        frames.append(cv2.resize(frame[:640], (64, 80), interpolation=cv2.INTER_AREA).astype(float))
    assert len(frames) > 100
    steps = np.abs(np.diff(frames, axis=0)).mean(axis=(1, 2, 3))
    assert steps.max() < np.abs(frames[-1] - frames[0]).mean() / 5


def test_an_animation_that_cannot_be_written_is_an_error_and_loses_nothing(photo, given, tmp_path, monkeypatch):
    # OpenCV fails at a codec that it lacks without a word.
    monkeypatch.setattr("faceage_dist.report.animation._CODEC", "none")
    with pytest.raises(FaceageError, match="only 0 of the MP4's"):
        age(photo, 35, animate="mp4", out=tmp_path, settings=FAST, **given)
    assert (tmp_path / "age-35.png").exists() and not (tmp_path / "ages.mp4").exists()


@pytest.mark.parametrize(
    ("asked", "message"),
    [({"animate": "avi"}, "mp4 or gif"), ({"animate": "gif"}, "give `out`"), ({"out": "s3://a/b"}, "local folder")],
)
def test_what_cannot_be_written_is_refused_first(asked, message):
    with pytest.raises(InputError, match=message):
        age("missing.jpg", 30, **asked)
