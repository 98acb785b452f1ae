"""What Ray costs and gains on a batch. Seconds are those of a whole fresh process; rates leave its start-up out."""

import csv
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

from scripts.benchmarks.measure import Row, python

SOURCE_AGE = 20


@contextmanager
def scratch_with_database() -> Iterator[Path]:
    """A folder with faces.zarr, and with the photos of twenty people who are not in it."""
    from faceage_dist.workflows.databases import import_photos
    from tests.generated_faces import write_people

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_people(folder / "known", 40, (5, 12, 20, 30, 45, 60))
        write_people(folder / "new", range(101, 121), (SOURCE_AGE,))
        import_photos(folder / "known", folder / "faces.zarr", folder / "known/subjects.csv")
        yield folder


def write_manifest(folder: Path, count: int, targets: tuple[int, ...]) -> None:
    photos = sorted(folder.glob("new/images/*"))
    rows = [(photo, f"new/points/{photo.stem.lower()}.pts", SOURCE_AGE, age) for age in targets for photo in photos]
    with (folder / "manifest.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "photo", "points", "age", "target_age"])
        table.writerows((number, *row) for number, row in enumerate(islice(cycle(rows), count)))


def batch_command(out: str, workers: int, method: str = "prototype") -> list[str]:
    options = ["--db", "faces.zarr", "--out", out, "--ray", "--workers", str(workers), "--method", method]
    return ["-m", "faceage_dist", "batch", "manifest.csv", *options]


def plain_loop(folder: Path, method: str) -> None:
    """What a user would write without `batch`: the same pictures, with no arrays, records or resuming."""
    from faceage_dist.aging.pipeline import age_subject
    from faceage_dist.database.store import Database
    from faceage_dist.faces.photo import encode_picture
    from faceage_dist.runtime.threads import single_threaded
    from faceage_dist.settings import Settings
    from faceage_dist.workflows.subjects import load_subject

    single_threaded()
    database = Database.open(folder / "faces.zarr")
    for row in csv.DictReader((folder / "manifest.csv").read_text().splitlines()):
        subject = load_subject(database, row["photo"], source_age=SOURCE_AGE, points=folder / row["points"])
        aged = age_subject(subject, float(row["target_age"]), database, Settings(method=method))
        (folder / f"{row['id']}.png").write_bytes(encode_picture(aged.pixels, subject.photo.grey))


def _faces_a_second(pictures: Path) -> float:
    """Once warm: the first tenth of the pictures is not counted."""
    written = sorted(path.stat().st_mtime for path in pictures.glob("*.png"))
    steady = written[len(written) // 10 :]
    return (len(steady) - 1) / (steady[-1] - steady[0])


def run(quick: bool) -> list[Row]:
    return [row for method in ("prototype", "evolved") for row in compare(20 if quick else 200, method)]


def compare(faces: int, method: str) -> list[Row]:
    with scratch_with_database() as folder:
        loop_command = ["-m", __name__, str(folder), method]
        write_manifest(folder, 1, (45,))
        python(*loop_command)  # compiles the kernels and fills the database's caches
        write_manifest(folder, faces, (45, 60, 30, 12))
        loop = python(*loop_command).wall_seconds
        one, two = (python(*batch_command(f"run{n}", n, method), cwd=folder).wall_seconds for n in (1, 2))
        rate_loop, rate_one, rate_two = (_faces_a_second(folder / name) for name in (".", "run1/images", "run2/images"))
    return [
        Row(f"{method}: {faces} faces on one actor", one, "s", "a plain loop", loop, one / loop, "at most 1.1"),
        Row("a face on a warm actor", 1 / rate_one, "s", "a plain loop", 1 / rate_loop, rate_loop / rate_one),
        Row(f"{method}: {faces} faces on two actors", two, "s", "one actor", one, one / two, "at least 1.8"),
        Row("two warm actors", rate_two, "faces/s", "one actor", rate_one, rate_two / rate_one),
    ]


if __name__ == "__main__":
    plain_loop(Path(sys.argv[1]), sys.argv[2])
