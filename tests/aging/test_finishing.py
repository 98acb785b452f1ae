"""The finishing steps that no example teaches, on heads whose parts are known."""

import cv2
import numpy as np
import pytest

from faceage_dist import age, make_settings
from faceage_dist.aging.fading import faded_features
from faceage_dist.aging.method import Task
from faceage_dist.aging.shaving import shaved
from faceage_dist.aging.subject import Subject
from faceage_dist.faces.face import decompose
from faceage_dist.runtime.executor import InProcess
from faceage_dist.workflows.databases import open_database
from tests.portraits import SKIN, portrait

UNMOVED = make_settings({"shape_strength": 0})


@pytest.fixture(scope="module")
def task(generated_db):
    def make(drawn, source_age, target_age, gender="male", face=None, **known):
        subject = Subject(drawn.photo, face or drawn.face, source_age, gender, **known)
        return Task(subject, target_age, open_database(generated_db), UNMOVED, InProcess())

    return make


def inner(mask):
    return cv2.erode(mask.view(np.uint8), np.ones((7, 7))) > 0


@pytest.mark.parametrize("gender", ["male", ""])
def test_a_beard_becomes_skin_in_childhood_and_the_background_stays(task, gender):
    drawn = portrait(beard=True)
    pixels = shaved(task(drawn, 35, 8, gender)).subject.photo.pixels
    assert np.abs(np.median(pixels[inner(drawn.beard)], axis=0) / SKIN - 1).max() < 0.2
    assert np.abs(pixels.astype(int) - drawn.photo.pixels)[inner(~drawn.head & ~drawn.hair)].mean() < 0.3


@pytest.mark.parametrize(("source", "target", "gender"), [(35, 20, "male"), (35, 8, "female"), (12, 5, "male")])
def test_nobody_else_is_shaved(task, source, target, gender):
    drawn = portrait(beard=True)
    assert np.array_equal(shaved(task(drawn, source, target, gender)).subject.photo.pixels, drawn.photo.pixels)


def test_a_child_and_its_alternatives_are_beardless_but_for_what_is_kept(generated_db):
    drawn = portrait(beard=True)
    keep = np.zeros_like(drawn.beard)
    keep[:, : keep.shape[1] // 2] = True
    result = age(
        drawn.photo, 8, source_age=35, gender="male", points=drawn.points, keep_mask=keep, alternatives=1,
        db=generated_db, settings=UNMOVED,
    )  # fmt: skip
    for aged in (result.faces[0], result.alternatives[0][0]):
        assert np.median(aged.pixels[drawn.beard & keep]) < 60 < 120 < np.median(aged.pixels[drawn.beard & ~keep])


def test_full_lips_thin_more_and_fill_out_backward(task):
    drawn, full = portrait(), portrait().points
    full[55:60, 1] += 6
    thinning = [
        -faded_features(task(drawn, *ages, face=decompose(drawn.photo, points))).geometry[57, 1]
        for ages, points in (((25, 75), full), ((25, 75), drawn.points), ((10, 25), full), ((75, 25), full))
    ]
    assert thinning[0] > 1.3 * thinning[1] > thinning[2] == 0
    assert thinning[3] == pytest.approx(-thinning[0])


def test_a_bare_neck_gains_lines_and_a_collar_does_not(generated_db):
    drawn = portrait()
    pixels, neck, collar = drawn.photo.pixels.copy(), np.s_[365:395, 165:225], np.s_[402:, 140:250]
    pixels[collar] = (40, 60, 150)
    options = {"source_age": 20, "points": drawn.points, "db": generated_db, "settings": UNMOVED}
    young, old = age(pixels, [30, 60], **options).faces
    assert young.pixels[neck][..., 1].std() < 0.5 < 2 < old.pixels[neck][..., 1].std()
    assert np.abs(old.pixels.astype(int) - pixels)[collar].max() <= 1
