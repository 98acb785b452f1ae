"""The photos, masks and landmarks that a user gives as paths or arrays, read and checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from faceage_dist.database.labels import parse_age
from faceage_dist.errors import InputError
from faceage_dist.faces.conversion import is_on_face, to_face_points
from faceage_dist.faces.detection import find_face_points
from faceage_dist.faces.landmark_files import checked_points, read_points
from faceage_dist.faces.photo import Photo, is_grey, read_photo

PhotoLike = str | Path | np.ndarray | Photo
PointsLike = str | Path | np.ndarray | Sequence[Sequence[float]]


@dataclass(frozen=True)
class OtherPhoto:
    """A further photo of the subject, or one of a relative. A missing age is estimated."""

    photo: PhotoLike
    age: float | None = None
    gender: str | None = None
    points: PointsLike | None = None


def parse_other_photo(text: str) -> OtherPhoto:
    """From PHOTO, PHOTO@AGE or PHOTO@AGE,GENDER."""
    if "@" not in text or Path(text).is_file():
        return OtherPhoto(text)
    path, _, labels = text.rpartition("@")
    years, _, gender = labels.partition(",")
    return OtherPhoto(path, parse_age(years, text), gender)


def as_photo(photo: PhotoLike, name: str = "the photo") -> Photo:
    if not isinstance(photo, PhotoLike):
        raise InputError(f"{name} must be a path or a NumPy array, not {type(photo).__name__}")
    if not isinstance(photo, np.ndarray):
        return photo if isinstance(photo, Photo) else read_photo(photo)
    if photo.dtype != np.uint8 or photo.ndim < 2 or photo.shape[2:] not in ((), (3,)) or not photo.size:
        raise InputError(f"{name} must be uint8, (H, W, 3) RGB or (H, W); this is {photo.dtype} {photo.shape}")
    pixels = np.ascontiguousarray(photo) if photo.ndim == 3 else cv2.cvtColor(photo, cv2.COLOR_GRAY2RGB)
    return Photo(pixels, is_grey(pixels), name)


def as_mask(mask: PhotoLike) -> Photo:
    """An array may also be of booleans, or of any numbers from 0 to 1."""
    if isinstance(mask, np.ndarray) and mask.dtype != np.uint8:
        if not ((mask >= 0) & (mask <= 1)).all():
            raise InputError(f"a mask array must be uint8, or from 0 to 1; this {mask.dtype} one holds other values")
        mask = np.rint(mask * 255.0).astype(np.uint8)
    return as_photo(mask, "the mask")


def as_other_photos(given: Sequence[OtherPhoto | PhotoLike]) -> list[OtherPhoto]:
    """Each with its photo read."""
    if not isinstance(given, Sequence) or isinstance(given, str):
        raise InputError(f"`also` and `relatives` are lists of photos, not {type(given).__name__}")
    others = (each if isinstance(each, OtherPhoto) else OtherPhoto(each) for each in given)
    return [replace(other, photo=as_photo(other.photo)) for other in others]


def as_points(points: PointsLike, photo: Photo) -> tuple[np.ndarray, str]:
    """The points in their own markup, and the name that messages use."""
    if isinstance(points, str | Path):
        return read_points(points), str(points)
    name = f"the points of {photo.name}"
    return checked_points(points, name), name


def face_points_of(
    photo: Photo, points: PointsLike | None, face: int | None, learned: Mapping[int, np.ndarray] = {}
) -> np.ndarray:
    """The 68 points: converted from `points`, or detected."""
    if points is None:
        return find_face_points(photo, face)
    given, name = as_points(points, photo)
    converted = to_face_points(given, photo, name, learned)
    if face is not None and not is_on_face(converted.mean(axis=0), find_face_points(photo, face)):
        raise InputError(f"{name}: these are not on face {face} of {photo.name}; give only --points or only --face")
    return converted
