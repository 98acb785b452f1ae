"""Estimate the age of the person in a photo."""

from dataclasses import dataclass
from pathlib import Path

from faceage_dist.database.estimators import estimator
from faceage_dist.database.store import Database
from faceage_dist.faces.face import decompose
from faceage_dist.runtime.threads import single_threaded
from faceage_dist.settings import Settings
from faceage_dist.workflows.databases import open_database
from faceage_dist.workflows.subjects import PhotoLike, PointsLike, as_photo, face_points_of


@dataclass(frozen=True)
class AgeEstimate:
    age: float
    low: float
    high: float
    """Nine times in ten the true age is from `low` to `high`, for photos like the database's."""
    left_out: list[str]
    """The database's people who are the one in the photo."""
    invented: bool
    """Whether the database's people don't exist."""


def estimate(
    photo: PhotoLike,
    *,
    points: PointsLike | None = None,
    face: int | None = None,
    exclude_subject: str | None = None,
    db: str | Path | Database | None = None,
    settings: Settings | None = None,
) -> AgeEstimate:
    """The age in years, with a 90% interval. If the photo is in the database, its person is left out."""
    single_threaded()
    database, photo = open_database(db), as_photo(photo)
    left_out = database.recognise(photo) | ({database.find_person(exclude_subject)} if exclude_subject else set())
    found = decompose(photo, face_points_of(database, photo, points, face))
    age, low, high = estimator(database, left_out, (settings or Settings()).estimation).estimate(found)
    return AgeEstimate(round(age, 1), round(low, 1), round(high, 1), sorted(left_out), database.invented)
