"""What aging must keep of a real photo."""

import cv2
import numpy as np
import pytest
from skimage.data import astronaut

from faceage_dist import OtherPhoto, age, make_settings
from faceage_dist.faces.detection import find_face_points
from faceage_dist.faces.face import decompose
from faceage_dist.faces.photo import Photo
from faceage_dist.faces.regions import BARE_SKIN
from tests.generated_faces import draw_person

FAST = make_settings({"preset": "fast"})


@pytest.fixture(scope="module")
def portrait():
    pixels = np.ascontiguousarray(astronaut()[:300, 80:380])
    return pixels, find_face_points(Photo(pixels, False, "portrait"))


@pytest.fixture(scope="module")
def aged(generated_db):
    def run(pixels, points, source_age=20, to=60, settings=FAST, **options):
        return age(
            pixels, to, source_age=source_age, points=points, db=generated_db, settings=settings, **options
        ).faces[0]

    return run


def texture(pixels, points):
    return decompose(Photo(pixels, False, ""), points).texture.astype(float)


def test_a_small_tilted_face_in_a_large_photo_is_aged_in_place(portrait, aged):
    placing = cv2.getRotationMatrix2D((150, 150), 25, 1) + np.array([[0, 0, 1100], [0, 0, 150]])
    background = cv2.resize(np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8), (1600, 1200))
    photo = cv2.warpAffine(portrait[0], placing, (1600, 1200), background, borderMode=cv2.BORDER_TRANSPARENT)
    result = aged(photo, None)
    assert result.pixels.shape == photo.shape
    changed = np.argwhere((result.pixels != photo).any(axis=2))[:, ::-1]
    nose = placing @ [*portrait[1][67], 1]
    assert len(changed) > 5000
    assert np.linalg.norm(changed - nose, axis=1).max() < 220
    assert np.linalg.norm(result.landmarks[67] - nose) < 8


def test_a_quarter_and_four_times_the_size_age_alike(aged):
    changes = []
    for size in (128, 512, 2048):
        pixels, points = draw_person(101, 20, 2048)
        pixels, points = (
            cv2.resize(pixels, (size, size), interpolation=cv2.INTER_AREA),
            (points + 0.5) * size / 2048 - 0.5,
        )
        result = aged(pixels, points)
        change = cv2.GaussianBlur(result.texture - texture(pixels, points), (0, 0), 2)
        changes.append(((result.landmarks - points) / size, change))
    for moves, change in changes[::2]:
        assert np.linalg.norm(moves - changes[1][0]) < 0.15 * np.linalg.norm(moves)
        assert np.corrcoef(change.ravel(), changes[1][1].ravel())[0, 1] > 0.95


def test_blue_eyes_glasses_and_skin_tone_are_kept(portrait, aged):
    pixels, points = cv2.resize(portrait[0], None, fx=3, fy=3), portrait[1] * 3 + 1
    for pupil in np.rint(points[[31, 36]]).astype(int).tolist():
        cv2.circle(pixels, pupil, 8, (60, 120, 220), -1)
        cv2.circle(pixels, pupil, 45, (20, 20, 20), 5)
    result, before = aged(pixels, points), texture(pixels, points)
    for x, y in np.rint(result.landmarks[[31, 36]]).astype(int):
        assert np.abs(result.pixels[y, x] - np.array([60, 120, 220])).max() < 15
    frames = before.max(axis=2) < 25
    frames[:110] = frames[125:] = frames[:, :40] = frames[:, 120:] = False
    assert frames.sum() > 20
    assert np.median(result.texture[frames]) < 45
    assert np.abs(np.median(result.texture[BARE_SKIN], axis=0) / np.median(before[BARE_SKIN], axis=0) - 1).max() < 0.1


def test_a_grey_photo_stays_grey(portrait, aged):
    pixels = aged(cv2.cvtColor(portrait[0], cv2.COLOR_RGB2GRAY), portrait[1]).pixels
    assert np.ptp(pixels, axis=2).max() <= 1


def test_a_sepia_print_keeps_its_tint_in_skin_and_hair(portrait, aged):
    sepia = np.rint(cv2.cvtColor(portrait[0], cv2.COLOR_RGB2GRAY)[..., None] * [1, 0.87, 0.7]).astype(np.uint8)
    red, _, blue = cv2.split(aged(sepia, portrait[1], to=65).pixels.astype(float))
    assert np.percentile((red / (blue + 1))[red > 80], 0.5) > 1.28


def test_landmarks_past_the_border_work(portrait, aged):
    bottom = int(portrait[1][7, 1]) - 6
    pixels = portrait[0][:bottom]
    result = aged(pixels, portrait[1])
    assert result.pixels.shape == pixels.shape
    assert 1 < np.abs(result.pixels.astype(int) - pixels).mean() < 30


def test_the_strengths_are_separate(portrait, aged):
    still = aged(*portrait, settings=make_settings({"preset": "fast", "shape_strength": 0}))
    assert np.allclose(still.landmarks, portrait[1], atol=0.01)
    assert not np.array_equal(still.pixels, portrait[0])
    neither = aged(*portrait, settings=make_settings({"preset": "fast", "shape_strength": 0, "texture_strength": 0}))
    assert np.array_equal(neither.pixels, portrait[0])


def test_a_keep_mask_protects_its_pixels(portrait, aged):
    mask = np.zeros(portrait[0].shape[:2], np.uint8)
    mask[:, :145] = 255
    result = aged(*portrait, keep_mask=mask, settings=make_settings({"preset": "fast", "shape_strength": 0}))
    assert np.array_equal(result.pixels[:, :145], portrait[0][:, :145])
    assert not np.array_equal(result.pixels[:, 145:], portrait[0][:, 145:])


def test_further_photos_count_for_more_than_relatives_which_count_for_something(aged):
    pixels, points = draw_person(140, 45)
    other, truth = OtherPhoto(pixels, 45, points=points), decompose(Photo(pixels, False, ""), points).geometry
    alone, related, joint = (
        np.linalg.norm(aged(*draw_person(101, 10), 10, 45, **options).geometry[:68] - truth[:68])
        for options in ({}, {"relatives": [other]}, {"also": [other]})
    )
    assert joint < related < alone
