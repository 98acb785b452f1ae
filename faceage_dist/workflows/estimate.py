"""Estimate the age of the person in a photo."""

from dataclasses import dataclass
from pathlib import Path

from faceage_dist.database.store import Database
from faceage_dist.runtime.threads import single_threaded
from faceage_dist.settings import Settings
from faceage_dist.workflows.databases import open_database
from faceage_dist.workflows.inputs import PhotoLike, PointsLike, as_photo
from faceage_dist.workflows.subjects import estimated_age, face_in, people_to_leave_out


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
    left_out = people_to_leave_out(database, [photo], exclude_subject)
    found = face_in(database, photo, points, face)
    age, low, high = estimated_age(database, found, left_out, (settings or Settings()).estimation)
    return AgeEstimate(age, low, high, sorted(left_out), database.invented)
