"""From what a user gives to a subject: the photo, its points, its labels and the people to leave out."""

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
from faceage_dist.faces.landmark_files import checked_points, read_points
from faceage_dist.faces.photo import Photo, is_grey, read_photo

PhotoLike = str | Path | np.ndarray | Photo
PointsLike = str | Path | np.ndarray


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


def parse_examples(examples: str | Iterable[str]) -> tuple[str, ...]:
    """Each wish by itself, from several or from text such as "002,not:007"."""
    parts = examples.split(",") if isinstance(examples, str) else examples
    return tuple(filter(None, map(str.strip, parts)))


def as_photo(photo: PhotoLike) -> Photo:
    if not isinstance(photo, np.ndarray):
        return photo if isinstance(photo, Photo) else read_photo(photo)
    if photo.dtype != np.uint8 or photo.ndim < 2 or photo.shape[2:] not in ((), (3,)) or not photo.size:
        raise InputError(f"a photo array must be uint8, (H, W, 3) RGB or (H, W); this is {photo.dtype} {photo.shape}")
    pixels = np.ascontiguousarray(photo) if photo.ndim == 3 else cv2.cvtColor(photo, cv2.COLOR_GRAY2RGB)
    return Photo(pixels, is_grey(pixels), "the photo")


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
    photo, also = as_photo(photo), [replace(other, photo=as_photo(other.photo)) for other in also]
    left_out = database.recognise(photo).union(*(database.recognise(as_photo(other.photo)) for other in also))
    if exclude_subject:
        left_out |= {database.find_person(exclude_subject)}
    chosen, barred = _wished(database, examples, left_out)
    subject = _observed(database, OtherPhoto(photo, source_age, gender, points), left_out, face)

    kin = []
    for same_person, others in ((True, also), (False, relatives)):
        for other in others:
            seen = _observed(database, replace(other, gender=subject.gender) if same_person else other, left_out)
            kin.append(Kin(seen.face, seen.age, seen.gender, same_person))

    keep = None if keep_mask is None else _keep_weights(as_photo(keep_mask), photo)
    group = parse_ethnicity(ethnicity, photo.name)
    return replace(subject, ethnicity=group, kin=tuple(kin), keep=keep, chosen=chosen, barred=barred)


def _observed(database: Database, given: OtherPhoto, left_out: frozenset[str], face: int | None = None) -> Subject:
    """One photo's face and labels. A missing age is estimated without `left_out` or the person in the photo."""
    photo = as_photo(given.photo)
    left_out |= database.recognise(photo)
    gender = parse_gender(given.gender, photo.name)
    age = None if given.age is None else parse_age(str(given.age), photo.name)
    found = decompose(photo, face_points_of(database, photo, given.points, face))
    if age is not None:
        return Subject(photo, found, age, gender, left_out=left_out)
    from faceage_dist.database.estimators import estimator

    estimated, low, high = estimator(database, left_out).estimate(found)
    age = Population(database, left_out).nearest_covered(round(estimated, 1))
    return Subject(photo, found, age, gender, left_out=left_out, age_interval=(round(low, 1), round(high, 1)))


def _keep_weights(mask: Photo, photo: Photo) -> np.ndarray:
    if mask.pixels.shape != photo.pixels.shape:
        sizes = ["x".join(map(str, picture.pixels.shape[1::-1])) for picture in (mask, photo)]
        raise InputError(f"{mask.name}: the mask is {sizes[0]} pixels, but {photo.name} is {sizes[1]}")
    weights = mask.pixels.max(axis=2) / np.float32(255)
    if weights.min() == 1:
        raise InputError(f"{mask.name}: the mask keeps every pixel; paint it white on black, not on transparency")
    return weights


def _wished(
    database: Database, examples: str | Iterable[str], left_out: frozenset[str]
) -> tuple[frozenset[str], frozenset[str]]:
    """The people who are chosen, and those who are barred."""
    wishes = parse_examples(examples)
    chosen = frozenset().union(*(_people(database, wish) for wish in wishes if not wish.startswith("not:")))
    barred = frozenset().union(*(_people(database, wish[4:]) for wish in wishes if wish.startswith("not:")))
    if chosen and chosen.isdisjoint(database.catalog.person[Population(database, left_out, barred).usable]):
        raise InputError(f"examples {','.join(wishes)}: everyone chosen is left out, barred or of unknown age")
    return chosen, barred


def _people(database: Database, wish: str) -> set[str]:
    """One person by id, or everyone with FIELD=VALUE in their metadata."""
    name, equals, value = (part.strip().casefold() for part in wish.partition("="))
    if not equals:
        return {database.find_person(wish)}
    catalog = database.catalog
    if name in ("gender", "ethnicity", "source"):
        values = getattr(catalog, name)
    else:
        values = [{key.casefold(): text for key, text in fields.items()}.get(name, "") for fields in catalog.fields]
    people = {str(person) for person, text in zip(catalog.person, values, strict=True) if str(text).casefold() == value}
    if not people:
        raise InputError(f"{database.location}: nobody has {wish}")
    return people
