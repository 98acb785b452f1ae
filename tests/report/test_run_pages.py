import csv

import pytest
from PIL import ExifTags

from faceage_dist import age_batch, evaluate_aging, evaluate_estimation, make_settings, run_sweep
from faceage_dist.faces.photo import SYNTHETIC_TAG
from faceage_dist.report.gallery import Gallery, thumbnail_height
from faceage_dist.runtime.storage import Folder
from faceage_dist.workflows.databases import import_photos
from tests.browser_fixtures import opened
from tests.generated_faces import write_people

IDS = ["</script><script>alert(1)</script>", "../x", "<!-- <script>", "007 é#?"]
CELL = "</script><b>&amp;"
FAST = make_settings({"preset": "fast", "method": "prototype"})


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    folder = tmp_path_factory.mktemp("few") / "people"
    write_people(folder, 10, (8, 25, 45))
    import_photos(folder, folder.with_suffix(".zarr"), metadata=folder / "subjects.csv")
    return folder


@pytest.fixture(scope="module")
def db(people):
    return people.with_suffix(".zarr")


@pytest.fixture(scope="module")
def manifest(people):
    rows = [[name, "images/001A08.JPG", "points/001a08.pts", 8, 23 + number] for number, name in enumerate(IDS)]
    rows += [["<b>lost", "<i>missing.jpg", "", 8, 30], ["odd", *rows[0][1:4], "<old>"]]
    with (people / "batch.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["id", "photo", "points", "age", "target_age"], *rows])
    return people / "batch.csv"


def column(page, listing, heading):
    place = page.locator(f"#{listing} th").all_inner_texts().index(heading) + 1
    return [text.split("\n")[0] for text in page.locator(f"#{listing} td:nth-child({place})").all_inner_texts()]


def sort_by(page, listing, heading):
    page.locator(f"#{listing}").get_by_role("button", name=heading).first.click()


@pytest.mark.browser
def test_a_batch_has_a_gallery_and_the_reasons_of_its_failures(browser, manifest, db, tmp_path, pictures_in):
    summary = age_batch(manifest, tmp_path, db=db, settings=FAST, ray=False)
    html = (tmp_path / "report.html").read_bytes()
    assert [each.getexif()[ExifTags.Base.ImageDescription] for each in pictures_in(html)] == [SYNTHETIC_TAG] * len(IDS)
    with opened(browser, html) as page:
        assert page.inner_text("h1") == "4 of 6 pictures made"
        assert page.locator("#gallery b").all_inner_texts() == IDS
        assert column(page, "failures", "id") == ["<b>lost", "odd"]
        assert column(page, "failures", "reason") == [failure["error"] for failure in summary["failures"]]
        for _ in range(2):
            sort_by(page, "gallery", "target age")
        assert page.locator("#gallery b").all_inner_texts() == IDS[::-1]
    with browser.new_page() as page:
        page.goto((tmp_path / "report.html").as_uri())
        page.locator("#gallery a").last.click()
        page.wait_for_url("**/images/*.png")
        assert page.evaluate("document.images[0].naturalWidth") == 256

    age_batch(manifest, tmp_path, db=db, settings=FAST, ray=False)
    assert (tmp_path / "report.html").read_bytes() == html


@pytest.mark.browser
def test_ten_thousand_rows_can_be_paged_sorted_and_searched_with_few_in_the_document(browser):
    gallery = Gallery()
    for number in range(10_000):
        record = {"thumbnail": "", "source_age": 8, "source_age_interval": None, "age": number % 120}
        gallery.add_picture(f"face {number}", record, [f"images/{number}.png"])
    summary = {"done": 10_000, "total": 10_000, "method": "evolved", "database": {"invented": True}}
    with opened(browser, gallery.page(summary)) as page:
        assert page.evaluate("document.querySelectorAll('*').length") < 500
        assert "whose people are invented" in page.inner_text(".notice")
        page.get_by_role("button", name="Next").click()
        assert page.locator("#gallery b").first.inner_text() == "face 60"
        for _ in range(2):
            sort_by(page, "gallery", "target age")
        assert page.locator("#gallery b").first.inner_text() == "face 119"
        page.get_by_label("Filter").fill("FACE 9999")
        assert page.locator("#gallery b").all_inner_texts() == ["face 9999"]


def test_thumbnails_cover_about_as_many_pixels_in_a_batch_of_any_size():
    assert 10_000 * thumbnail_height(10_000) ** 2 < 1.1 * 1000 * thumbnail_height(1000) ** 2


@pytest.mark.browser
def test_a_sweep_has_a_sortable_ranking_curves_and_cases(browser, db, tmp_path):
    (tmp_path / "sweep.toml").write_text(f"""
        settings = {{ preset = "fast", method = "prototype" }}
        pairs = {{ sample = 3 }}
        cells = {{ "{CELL}" = {{ texture_strength = 1 }}, weak = {{ texture_strength = 0.2 }} }}
    """)
    summary = run_sweep(tmp_path / "sweep.toml", tmp_path / "out", db, ray=False)
    ranking = summary["ranking"]
    with opened(browser, (tmp_path / "out" / "report.html").read_bytes()) as page:
        assert page.inner_text(".verdict") == summary["verdict"]
        assert column(page, "ranking", "cell") == [entry["cell"] for entry in ranking]
        assert CELL in page.locator(".legend li").all_inner_texts()
        errors = sorted(entry["metrics"]["age_error"]["value"] for entry in ranking)
        for expected in (errors, errors[::-1]):
            sort_by(page, "ranking", "age error, years")
            shown = page.locator("#ranking td:nth-child(3)").all_inner_texts()
            assert [float(text.split()[0]) for text in shown] == pytest.approx(expected, abs=0.051)
        titles = page.locator(".chart figcaption").all_inner_texts()
        assert titles == ["Age error against rank-1", "Cumulative score", "Rank curve"]
        for end, cases in ranking[0]["cases"].items():
            captions = page.locator(f"#{end} figcaption").all_inner_texts()
            assert captions[2::3] == [f"true photo at {case['target_age']:g}" for case in cases]
        assert (
            len(set(page.locator("#best .card").first.locator("img").evaluate_all("all => all.map(e => e.src)"))) == 3
        )
        assert page.locator("#results tbody tr").count() == 9


@pytest.mark.browser
def test_an_estimation_has_its_folds_and_its_variance(browser, db, tmp_path):
    summary = evaluate_estimation(db, tmp_path, ["linear"], folds=3, grey_copies=False, ray=False)
    with opened(browser, (tmp_path / "report.html").read_bytes()) as page:
        worst = summary["estimators"]["linear"]["fold_mae"]["worst"]
        assert column(page, "ranking", "worst fold") == [f"{worst:.2f}"]
        titles = set(page.locator(".chart figcaption").all_inner_texts())
        assert {"Cumulative score", "Error of each fold", "Cumulative variance of the appearance model"} <= titles
        assert page.locator("#best img").count() == page.locator("#worst img").count() == 6


@pytest.mark.s3
def test_runs_on_s3_have_their_pages(s3_url, manifest, db, pictures_in):
    age_batch(manifest, f"{s3_url}/page-batch", db=db, settings=FAST, ray=False)
    assert len(pictures_in(Folder.at(s3_url).read("page-batch/report.html"))) == len(IDS)
    evaluate_aging(db, f"{s3_url}/page-aging", settings=FAST, pairs={"sample": 2}, judges=False, ray=False)
    page = Folder.at(s3_url).read("page-aging/report.html")
    assert len(pictures_in(page)) == 2 * 2 * 3
    assert b"Landmark error against texture error" in page
