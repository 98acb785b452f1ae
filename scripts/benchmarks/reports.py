"""What the pages cost: to write, in size, and in Chromium."""

import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
from skimage.data import astronaut

from faceage_dist import age, evaluate_aging, import_photos, make_settings
from faceage_dist.report.comparison import comparison_page
from faceage_dist.report.face import face_page
from faceage_dist.report.gallery import Gallery, thumbnail_height
from faceage_dist.report.pictures import data_url, scaled_to
from faceage_dist.runtime.tables import read_table
from scripts.benchmarks.measure import Row, seconds
from tests.browser_fixtures import chromium, opened
from tests.generated_faces import write_people

_SORT = """listing => {
    const started = performance.now();
    document.querySelector(`#${listing} :is(th, .order) button`).click();
    document.body.offsetHeight;
    return performance.now() - started;
}"""


def run(quick: bool) -> list[Row]:
    count = 1000 if quick else 10_000
    with tempfile.TemporaryDirectory() as scratch:
        people, db, out = (Path(scratch) / name for name in ("people", "people.zarr", "out"))
        write_people(people, 12, (8, 25, 45))
        import_photos(people, db)
        photo, points = people / "images/001A08.JPG", people / "points/001a08.pts"
        one = age(photo, 40, source_age=8, points=points, db=db, out=Path(scratch) / "one")
        settings = make_settings({"method": "prototype"})
        summary = evaluate_aging(db, out, settings=settings, pairs={"sample": 4}, ray=False)
        results = [row.cells for row in read_table(out / "results.csv", ["cell"])]
    rows = {entry["cell"]: results[:1] * (count // 2) for entry in summary["ranking"]}
    first = seconds(lambda: face_page(one.subject, one.faces, one.alternatives, one.summary))
    return [
        Row("the page of one face, warm", first, "s"),
        *_costs(f"batch page, {count:,} rows", _gallery(count), "gallery"),
        *_costs(f"evaluation page, {count:,} rows", lambda: comparison_page(summary, rows, {}), "results"),
    ]


def _gallery(count: int) -> Callable[[], bytes]:
    height = thumbnail_height(count)
    head = scaled_to(astronaut()[10:230, 135:313], height)
    picture = data_url(np.hstack([head, head[:, ::-1]]), height, compact=True).encode()
    summary = {"done": count, "total": count, "method": "evolved", "database": {"invented": False}}

    def page() -> bytes:
        gallery = Gallery()
        for number in range(count):
            record = {"thumbnail": picture.decode(), "source_age": 40, "source_age_interval": None, "age": 70}
            gallery.add_picture(f"face {number * 7919 % count}", record, [f"images/{number}.png"])
        return gallery.page(summary)

    return page


def _costs(work: str, page: Callable[[], bytes], listing: str) -> list[Row]:
    writing = seconds(page)
    tracemalloc.start()
    html, peak = page(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    with chromium() as browser, opened(browser, html) as tab:
        opening = seconds(tab.reload, clock=time.perf_counter)
        sorting = min(tab.evaluate(_SORT, listing) for _ in range(3)) / 1000
    figures = {"writing": (writing, "s"), "size": (len(html) / 1e6, "MB"), "memory": (peak / 1e6, "MB")}
    figures |= {"opening": (opening, "s"), "sorting": (sorting, "s")}
    return [Row(f"{work}: {name}", *figure) for name, figure in figures.items()]
