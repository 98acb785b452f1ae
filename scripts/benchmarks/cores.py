"""What more cores do not shrink: the driver's share of each item, requests to the store, and an actor's memory.

FACEAGE_BENCHMARK_LARGE_DB names a second database to measure the actors on.
"""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

import psutil
from threadpoolctl import threadpool_info

from faceage_dist import age_batch, evaluate_aging, import_photos, open_database
from faceage_dist.aging.pipeline import age_subject
from faceage_dist.aging.subject import subject_from_row
from faceage_dist.database.store import Database
from faceage_dist.runtime.pool import open_executor
from faceage_dist.runtime.storage import LocalFolder
from faceage_dist.settings import Settings
from scripts.benchmarks.batch import SOURCE_AGE, scratch_with_database, write_manifest
from scripts.benchmarks.measure import Row, seconds
from scripts.benchmarks.scale import write_crowd


def driver_share(item: str, job: Callable[[int], object], few: int, many: int) -> Row:
    """The difference of two sizes, which leaves out starting and stopping."""
    job(1)
    short, long = (seconds(lambda count=count: job(count), 1) for count in (few, many))
    return Row(f"the driver's share of {item}", 1000 * (long - short) / (many - few), "CPU ms")


def driver_shares(folder: Path, scale: int) -> Iterator[Row]:
    db = folder / "faces.zarr"

    def batch(rows: int) -> None:
        write_manifest(folder, rows, (SOURCE_AGE,))  # the workers are quick, and the driver gets as much as ever
        age_batch(folder / "manifest.csv", folder / f"batch{rows}", db=db, ray=True)

    def evaluation(pairs: int) -> None:
        evaluate_aging(db, folder / f"pairs{pairs}", pairs={"sample": pairs})

    def importing(photos: int) -> None:
        with patch("faceage_dist.workflows.preparation.prepare"):
            import_photos(folder / f"crowd{photos}", folder / f"db{photos}", ray=True)

    yield driver_share("a batch's row", batch, 20, 100 * scale)
    yield driver_share("an evaluation's pair", evaluation, 20, 40 * scale)
    for photos in (1, 100, 400 * scale):
        write_crowd(folder / f"crowd{photos}", max(photos, 5))
    yield driver_share("an imported photo", importing, 100, 400 * scale)


def age_row(database: Database, row: int) -> tuple[int, float, float, int]:
    """The process, its private and its proportional memory afterwards in MiB, and its libraries' most threads."""
    subject = subject_from_row(database, row)
    age_subject(subject, 45 if subject.age < 40 else 20, database, Settings())
    memory, threads = psutil.Process().memory_full_info(), max(pool["num_threads"] for pool in threadpool_info())
    return os.getpid(), memory.uss / 2**20, memory.pss / 2**20, threads


def actors(database: Database) -> Iterator[Row]:
    """Two actors age people of one fold, so both want the same models at once."""
    rows = [row for row, fold in enumerate(database.catalog.fold) if fold == database.catalog.fold[0]][:20]
    with open_executor(ray=True, workers=2) as executor:
        last = {process: rest for process, *rest in executor.map(age_row, executor.share(database), rows)}
    private, proportional, threads = map(max, zip(*last.values(), strict=True))
    name = f"an actor on {len(database):,} photos"
    yield Row(f"{name}: private memory (USS)", private, "MiB")
    yield Row(f"{name}: with its part of what is shared (PSS)", proportional, "MiB")
    yield Row(f"{name}: threads a library", threads, "", target="1")
    age_row(database, rows[0])
    with patch.object(LocalFolder, "read", autospec=True, side_effect=LocalFolder.read) as read:
        for row in rows[1:]:
            age_row(database, row)
    yield Row(f"{name}: reads from the store", read.call_count / len(rows[1:]), "a face")


def run(quick: bool) -> Iterator[Row]:
    with scratch_with_database() as folder:
        yield from driver_shares(folder, 1 if quick else 5)
        for db in filter(None, [folder / "faces.zarr", os.environ.get("FACEAGE_BENCHMARK_LARGE_DB")]):
            yield from actors(open_database(db))
