from dataclasses import replace

import numpy as np
import pytest

from faceage_dist.aging.method import Task
from faceage_dist.aging.methods import METHODS
from faceage_dist.aging.subject import subject_from_row
from faceage_dist.database.store import Database
from faceage_dist.database.writing import Entry, add_entries
from faceage_dist.errors import InputError
from faceage_dist.faces.face import decompose
from faceage_dist.faces.markup import FACE_POINTS, face_mask
from faceage_dist.faces.photo import Photo, encode_picture
from faceage_dist.faces.tone import tone_of
from faceage_dist.runtime.executor import InProcess
from faceage_dist.settings import Settings
from tests.generated_faces import draw_person

both_methods = pytest.mark.parametrize("method", ["appearance", "lookup"])


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    """One photo a person: person n is n + 4 years old."""
    drawn = {person: draw_person(person, person + 4) for person in range(66)}
    entries = [
        Entry(encode_picture(pixels, False), f"{person}.png", points, str(person), person + 4)
        for person, (pixels, points) in drawn.items()
    ]
    location = tmp_path_factory.mktemp("singles") / "db"
    add_entries(location, "drawn", entries)
    return Database.open(location)


def change_of(method, database, subject, target):
    return METHODS[method](Task(subject, target, database, Settings(method=method), InProcess()))


@both_methods
def test_the_true_age_changes_nothing(method, database):
    subject = subject_from_row(database, 10)
    traits = change_of(method, database, subject, subject.age).traits
    assert np.abs(traits.geometry).max() < 1e-4 and not traits.tone.any()


@both_methods
@pytest.mark.parametrize(("person", "target"), [(6, 55), (56, 12)])
def test_the_change_points_the_way_that_the_person_really_changes(method, database, person, target):
    subject = subject_from_row(database, person)
    pixels, points = draw_person(person, target)
    true = decompose(Photo(pixels, False, "true"), points)
    traits = change_of(method, database, subject, target).traits
    moved, toned = true.geometry - subject.face.geometry, tone_of(true.texture) - tone_of(subject.face.texture)
    assert np.corrcoef(traits.geometry[:FACE_POINTS].ravel(), moved[:FACE_POINTS].ravel())[0, 1] > 0.3
    assert np.corrcoef(traits.tone[face_mask(), 0], toned[face_mask(), 0])[0, 1] > 0.3


def test_appearance_extrapolates_in_a_straight_line_and_lookup_refuses(database):
    subject = subject_from_row(database, 16)
    near, far = (change_of("appearance", database, subject, subject.age + years) for years in (15, 60))
    assert far.traits.geometry[:FACE_POINTS] == pytest.approx(4 * near.traits.geometry[:FACE_POINTS], abs=1e-3)
    assert far.record["extrapolated"] and not near.record["extrapolated"]
    beyond = change_of("appearance", database, subject, 120)
    assert 80 < beyond.record["shape_age"] < 100 and beyond.traits.tone.std() > 1.3 * far.traits.tone.std()
    with pytest.raises(InputError, match="covers ages"):
        change_of("lookup", database, subject, 102)


@both_methods
def test_a_grey_photo_gains_no_colour(method, database):
    subject = subject_from_row(database, 10)
    grey = replace(subject.face, texture=np.ascontiguousarray(subject.face.texture[..., [1, 1, 1]]), grey=True)
    tone = change_of(method, database, replace(subject, face=grey), 60).traits.tone
    assert np.abs(tone[..., 1:]).mean() < 0.01 * np.abs(tone[..., 0]).mean()
