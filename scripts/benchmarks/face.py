"""One face, whole: through the Python API and the command, against the size of the job and of the database.

FACEAGE_BENCHMARK_DB names a database with pairs, and FACEAGE_BENCHMARK_LARGE_DB the same with many more photos.
Without them, generated people are used.
"""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from faceage_dist import age, import_photos, make_settings, open_database
from faceage_dist.faces.landmark_files import format_pts
from scripts.benchmarks.gp import deap_seconds_per_generation
from scripts.benchmarks.measure import Row, Usage, python, seconds
from scripts.benchmarks.warp import stock_seconds_per_generation
from tests.generated_faces import draw_person, write_people

TEN_AGES = "4,12,16,20,25,30,35,40,45,50"


def quickest(*arguments: object, repeats: int = 2) -> Usage:
    return min((python(*arguments) for _ in range(repeats)), key=lambda usage: usage.wall_seconds)


def warm_face(db: object, size: int = 512, method: str | None = None) -> float:
    pixels, points = draw_person(900, 8, size)
    settings = make_settings({"method": method})
    return seconds(lambda: age(pixels, 30, source_age=8, gender="female", points=points, db=db, settings=settings))


def paper_preset(db: object) -> Iterator[Row]:
    pixels, points = draw_person(900, 8, 512)
    settings, started = make_settings({"preset": "paper"}), time.process_time()
    result = age(pixels, 25, source_age=8, gender="female", points=points, db=db, settings=settings, workers=1)
    ours, record = time.process_time() - started, result.faces[0].record
    gp_generation = deap_seconds_per_generation(record["pairs"]["count"], settings.examples.modes, settings.gp)
    populations = sum(len(run["formulas"]) for run in record["evolutions"]) * (settings.gp.folds + 1)
    stock = gp_generation * populations * settings.gp.generations
    stock += stock_seconds_per_generation() * settings.ga.generations
    work = f"paper preset, whole face ({populations} GP populations)"
    yield Row(work, ours, "CPU s", "stock DEAP and NumPy, scaled", stock, stock / ours, "200x")


def commands(db: object, folder: Path) -> Iterator[Row]:
    pixels, points = draw_person(900, 8, 512)
    cv2.imwrite(str(folder / "face.png"), pixels[..., ::-1])
    (folder / "face.pts").write_text(format_pts(points))
    aging = ["-m", "faceage_dist", "age", folder / "face.png", "--points", folder / "face.pts", "--from", 8, "--db", db]
    aging += ["--method", "evolved", "--out", folder / "out", "--to"]
    one, ten = quickest(*aging, 30), quickest(*aging, TEN_AGES).wall_seconds
    yield Row("`faceage age --method evolved`, one age", one.wall_seconds, "s", target="about 3 s")
    yield Row("its peak memory", one.peak_mebibytes, "MiB", target="1 GiB")
    yield Row("`faceage age`, ten ages", ten, "s", "one age", one.wall_seconds, ten / one.wall_seconds, "at most 4x")
    cold = python(*aging, 30, NUMBA_CACHE_DIR=str(folder / "numba"))
    yield Row("`faceage age`, with compilation", cold.wall_seconds, "s", target="30 s")
    paper = python(*aging, 25, "--preset", "paper")
    yield Row("`faceage age --preset paper`", paper.wall_seconds, "s", target="about 10 s on two cores")
    yield Row("its peak memory", paper.peak_mebibytes, "MiB", target="1 GiB")


def start_up(db: object) -> Iterator[Row]:
    for arguments, imports in (
        (["--help"], "typer, rich.console"),
        (["jobs", "list"], "typer, platformdirs, psutil, http.client"),
        (["db", "info", "--db", db], "typer, numpy, numcodecs"),
    ):
        ours = quickest("-m", "faceage_dist", *arguments, repeats=5).wall_seconds
        peer = quickest("-c", f"import {imports}", repeats=5).wall_seconds
        name = " ".join(map(str, arguments[:2]))
        yield Row(f"`faceage {name}`", ours, "s", f"importing {imports}", peer, ours / peer, "at most 2x")


def run(quick: bool) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if not (db := os.environ.get("FACEAGE_BENCHMARK_DB")):
            db = str(folder / "people.zarr")
            import_photos(write_people(folder / "people", 80, range(2, 62, 5)), db)
        small = warm_face(db)
        rows = [
            Row("a warm face, 512 x 512", small, "CPU s", target="0.5 s"),
            Row("the same, evolved", warm_face(db, method="evolved"), "CPU s", target="0.5 s"),
            Row("a warm face that fills 12 megapixels", warm_face(db, 3464), "CPU s"),
        ]
        if large_db := os.environ.get("FACEAGE_BENCHMARK_LARGE_DB"):
            large, sizes = warm_face(large_db), [f"{len(open_database(each)):,} photos" for each in (large_db, db)]
            rows.append(Row(f"a warm face, {sizes[0]}", large, "CPU s", sizes[1], small, large / small, "at most 1.5x"))
        return rows if quick else [*rows, *paper_preset(db), *commands(db, folder), *start_up(db)]
