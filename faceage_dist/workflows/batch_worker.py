"""One picture of a batch, made from bytes: a worker needs the database, and none of the user's files."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from faceage_dist.database.store import Database
from faceage_dist.faces.landmark_files import parse_points
from faceage_dist.faces.photo import decode_photo, encode_picture
from faceage_dist.report.gallery import thumbnail
from faceage_dist.runtime.executor import InProcess
from faceage_dist.runtime.results import Outcome
from faceage_dist.settings import Settings
from faceage_dist.workflows.age import age_with_alternatives
from faceage_dist.workflows.batch_manifest import Labels, Role
from faceage_dist.workflows.inputs import OtherPhoto
from faceage_dist.workflows.subjects import load_subject

IMAGES = "images"


@dataclass(frozen=True)
class Common:
    """What all the rows of a batch share."""

    database: Database
    settings: Settings
    examples: tuple[str, ...]
    alternatives: int
    thumbnail_height: int


@dataclass(frozen=True)
class Order:
    """A request with the contents of its files, as (data, name)."""

    key: str
    id: str
    target_age: float
    labels: Labels
    files: Mapping[Role, tuple[bytes, str]]


def age_row(common: Common, order: Order | Outcome) -> Outcome:
    """A row that is known to fail comes as its outcome, to be counted and stored like the others."""
    if isinstance(order, Outcome):
        return order
    database, settings, files, target = common.database, common.settings, order.files, order.target_age
    photo = decode_photo(*files["photo"])
    given: dict[str, Any] = asdict(order.labels)
    if "points" in files:
        given |= {"points": parse_points(*files["points"]), "face": None}  # --face is for the rows without points
    if "keep_mask" in files:
        given["keep_mask"] = decode_photo(*files["keep_mask"])
    for role, file in files.items():
        if isinstance(role, tuple):
            column, _, age, gender = role
            given.setdefault(column, []).append(OtherPhoto(decode_photo(*file), age, gender))
    subject = load_subject(database, photo, examples=common.examples, settings=settings, **given)
    aged, others = age_with_alternatives(subject, target, database, settings, InProcess(), common.alternatives)

    # The key sets apart ids that are equal, or equal but for case or for what a file name can't hold.
    slug = re.sub(r"\W+", "-", order.id[:40]).strip("-") or "row"
    stem = f"{IMAGES}/{slug}_age-{target:g}_{order.key[:12]}"
    pictures = {f"{stem}.png": aged} | {f"{stem}_alternative-{n}.png": other for n, other in enumerate(others, start=1)}
    record = aged.record | {
        "id": order.id,
        "age": target,
        "shape": aged.pixels.shape,
        "source_age": subject.age,
        "source_age_interval": subject.age_interval,
        "left_out": sorted(subject.left_out),
        "alternatives": [other.record["alternative"] for other in others],
        "thumbnail": thumbnail(subject, aged.pixels, common.thumbnail_height),
    }
    arrays = {
        "pixels": aged.pixels.reshape(-1, 3),
        "textures": aged.texture[None],
        "landmarks": aged.landmarks[None].astype(np.float32),
    }
    return Outcome(record, arrays, {name: encode_picture(face.pixels, photo.grey) for name, face in pictures.items()})
