"""What result.json says of the inputs: enough to tell whether two results had the same ones."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from faceage_dist.aging.subject import Subject
from faceage_dist.faces.photo import Photo, array_digest
from faceage_dist.workflows.inputs import OtherPhoto, PointsLike, as_photo, as_points


def described_inputs(
    subject: Subject,
    face: int | None,
    points: PointsLike | None,
    also: Sequence[OtherPhoto],
    relatives: Sequence[OtherPhoto],
    mask: Photo | None,
) -> dict[str, Any]:
    kin = [
        _photo_and_points(as_photo(given.photo), given.points) | {"age": seen.age, "gender": seen.gender}
        for given, seen in zip((*also, *relatives), subject.kin, strict=True)
    ]
    return _photo_and_points(subject.photo, points) | {
        "face": None if face is None else int(face),
        "also": kin[: len(also)],
        "relatives": kin[len(also) :],
        "keep_mask": None if mask is None or subject.keep is None else _named(subject.keep, mask.name),
        "chosen": sorted(subject.chosen),
        "barred": sorted(subject.barred),
    }


def _photo_and_points(photo: Photo, points: PointsLike | None) -> dict[str, Any]:
    return {
        "photo": _named(photo.pixels, photo.name),
        "points": None if points is None else _named(*as_points(points, photo)),
    }


def _named(values: np.ndarray, name: str) -> dict[str, str]:
    return {"name": PurePath(name).name, "digest": array_digest(values)}
