import re
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from skimage import data

from faceage_dist.errors import InputError
from faceage_dist.faces.conversion import point_error
from faceage_dist.faces.detection import find_face_points
from faceage_dist.faces.landmark_files import read_points
from faceage_dist.faces.markup import PUPILS, transform
from faceage_dist.faces.photo import Photo, read_photo

PORTRAIT = data.astronaut()


def find(pixels, face=None):
    return find_face_points(Photo(pixels, False, "me.jpg"), face)


@pytest.fixture(scope="module")
def points():
    return find(PORTRAIT)


def test_points_lie_on_the_features(points):
    pupils_nose_mouth_chin = [[203, 100], [246.5, 103], [223, 128], [202, 139], [245, 141], [221, 177]]
    assert np.abs(points[[*PUPILS, 67, 48, 54, 7]] - pupils_nose_mouth_chin).max() < 3


@pytest.mark.parametrize(
    ("scale", "tilt", "centre", "size"),
    [
        pytest.param(0.5, 0, (110, 60), (256, 256), id="small"),
        pytest.param(8, 0, (900, 800), (2000, 2000), id="large"),
        pytest.param(1, 25, (2300, 400), (3000, 2000), id="small, tilted and off-centre"),
        pytest.param(2.1, 0, (100, 90), (200, 200), id="tight crop"),
        pytest.param(1.5, 0, (50, 150), (400, 400), id="past the border"),
        pytest.param(1, 90, (200, 200), (400, 400), id="on its side"),
        pytest.param(1, 180, (200, 200), (400, 400), id="upside down"),
    ],
)
def test_the_points_follow_the_face(points, scale, tilt, centre, size):
    move = cv2.getRotationMatrix2D(points.mean(axis=0), tilt, scale)
    move[:, 2] += centre - points.mean(axis=0)
    moved = cv2.warpAffine(PORTRAIT, move, size, borderValue=(90, 120, 100))
    assert point_error(find(moved), transform(move, points)) < 0.04


def test_grey_gives_the_same_points(points):
    assert point_error(find(np.dstack([cv2.cvtColor(PORTRAIT, cv2.COLOR_RGB2GRAY)] * 3)), points) < 0.03


def beside(scale):
    move = np.array([[scale, 0, 512], [0, scale, 100]], float)
    pixels = cv2.warpAffine(PORTRAIT, move, (1024, 512))
    pixels[:, :512] = PORTRAIT
    return pixels, move


@pytest.mark.parametrize("scale", [1, 0.6])
def test_two_faces_are_listed_and_either_can_be_chosen(points, scale):
    pixels, move = beside(scale)
    with pytest.raises(InputError, match=r"^me\.jpg: 2 faces found; choose with --face") as refusal:
        find(pixels)
    listed = np.array(re.findall(r"x=(\d+), y=(\d+)", str(refusal.value)), float)
    for number, expected in enumerate([points, transform(move, points)], 1):
        assert point_error(find(pixels, number), expected) < 0.04
        assert np.abs(listed[number - 1] - expected.mean(axis=0)).max() < 10


def test_a_face_far_in_the_background_is_not_a_second_face(points):
    assert point_error(find(cv2.resize(beside(0.3)[0], None, fx=2, fy=2)), 2 * points + 0.5) < 0.04


@pytest.mark.parametrize("background", [data.coffee(), data.chelsea()], ids=["cup", "cat"])
def test_something_large_and_nearly_a_face_does_not_win(points, background):
    pixels = cv2.resize(background, (1600, 1200))
    pixels[900:1130, 100:330] = PORTRAIT[:230, 110:340]
    assert point_error(find(pixels), points + np.array([-10, 900])) < 0.04


@pytest.mark.parametrize("number", [0, 2])
def test_a_face_number_out_of_range(number):
    with pytest.raises(InputError, match=f"there is no face {number}.*1: at"):
        find(PORTRAIT, number)


@pytest.mark.parametrize(
    "pixels", [data.coffee(), data.chelsea(), np.zeros((1, 1, 3), np.uint8), np.zeros((2, 900, 3), np.uint8)]
)
def test_no_face(pixels):
    with pytest.raises(InputError, match=r"^me\.jpg: no face found"):
        find(pixels)


@pytest.mark.parametrize("view", [np.s_[:], np.s_[:, ::-1], np.s_[60:260, 130:330]])
def test_a_profile(view):
    with pytest.raises(InputError, match=r"^me\.jpg: the face is in profile"):
        find(np.dstack([data.camera()[view]] * 3))


def test_threads_give_the_same_points():
    crops = [PORTRAIT[shift : 230 + shift, 110:340] for shift in range(12)]
    with ThreadPoolExecutor(4) as threads:
        assert np.array_equal(list(threads.map(find, crops)), [find(crop) for crop in crops])


@pytest.mark.real_photos
def test_error_on_fgnet(real_data):
    paths = sorted((real_data / "fgnet/images").iterdir())[::10]
    found = np.array([find_face_points(read_photo(path)) for path in paths])
    truth = np.array([read_points(real_data / f"fgnet/points/{path.stem.lower()}.pts") for path in paths])
    assert point_error(found, truth).mean() < 0.04
