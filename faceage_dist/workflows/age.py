"""Age one face to one or more ages."""

from collections.abc import Container, Iterable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from faceage_dist.aging.method import Task
from faceage_dist.aging.methods import method_named
from faceage_dist.aging.pipeline import AgedFace, age_subject
from faceage_dist.aging.subject import Subject
from faceage_dist.database.labels import parse_age
from faceage_dist.database.store import Database
from faceage_dist.errors import InputError
from faceage_dist.runtime.executor import Executor, InProcess
from faceage_dist.runtime.outputs import output_folder
from faceage_dist.runtime.pool import open_executor, open_when_needed
from faceage_dist.runtime.progress import progress
from faceage_dist.runtime.threads import single_threaded
from faceage_dist.settings import Settings
from faceage_dist.workflows.age_inputs import described_inputs
from faceage_dist.workflows.age_outputs import AgeResult, check_animation, write_result
from faceage_dist.workflows.databases import open_database
from faceage_dist.workflows.inputs import OtherPhoto, PhotoLike, PointsLike, as_mask, as_other_photos, as_photo
from faceage_dist.workflows.owners import Owner
from faceage_dist.workflows.subjects import load_subject, note_unknown_groups

MAX_AGES = 200
MAX_ALTERNATIVES = 12
_EARLIER_PIXELS = 10_000_000
_LIBRARIES = ("faceage", "numpy", "opencv-python-headless", "numba", "deap", "zarr")


def parse_ages(to: str | float | Iterable[float]) -> list[float]:
    """Target ages from a number, numbers, or text such as "20,30,40", each once."""
    parts = to.replace(";", ",").split(",") if isinstance(to, str) else to if isinstance(to, Iterable) else [to]
    ages = list(dict.fromkeys(age for part in parts if (age := parse_age(str(part), "target age")) is not None))
    if not 0 < len(ages) <= MAX_AGES:
        raise InputError(f"give from 1 to {MAX_AGES} target ages, such as 20,30,40")
    return ages


def check_request(settings: Settings, alternatives: int) -> None:
    """Refuse what can't be done, before any photo is read."""
    method_named(settings.method)
    if not 0 <= alternatives <= MAX_ALTERNATIVES:
        raise InputError(f"ask for 0 to {MAX_ALTERNATIVES} alternatives, not {alternatives}")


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
    also: Sequence[OtherPhoto | PhotoLike] = (),
    relatives: Sequence[OtherPhoto | PhotoLike] = (),
    keep_mask: PhotoLike | None = None,
    examples: str | Iterable[str] = (),
    alternatives: int = 0,
    db: str | Path | None = None,
    out: str | Path | None = None,
    keep_others: bool = False,
    animate: str | None = None,
    show_examples: bool = False,
    settings: Settings | None = None,
    ray: bool = False,
    address: str | None = None,
    workers: int | None = None,
) -> AgeResult:
    """Show the person in `photo` at the ages `to`.

    With `out`, also write the pictures, a strip, report.html and result.json, and with `animate` ("mp4" or "gif") an
    animation. The report holds other people's photos only with `show_examples`. With `keep_others`, a folder that holds
    the results of another photo or face is passed over for `out`-2, -3 and so on.
    """
    targets, settings = parse_ages(to), settings or Settings()
    check_request(settings, alternatives)
    folder = None if out is None else output_folder(out)
    check_animation(animate, folder)
    single_threaded()
    database = open_database(db).warm()
    also, relatives = as_other_photos(also), as_other_photos(relatives)
    mask = None if keep_mask is None else as_mask(keep_mask)
    subject = load_subject(
        database, photo, source_age=source_age, gender=gender, ethnicity=ethnicity, points=points, face=face,
        exclude_subject=exclude_subject, also=also, relatives=relatives, keep_mask=mask, examples=examples,
        settings=settings,
    )  # fmt: skip
    note_unknown_groups(database, [subject.ethnicity])
    earlier_at = () if folder is None else _shown_evolving(subject, targets)
    with open_when_needed(address, workers) if ray or address else open_executor(False, None, workers) as executor:
        # On threads the ages of a strip run side by side; a Ray pool works inside each age in turn.
        side_by_side = isinstance(executor, InProcess) and len(targets) > 1
        outer, inner = (executor, InProcess()) if side_by_side else (InProcess(), executor)
        one_age = partial(
            age_with_alternatives,
            database=database,
            settings=settings,
            executor=inner,
            count=alternatives,
            earlier_at=earlier_at,
        )
        faces, others = zip(*progress(outer.map(one_age, subject, targets), len(targets), "Aging"), strict=True)
    inputs = described_inputs(subject, face, points, also, relatives, mask)
    result = AgeResult(subject, list(faces), list(others), _summary(subject, inputs, faces, database, settings))
    if folder is not None:
        owner = Owner(inputs["photo"]["digest"], subject.face.points)
        folder = owner.free_folder(folder) if keep_others else folder
        read = [subject.photo, mask, *(as_photo(other.photo) for other in (*also, *relatives))]
        names = [picture.name for picture in read if picture]
        write_result(result, folder, str(owner), animate, database if show_examples else None, names)
    return result


def _shown_evolving(subject: Subject, targets: list[float]) -> list[float]:
    """Each earlier generation is a render at full size, so a large photo gets them only for its furthest ages."""
    count = max(_EARLIER_PIXELS // subject.photo.pixels[..., 0].size, 1)
    return sorted(targets, key=lambda target: -abs(target - subject.age))[:count]


def age_with_alternatives(
    subject: Subject,
    target: float,
    database: Database,
    settings: Settings,
    executor: Executor,
    count: int,
    earlier_at: Container[float] = (),
) -> tuple[AgedFace, list[AgedFace]]:
    aged = age_subject(subject, target, database, settings, executor, with_earlier=target in earlier_at)
    if not count or aged.change is None:
        return aged, []
    from faceage_dist.aging.alternatives import alternatives_for

    return aged, alternatives_for(Task(subject, target, database, settings, executor), aged.change, aged.nurbf, count)


def _summary(
    subject: Subject, inputs: dict[str, Any], faces: Sequence[AgedFace], database: Database, settings: Settings
) -> dict[str, Any]:
    runs = {
        "gp": [run for aged in faces for run in aged.record.get("evolutions", [])],
        "ga": [aged.record["warp_evolution"] for aged in faces if "warp_evolution" in aged.record],
    }
    return {
        "photo": subject.photo.name,
        "inputs": inputs,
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
