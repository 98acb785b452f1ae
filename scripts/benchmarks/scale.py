"""From 10,000 generated photos to 100,000: import, fitting and evaluation, each in a process of its own, on one core.

The larger size takes about 20 minutes, and 10 GB in the temporary folder.
"""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

from faceage_dist import evaluate_aging, evaluate_estimation, import_photos, open_database
from faceage_dist.faces.landmark_files import format_pts
from faceage_dist.workflows.preparation import prepare
from scripts.benchmarks.measure import Row, Usage, python
from tests.generated_faces import draw_person, traits_of

DRAWN_PEOPLE = 400
PHOTOS_A_PERSON = 5
PHOTOS_A_PAIR = 200


def write_crowd(folder: Path, photos: int) -> None:
    """Drawing is slow, so each drawn person stands for several, who differ in tint."""
    (folder / "images").mkdir(parents=True)
    (folder / "points").mkdir()
    people, subjects = photos // PHOTOS_A_PERSON, ["subject,gender,ethnicity"]
    for drawn in range(min(people, DRAWN_PEOPLE)):
        namesakes, traits = range(drawn, people, DRAWN_PEOPLE), traits_of(drawn)
        subjects += [f"{person:06d},{traits.gender},{traits.ethnicity}" for person in namesakes]
        for age in np.random.default_rng(drawn).choice(np.arange(1, 76), PHOTOS_A_PERSON, replace=False):
            pixels, points = draw_person(drawn, age)
            landmarks = format_pts(points)
            for number, person in enumerate(namesakes):
                tinted = cv2.add(pixels, 4.0 * np.array(np.unravel_index(number, (4, 4, 4, 1))))
                cv2.imwrite(str(folder / f"images/{person:06d}A{age:02d}.jpg"), tinted[..., ::-1])
                (folder / f"points/{person:06d}A{age:02d}.pts").write_text(landmarks)
    (folder / "subjects.csv").write_text("\n".join(subjects))


def import_alone(folder: Path) -> None:
    with patch("faceage_dist.workflows.preparation.prepare"):
        done = import_photos(folder / "crowd", folder / "db", folder / "crowd/subjects.csv", ray=False, workers=1)
    if done["skipped"] or done["duplicates"]:
        raise RuntimeError(f"only {done['added']} photos were imported")


def estimate_everyone(folder: Path) -> None:
    evaluate_estimation(folder / "db", folder / "ages", ["default"], folds=2, grey_copies=False, ray=False, workers=1)


def age_sample(folder: Path, out: str) -> None:
    pairs = {"sample": len(open_database(folder / "db")) // PHOTOS_A_PAIR}
    summary = evaluate_aging(folder / "db", folder / out, pairs=pairs, judges=True, ray=False, workers=1)
    if failures := summary["ranking"][0]["failures"]:
        raise RuntimeError(f"pictures failed: {failures}")


STAGES: dict[str, Callable[[Path], None]] = {
    "import": import_alone,
    "fit the averages, face model and estimator": lambda folder: prepare(open_database(folder / "db")),
    "evaluate estimation, every photo in 2 folds": estimate_everyone,
    f"evaluate aging, a pair for each {PHOTOS_A_PAIR} photos": lambda folder: age_sample(folder, "first"),
    "the same, with the folds fitted and the real photos judged": lambda folder: age_sample(folder, "again"),
}


def measure(photos: int) -> tuple[list[Usage], float]:
    """What each stage used, and the CPU seconds of one picture in the last."""
    with tempfile.TemporaryDirectory() as scratch:
        write_crowd(Path(scratch, "crowd"), photos)
        stages = [python("-m", __name__, stage, scratch) for stage in STAGES]
        summary = json.loads(Path(scratch, "again/summary.json").read_text())
    return stages, summary["ranking"][0]["cpu_seconds_a_picture"]


def run(quick: bool) -> list[Row]:
    few, many = (200, 2000) if quick else (10_000, 100_000)
    measure(PHOTOS_A_PAIR)  # compiles the kernels
    (small, small_picture), (large, large_picture) = measure(few), measure(many)

    def growth(work: str, ours: float, unit: str, before: float, target: str) -> Row:
        return Row(f"{many:,} photos: {work}", ours, unit, f"{few:,} photos", before, ours / before, target)

    rows = []
    for stage, before, after in zip(STAGES, small, large, strict=True):
        rows.append(growth(stage, after.cpu_seconds, "CPU s", before.cpu_seconds, "at most 12x"))
        rows.append(growth("its peak memory", after.peak_mebibytes, "MiB", before.peak_mebibytes, "under 4,096 MiB"))
    return [*rows, growth("one picture", large_picture, "CPU s", small_picture, "1.2x, for all pairs to take 12x")]


if __name__ == "__main__":
    STAGES[sys.argv[1]](Path(sys.argv[2]))
