"""A first run that needs nothing: an invented person, aged with the starter database."""

from pathlib import Path

from faceage_dist.database.starter.cast import PEOPLE_A_GROUP
from faceage_dist.database.starter.people import Person
from faceage_dist.faces.photo import Photo
from faceage_dist.workflows.age import AgeResult, age

PERSON = Person("female", "white", PEOPLE_A_GROUP)
"""The first number that the database doesn't hold."""
SOURCE_AGE, TARGET_AGES = 25, (8, 40, 55, 70)


def demo(out: str | Path | None = "demo", keep_others: bool = False) -> AgeResult:
    """Write the pictures, their strip and result.json to `out`."""
    pixels, points = PERSON.draw(SOURCE_AGE)
    photo = Photo(pixels, False, "an invented person")
    return age(
        photo, TARGET_AGES, source_age=SOURCE_AGE, gender=PERSON.gender, ethnicity=PERSON.group, points=points,
        out=out, keep_others=keep_others,
    )  # fmt: skip
