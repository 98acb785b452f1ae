"""The person to be aged, with all that is known of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from faceage_dist.database.store import Database
from faceage_dist.faces.face import Face, decompose, sample_texture
from faceage_dist.faces.hair import Hair, find_hair
from faceage_dist.faces.markup import transform
from faceage_dist.faces.photo import Photo


@dataclass(frozen=True)
class Kin:
    """Another photo of the subject, or one of a relative."""

    face: Face
    age: float
    gender: str
    same_person: bool


@dataclass(frozen=True)
class Subject:
    photo: Photo
    face: Face
    age: float
    gender: str = ""
    ethnicity: str = ""
    left_out: frozenset[str] = frozenset()
    """Database people who are the subject: nothing is fitted on them."""
    age_interval: tuple[float, float] | None = None
    """Set where the age was estimated."""
    kin: tuple[Kin, ...] = ()
    keep: np.ndarray | None = None
    """The size of the photo, from 0 to 1: where its pixels keep their colour."""
    chosen: frozenset[str] = frozenset()
    """The only database people to take examples from, if any."""
    barred: frozenset[str] = frozenset()

    @cached_property
    def hair(self) -> Hair:
        return find_hair(self.photo.pixels, self.face)

    def kept(self, pixels: np.ndarray) -> np.ndarray:
        """An edited copy of the photo, with what must be kept put back."""
        return pixels if self.keep is None else cv2.blendLinear(self.photo.pixels, pixels, self.keep, 1 - self.keep)

    def retouched(self, pixels: np.ndarray) -> "Subject":
        texture, _ = sample_texture(pixels, transform(self.face.to_photo, self.face.geometry))
        return replace(self, photo=replace(self.photo, pixels=pixels), face=replace(self.face, texture=texture))


def subject_from_row(database: Database, row: int) -> Subject:
    catalog, photo = database.catalog, database.photo(row)
    face = decompose(photo, database.face_points(row))
    labels = float(catalog.age[row]), str(catalog.gender[row]), str(catalog.ethnicity[row])
    return Subject(photo, face, *labels, frozenset({str(catalog.person[row])}))
