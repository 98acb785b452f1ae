"""Age one face to one or more ages."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from faceage_dist.aging.methods import method_named
from faceage_dist.aging.pipeline import AgedFace, age_subject
from faceage_dist.aging.subject import Subject
from faceage_dist.database.labels import parse_age
from faceage_dist.database.store import Database
from faceage_dist.errors import InputError
from faceage_dist.faces.photo import encode_picture
from faceage_dist.report.strip import head_window, strip
from faceage_dist.runtime.executor import Executor, InProcess
from faceage_dist.runtime.outputs import write_outputs
from faceage_dist.runtime.pool import open_executor
from faceage_dist.runtime.progress import progress
from faceage_dist.runtime.threads import single_threaded
from faceage_dist.settings import Settings
from faceage_dist.workflows.databases import open_database
from faceage_dist.workflows.subjects import OtherPhoto, PhotoLike, PointsLike, load_subject

MAX_AGES = 200
MAX_ALTERNATIVES = 12
_LIBRARIES = ("faceage", "numpy", "opencv-python-headless", "numba", "deap", "zarr")


@dataclass(frozen=True)
class AgeResult:
    subject: Subject
    faces: list[AgedFace]
    """One for each target age, in the order given."""
    alternatives: list[list[AgedFace]]
    """Those of each of `faces`."""
    summary: dict[str, Any]
    """What result.json holds."""


def parse_ages(to: str | float | Iterable[float]) -> list[float]:
    """Target ages from a number, numbers, or text such as "20,30,40", each once."""
    parts = to.replace(";", ",").split(",") if isinstance(to, str) else to if isinstance(to, Iterable) else [to]
    ages = list(dict.fromkeys(age for part in parts if (age := parse_age(str(part), "target age")) is not None))
    if not 0 < len(ages) <= MAX_AGES:
        raise InputError(f"give from 1 to {MAX_AGES} target ages, such as 20,30,40")
    return ages


def age(
    photo: PhotoLike,
    to: str | float | Iterable[float],
    *,
    source_age: float | None = None,
    gender: str | None = None,
    ethnicity: str | None = None,
    points: PointsLike | None = None,
    face: int | None = None,
    exclude_subject: str | None = None,
    also: Sequence[OtherPhoto] = (),
    relatives: Sequence[OtherPhoto] = (),
    keep_mask: PhotoLike | None = None,
    examples: Iterable[str] = (),
    alternatives: int = 0,
    db: str | Path | None = None,
    out: str | Path | None = None,
    settings: Settings | None = None,
    ray: bool = False,
    address: str | None = None,
    workers: int | None = None,
) -> AgeResult:
    """Show the person in `photo` at the ages `to`. With `out`, also write the pictures, a strip and result.json."""
    targets, settings = parse_ages(to), settings or Settings()
    method_named(settings.method)
    if not 0 <= alternatives <= MAX_ALTERNATIVES:
        raise InputError(f"ask for at most {MAX_ALTERNATIVES} alternatives, not {alternatives}")
    single_threaded()
    database = open_database(db)
    subject = load_subject(
        database, photo, source_age=source_age, gender=gender, ethnicity=ethnicity, points=points, face=face,
        exclude_subject=exclude_subject, also=also, relatives=relatives, keep_mask=keep_mask, examples=examples,
    )  # fmt: skip
    with open_executor(ray, address, workers) as executor:
        # On threads the ages of a strip run side by side; a Ray pool works inside each age in turn.
        side_by_side = isinstance(executor, InProcess) and len(targets) > 1
        outer, inner = (executor, InProcess()) if side_by_side else (InProcess(), executor)
        one_age = partial(age_with_alternatives, database=database, settings=settings, executor=inner, count=alternatives)
        faces, others = zip(*progress(outer.map(one_age, subject, targets), len(targets), "Aging"), strict=True)
    result = AgeResult(subject, list(faces), list(others), _summary(subject, faces, database, settings))
    if out is not None:
        _write(result, Path(out))
    return result


def age_with_alternatives(
    subject: Subject, target: float, database: Database, settings: Settings, executor: Executor, count: int
) -> tuple[AgedFace, list[AgedFace]]:
    aged = age_subject(subject, target, database, settings, executor)
    if not count or target == subject.age:
        return aged, []
    from faceage_dist.aging.alternatives import alternatives_for

    return aged, alternatives_for(subject, target, database, settings, executor, count)


def _summary(subject: Subject, faces: Sequence[AgedFace], database: Database, settings: Settings) -> dict[str, Any]:
    runs = {
        "gp": [run for aged in faces for run in aged.record.get("evolutions", [])],
        "ga": [aged.record["warp_evolution"] for aged in faces if "warp_evolution" in aged.record],
    }
    return {
        "photo": subject.photo.name,
        "source_age": subject.age,
        "source_age_estimated": subject.age_interval is not None,
        "source_age_interval": subject.age_interval,
        "gender": subject.gender,
        "ethnicity": subject.ethnicity,
        "method": settings.method,
        "seed": settings.seed,
        "database": {"location": str(database.location), "revision": database.revision, "invented": database.invented},
        "left_out": sorted(subject.left_out),
        "outputs": [{"age": aged.target_age, "image": None} | aged.record for aged in faces],
        "work": {
            name: {key: sum(run[key] for run in each) for key in ("evaluations", "cpu_seconds")}
            for name, each in runs.items()
            if each
        },
        "settings": settings.model_dump(),
        "versions": {name: version(name) for name in _LIBRARIES},
    }


def _write(result: AgeResult, out: Path) -> None:
    subject, files = result.subject, {}

    def add(name: str, pixels: np.ndarray) -> str:
        files[name] = encode_picture(pixels, subject.photo.grey)
        return str((out / name).resolve())

    for aged, others, entry in zip(result.faces, result.alternatives, result.summary["outputs"], strict=True):
        stem = f"age-{aged.target_age:.10g}"
        entry["image"] = add(f"{stem}.png", aged.pixels)
        entry["alternatives"] = [
            {"image": add(f"{stem}-alternative-{number}.png", other.pixels), **other.record["alternative"]}
            for number, other in enumerate(others, start=1)
        ]
    window = head_window(subject.photo.pixels.shape, subject.face.to_photo)
    shown = {aged.target_age: aged.pixels for aged in result.faces} | {subject.age: subject.photo.pixels}
    captions = [f"{at:g} (the photo)" if at == subject.age else f"{at:g}" for at in sorted(shown)]
    result.summary["strip"] = add("strip.png", strip([shown[at][window] for at in sorted(shown)], captions))
    files["result.json"] = json.dumps(result.summary, indent=1).encode()
    write_outputs(out, files, inputs=[subject.photo.name])
