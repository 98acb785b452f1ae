"""From what a user gives to a subject: the photo, its points, its labels and the people to leave out."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from faceage_dist.aging.subject import Kin, Subject
from faceage_dist.database.labels import parse_age, parse_ethnicity, parse_gender
from faceage_dist.database.population import Population
from faceage_dist.database.store import Database
from faceage_dist.errors import InputError
from faceage_dist.faces.detection import NoSingleFace
from faceage_dist.faces.face import Face, decompose
from faceage_dist.faces.keep_mask import keep_weights
from faceage_dist.faces.photo import Photo
from faceage_dist.runtime.progress import say
from faceage_dist.settings import EstimationSettings, Settings
from faceage_dist.workflows.examples import chosen_and_barred
from faceage_dist.workflows.inputs import (
    OtherPhoto,
    PhotoLike,
    PointsLike,
    as_mask,
    as_other_photos,
    as_photo,
    face_points_of,
)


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
    settings: Settings | None = None,
) -> Subject:
    photo, also, relatives = as_photo(photo), as_other_photos(also), as_other_photos(relatives)
    estimation = (settings or Settings()).estimation
    left_out = people_to_leave_out(database, [photo, *(other.photo for other in also)], exclude_subject)
    chosen, barred = chosen_and_barred(database, examples, left_out)
    subject = _observed(database, OtherPhoto(photo, source_age, gender, points), left_out, estimation, face)
    own = [replace(other, gender=subject.gender) for other in also]
    kin = [_kin(database, other, left_out, estimation, same_person=True) for other in own]
    kin += [_kin(database, other, left_out, estimation, same_person=False) for other in relatives]
    keep = None if keep_mask is None else keep_weights(as_mask(keep_mask), photo)
    group = parse_ethnicity(ethnicity, photo.name)
    return replace(subject, ethnicity=group, kin=tuple(kin), keep=keep, chosen=chosen, barred=barred)


def note_unknown_groups(database: Database, groups: Iterable[str]) -> None:
    if unknown := sorted(group for group in set(groups) if group and group not in database.catalog.ethnicity):
        names = " or ".join(map(repr, unknown[:5]))
        say(f"Nobody in the database is {names}, so the group has no effect; see `faceage db info`.")


def people_to_leave_out(database: Database, photos: Iterable[PhotoLike], named: str | None = None) -> frozenset[str]:
    """The database's people who are in these very photos, and the one `named`."""
    recognised = (database.recognise(as_photo(photo)) for photo in photos)
    return frozenset([database.find_person(named)] if named else []).union(*recognised)


def face_in(database: Database, photo: Photo, points: PointsLike | None, face: int | None) -> Face:
    return decompose(photo, face_points_of(photo, points, face, {} if points is None else database.conversions))


def estimated_age(
    database: Database, face: Face, left_out: frozenset[str], settings: EstimationSettings
) -> list[float]:
    """The age, and the two ends of its interval."""
    from faceage_dist.database.estimators import estimator

    return [round(years, 1) for years in estimator(database, left_out, settings).estimate(face)]


def _kin(
    database: Database, given: OtherPhoto, left_out: frozenset[str], estimation: EstimationSettings, same_person: bool
) -> Kin:
    try:
        seen = _observed(database, given, left_out | people_to_leave_out(database, [given.photo]), estimation)
    except NoSingleFace as error:
        raise InputError(f"{error.args[0]}; a further photo must show one clear face") from None
    return Kin(seen.face, seen.age, seen.gender, same_person)


def _observed(
    database: Database,
    given: OtherPhoto,
    left_out: frozenset[str],
    estimation: EstimationSettings,
    face: int | None = None,
) -> Subject:
    """One photo's face and labels. A missing age is estimated without `left_out`."""
    photo = as_photo(given.photo)
    gender = parse_gender(given.gender, photo.name)
    age = None if given.age is None else parse_age(str(given.age), photo.name)
    found = face_in(database, photo, given.points, face)
    if age is not None:
        return Subject(photo, found, age, gender, left_out=left_out)
    estimated, low, high = estimated_age(database, found, left_out, estimation)
    age = Population(database, left_out).nearest_covered(estimated)
    return Subject(photo, found, age, gender, left_out=left_out, age_interval=(low, high))
