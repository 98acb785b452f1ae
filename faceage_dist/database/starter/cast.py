"""Who is in the starter database."""

from collections.abc import Iterator
from itertools import product

import cv2

from faceage_dist.database.starter.people import Person
from faceage_dist.database.starter.statistics import AGES, GENDERS, GROUPS
from faceage_dist.database.writing import Entry
from faceage_dist.runtime.progress import progress

PEOPLE_A_GROUP = 4
"""Of each gender."""


def entries() -> Iterator[Entry]:
    """Everyone is drawn at the same ages, so that the averages of two ages differ by age alone."""
    cast = list(product(GENDERS, GROUPS, range(PEOPLE_A_GROUP)))
    for gender, group, number in progress(cast, len(cast), "Drawing people"):
        person, subject = Person(gender, group, number), f"{group}-{gender}-{number}"
        for age in AGES:
            pixels, points = person.draw(age)
            photo = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 95])[1]
            yield Entry(photo.tobytes(), f"{subject}-at-{age}.jpg", points, subject, age, gender, group)
