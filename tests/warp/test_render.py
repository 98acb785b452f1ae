import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from faceage_dist.faces.landmark_files import read_points
from faceage_dist.faces.markup import FACE_POINTS, REFERENCE, similarity, transform, with_head
from faceage_dist.warp.render import backward_offsets, chequerboard, warp_picture
from tests.warp.scenes import PLAIN, any_nurbf, error_from_formula, grown, mottled, placed

SHAPE = (500, 420)
TO_PHOTO = placed(SHAPE, 2, turn=0.2)


def landing_and_least_area(source, target, nurbf, to_photo=TO_PHOTO, shape=SHAPE):
    """Each landmark's miss in photo pixels, and the least area that a pixel is read from: a fold is negative."""
    (rows, columns), offsets = backward_offsets(shape, source, target, to_photo, nurbf)
    at = transform(to_photo, target)
    read = [map_coordinates(offsets[..., k], (at - [columns.start, rows.start]).T[::-1], order=1) for k in (0, 1)]
    across, down = np.diff(offsets, axis=1)[:-1], np.diff(offsets, axis=0)[:, :-1]
    area = (1 + across[..., 0]) * (1 + down[..., 1]) - across[..., 1] * down[..., 0]
    return np.hypot(*(at + np.transpose(read) - transform(to_photo, source)).T), area.min()


@settings(max_examples=15)
@given(st.integers(0, 999), st.floats(-1, 1))
def test_landmarks_land_and_nothing_folds(seed, amount):
    misses, least_area = landing_and_least_area(REFERENCE, grown(seed, amount), any_nurbf(seed))
    assert misses.max() < 0.5
    assert least_area > 0.1


def test_landmarks_land_in_a_large_photo_too():
    shape = (2700, 2100)
    assert landing_and_least_area(REFERENCE, grown(2), any_nurbf(2), placed(shape, 11), shape)[0].max() < 0.5


def test_a_mark_in_the_picture_goes_where_its_landmark_goes():
    target, (y, x) = grown(0), np.indices(SHAPE)
    for index in (7, 31, 48, 76):
        start, end = transform(TO_PHOTO, np.array([REFERENCE[index], target[index]]))
        mark = (255 * np.exp(-((x - start[0]) ** 2 + (y - start[1]) ** 2) / 6)).astype(np.uint8)
        moments = cv2.moments(warp_picture(mark, REFERENCE, target, TO_PHOTO, PLAIN))
        assert np.hypot(*(np.array([moments["m10"], moments["m01"]]) / moments["m00"] - end)) < 0.5


@pytest.mark.parametrize("lips", ["swap", "meet", "part"])
def test_lips_that_cross_or_coincide_neither_fold_nor_disturb_the_rest(lips):
    source, target, inner = REFERENCE.copy(), grown(0, 0.5), [60, 61, 62, 63, 64, 65]
    if lips == "swap":
        target[inner] = target[inner[::-1]]
    else:
        closed = target if lips == "meet" else source
        closed[inner] = (closed[inner] + closed[inner[::-1]]) / 2
    misses, least_area = landing_and_least_area(source, target, any_nurbf(0))
    assert least_area > 0
    assert np.delete(misses, range(48, 67)).max() < 0.5


def test_scrambled_landmarks_do_not_fold():
    target, shape = np.random.default_rng(0).normal(REFERENCE, 10), (220, 180)
    assert landing_and_least_area(REFERENCE, target, any_nurbf(0), placed(shape, 1), shape)[1] > 0


@pytest.mark.parametrize(("shape", "scale"), [((100, 90), 0.45), (SHAPE, 2.3), ((1600, 1200), 9)])
def test_the_render_is_within_a_quarter_pixel_of_the_formula(shape, scale):
    assert error_from_formula(shape, REFERENCE, grown(1), placed(shape, scale, turn=-0.3), any_nurbf(1)) < 0.25


def test_no_move_returns_the_input():
    board = chequerboard(SHAPE)
    assert np.array_equal(warp_picture(board, REFERENCE, REFERENCE.copy(), TO_PHOTO, PLAIN), board)


def test_the_warp_fades_without_a_seam_and_leaves_far_pixels_alone():
    shape = (900, 800)
    noise, to_photo = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8), placed(shape, 1.5, 0.7)
    warped = warp_picture(noise, REFERENCE, grown(0), to_photo, any_nurbf(0))
    y, x = np.indices(shape)
    from_middle = np.hypot(x - 400, y - 450) / 1.5
    assert np.array_equal(warped[from_middle > 230], noise[from_middle > 230])
    assert (warped != noise)[from_middle < 80].mean() > 0.9
    offsets = np.pad(backward_offsets(shape, REFERENCE, grown(0, 1), to_photo, PLAIN)[1], [(2, 2), (2, 2), (0, 0)])
    assert max(np.abs(np.diff(offsets, 2, axis)).max() for axis in (0, 1)) < 0.15


def test_fine_detail_is_kept():
    stripes = np.tile(128 + 100 * np.sin(np.arange(SHAPE[1]) * np.pi / 2 + 1), (SHAPE[0], 1)).astype(np.uint8)
    warped = warp_picture(stripes, REFERENCE, REFERENCE + np.array([0.25, 0]), placed(SHAPE, 2), PLAIN)
    assert warped[200:300, 160:260].std() > 0.95 * stripes.std()


def test_a_head_that_runs_past_the_edge_gets_no_black_and_no_streaks():
    shape = (240, 200)
    picture, smaller = (60 + mottled(0, shape) / 2).astype(np.uint8), 0.8 * REFERENCE + 0.2 * REFERENCE.mean(axis=0)
    warped = warp_picture(picture, REFERENCE, smaller, placed(shape, 2), PLAIN).astype(int)
    assert warped.min() > 50
    for rim in (warped[:12], warped[-12:], warped.T[:12], warped.T[-12:]):
        assert np.abs(rim[0] - rim[-1]).mean() > 3


def test_what_lies_well_inside_the_edge_is_not_mirrored():
    picture = np.zeros(SHAPE, np.uint8)
    picture[-18:-14] = 255
    warped = warp_picture(picture, REFERENCE, REFERENCE - [0, 10], placed(SHAPE, 3), PLAIN)
    assert np.flatnonzero(warped[:, 210] > 128).tolist() == list(range(SHAPE[0] - 48, SHAPE[0] - 44))


@pytest.mark.real_photos
def test_real_faces_grow_and_shrink_without_folds(real_data):
    files = sorted((real_data / "fgnet" / "points").glob("*.pts"))
    ages = np.array([int(file.stem[4:6]) for file in files])
    faces = [read_points(file) for file in files]
    shapes = np.array([transform(similarity(face, REFERENCE[:FACE_POINTS]), with_head(face)) for face in faces])
    growth = shapes[ages >= 25].mean(axis=0) - shapes[ages <= 2].mean(axis=0)
    for row in range(0, len(files), 40):
        target = shapes[row] + (growth if ages[row] < 14 else -growth)
        misses, least_area = landing_and_least_area(
            shapes[row], target, any_nurbf(row), placed((700, 600), 2.5), (700, 600)
        )
        assert misses.max() < 0.5 and least_area > 0, files[row].name
