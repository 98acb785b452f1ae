"""From what a user gives to a subject: the photo, its points, its labels and the people to leave out."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from faceage_dist.aging.subject import Kin, Subject
from faceage_dist.database.labels import parse_age, parse_ethnicity, parse_gender
from faceage_dist.database.population import Population
from faceage_dist.database.store import Database
from faceage_dist.errors import InputError
from faceage_dist.faces.conversion import to_face_points
from faceage_dist.faces.face import decompose
from faceage_dist.faces.keep_mask import keep_weights
from faceage_dist.faces.landmark_files import checked_points, read_points
from faceage_dist.faces.photo import Photo, is_grey, read_photo
from faceage_dist.runtime.progress import say
from faceage_dist.workflows.examples import chosen_and_barred

PhotoLike = str | Path | np.ndarray | Photo
PointsLike = str | Path | np.ndarray

_MAIN_PHOTO_ADVICE = re.compile(r"; choose with --face N.*|, or give landmarks with --points")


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
    if not isinstance(photo, np.ndarray):
        return photo if isinstance(photo, Photo) else read_photo(photo)
    if photo.dtype != np.uint8 or photo.ndim < 2 or photo.shape[2:] not in ((), (3,)) or not photo.size:
        raise InputError(f"{name} must be uint8, (H, W, 3) RGB or (H, W); this is {photo.dtype} {photo.shape}")
    pixels = np.ascontiguousarray(photo) if photo.ndim == 3 else cv2.cvtColor(photo, cv2.COLOR_GRAY2RGB)
    return Photo(pixels, is_grey(pixels), name)


def as_mask(mask: PhotoLike) -> Photo:
    """An array may also be of booleans, or of any numbers from 0 to 1."""
    if not isinstance(mask, np.ndarray):
        return as_photo(mask)
    if mask.dtype != np.uint8:
        if not ((mask >= 0) & (mask <= 1)).all():
            raise InputError(f"a mask array must be uint8, or from 0 to 1; this {mask.dtype} one holds other values")
        mask = np.rint(mask * 255.0).astype(np.uint8)
    return as_photo(mask, "the mask")


def face_points_of(database: Database, photo: Photo, points: PointsLike | None, face: int | None) -> np.ndarray:
    if points is None:
        from faceage_dist.faces.detection import find_face_points

        return find_face_points(photo, face)
    if isinstance(points, np.ndarray):
        name = f"the points of {photo.name}"
        return to_face_points(checked_points(points, name), photo, name, database.conversions)
    return to_face_points(read_points(points), photo, str(points), database.conversions)


def load_subject(
    database: Database,
    photo: PhotoLike,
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
    examples: str | Iterable[str] = (),
) -> Subject:
    photo = as_photo(photo)
    also, relatives = ([replace(other, photo=as_photo(other.photo)) for other in each] for each in (also, relatives))
    left_out = database.recognise(photo).union(*(database.recognise(as_photo(other.photo)) for other in also))
    if exclude_subject:
        left_out |= {database.find_person(exclude_subject)}
    chosen, barred = chosen_and_barred(database, examples, left_out)
    subject = _observed(database, OtherPhoto(photo, source_age, gender, points), left_out, face)
    kin = [_kin(database, replace(other, gender=subject.gender), left_out, same_person=True) for other in also]
    kin += [_kin(database, other, left_out, same_person=False) for other in relatives]
    keep = None if keep_mask is None else keep_weights(as_mask(keep_mask), photo)
    group = parse_ethnicity(ethnicity, photo.name)
    return replace(subject, ethnicity=group, kin=tuple(kin), keep=keep, chosen=chosen, barred=barred)


def note_unknown_groups(database: Database, groups: Iterable[str]) -> None:
    if unknown := sorted(group for group in set(groups) if group and group not in database.catalog.ethnicity):
        names = " or ".join(map(repr, unknown[:5]))
        say(f"Nobody in the database is {names}, so the group has no effect; see `faceage db info`.")


def _kin(database: Database, given: OtherPhoto, left_out: frozenset[str], same_person: bool) -> Kin:
    try:
        seen = _observed(database, given, left_out | database.recognise(as_photo(given.photo)))
    except InputError as error:
        raise InputError(_MAIN_PHOTO_ADVICE.sub("; a further photo must show one clear face", str(error))) from None
    return Kin(seen.face, seen.age, seen.gender, same_person)


def _observed(database: Database, given: OtherPhoto, left_out: frozenset[str], face: int | None = None) -> Subject:
    """One photo's face and labels. A missing age is estimated without `left_out`."""
    photo = as_photo(given.photo)
    gender = parse_gender(given.gender, photo.name)
    age = None if given.age is None else parse_age(str(given.age), photo.name)
    found = decompose(photo, face_points_of(database, photo, given.points, face))
    if age is not None:
        return Subject(photo, found, age, gender, left_out=left_out)
    from faceage_dist.database.estimators import estimator

    estimated, low, high = estimator(database, left_out).estimate(found)
    age = Population(database, left_out).nearest_covered(round(estimated, 1))
    return Subject(photo, found, age, gender, left_out=left_out, age_interval=(round(low, 1), round(high, 1)))
