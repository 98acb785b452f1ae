from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
import pytest

from faceage_dist.aging.subject import Subject
from faceage_dist.database.writing import Entry, add_entries
from faceage_dist.faces.hair import find_hair
from faceage_dist.faces.hairstyle import ANGLES, hairstyle_of, restyled
from faceage_dist.faces.photo import encode_picture
from faceage_dist.runtime.executor import InProcess
from faceage_dist.settings import make_settings
from faceage_dist.workflows.age import age_with_alternatives
from tests.portraits import portrait

SETTINGS = make_settings({"preset": "fast", "method": "prototype", "finish.reach_age": False})
UP = len(ANGLES) // 2
DRAWN = portrait(style="long")
SUBJECT = Subject(DRAWN.photo, DRAWN.face, 25, "male")


def make_database(location, crop):
    """Men whose hair is short or full, as their names say, and women."""
    entries = []
    for number, (style, gender) in enumerate([("short", "male"), ("full", "male")] * 3 + [("long", "female")] * 2):
        for age in (25, 55):
            drawn = portrait(style=style, zoom=1, skin=(200 + number, 150 + age // 5, 130))
            points = drawn.points + np.random.default_rng([number, age]).normal(0, 0.3, (68, 2))
            pixels = drawn.photo.pixels[120 * crop :]
            name = f"{style}{number}"
            entries.append(
                Entry(encode_picture(pixels, False), f"{name}-{age}.png", points - (0, 120 * crop), name, age, gender)
            )
    return add_entries(location, "drawn", entries)


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return make_database(tmp_path_factory.mktemp("styles") / "db", crop=False)


def alternatives(database, count=2, **known):
    return age_with_alternatives(replace(SUBJECT, **known), 55, database, SETTINGS, InProcess(), count)[1]


def people(aged):
    return {person.removeprefix("drawn/") for person in aged.record["alternative"]["people"]}


def reach(pixels):
    return hairstyle_of(find_hair(pixels, DRAWN.face)).reach[:, UP]


def differ(faces):
    return all(np.abs(one.pixels.astype(int) - other.pixels).mean() > 0.2 for one, other in combinations(faces, 2))


def test_a_style_is_measured_and_moved_by_known_amounts():
    hair = find_hair(DRAWN.photo.pixels, DRAWN.face)
    assert reach(DRAWN.photo.pixels) == pytest.approx([54, 96], abs=3)
    moved = restyled(DRAWN.photo.pixels, hair, hairstyle_of(hair), np.outer([12, -8], np.ones(len(ANGLES))), None)
    assert reach(moved) == pytest.approx([66, 88], abs=3)


def test_each_alternative_takes_the_hair_of_its_cluster(database):
    short, full = sorted(alternatives(database), key=lambda aged: min(people(aged)), reverse=True)
    assert people(short) == {"short0", "short2", "short4"}
    assert people(full) == {"full1", "full3", "full5"}
    assert reach(full.pixels)[1] > reach(short.pixels)[1] + 10


def test_the_same_work_gives_the_same_pictures(database):
    assert np.array_equal(*([aged.pixels for aged in alternatives(database)] for _ in range(2)))


def test_people_left_out_or_barred_are_not_used(database):
    faces = alternatives(database, left_out=frozenset({"drawn/short0"}), barred=frozenset({"drawn/full1"}))
    assert set.union(*map(people, faces)) == {"short2", "short4", "full3", "full5"}


def test_one_example_still_gives_as_many_different_pictures_as_asked(database):
    faces = alternatives(database, 3, chosen=frozenset({"drawn/full1"}))
    assert [people(aged) for aged in faces] == [{"full1"}] * 3
    assert differ(faces)


def test_examples_that_show_no_hair_vary_the_hairline_and_the_greyness(tmp_path):
    faces = alternatives(make_database(tmp_path / "db", crop=True))
    darker, greyer = sorted(faces, key=lambda aged: aged.record["alternative"]["greys_years_earlier"])
    assert [aged.record["alternative"]["showing_hair"] for aged in faces] == [0, 0]
    assert greyer.pixels[DRAWN.hair].mean() > darker.pixels[DRAWN.hair].mean() + 15
    assert reach(greyer.pixels)[0] > reach(darker.pixels)[0] + 3


def test_a_kept_mark_in_the_hair_keeps_its_colour_and_its_place(database):
    pixels = cv2.circle(DRAWN.photo.pixels.copy(), (195, 115), 6, (90, 20, 20), -1)
    keep = cv2.circle(np.zeros(pixels.shape[:2], np.float32), (195, 115), 8, 1, -1)
    for aged in alternatives(database, photo=replace(DRAWN.photo, pixels=pixels), keep=keep):
        assert np.abs(aged.pixels[115, 195].astype(int) - (90, 20, 20)).max() <= 3
