import cv2
import numpy as np
import pytest
from skimage import data

from faceage_dist.faces.detection import find_face_points
from faceage_dist.faces.face import decompose
from faceage_dist.faces.landmark_files import read_points
from faceage_dist.faces.photo import Photo, is_grey, read_photo
from tests.generated_faces import draw_person

COLOUR = data.astronaut()[:256, 100:356]
GREY = np.dstack([cv2.cvtColor(COLOUR, cv2.COLOR_RGB2GRAY)] * 3)


@pytest.fixture(scope="module")
def points():
    return find_face_points(Photo(COLOUR, False, "me.jpg"))


def stamped(x, y):
    return cv2.rectangle(GREY.copy(), (x, y), (x + 24, y + 6), (255, 140, 0), cv2.FILLED)


@pytest.mark.parametrize(
    ("levels", "grey"),
    [
        pytest.param(stamped(220, 240), True, id="stamp in a corner"),
        pytest.param(stamped(112, 156), True, id="stamp on the chin"),
        pytest.param(GREY + np.array([4, 0, -3]), True, id="scanner tint"),
        pytest.param(GREY * [1.2, 1, 0.7], True, id="sepia"),
        pytest.param(COLOUR, False, id="colour"),
        pytest.param(COLOUR / 5, False, id="dim"),
        pytest.param(COLOUR * 0.3 + [150, 110, 90], False, id="faded"),
    ],
)
def test_a_face_is_grey_by_its_own_colours(points, levels, grey):
    pixels = levels.clip(0, 255).astype(np.uint8)
    assert not is_grey(pixels)
    assert decompose(Photo(pixels, False, "me.jpg"), points).grey == grey


def test_red_lips_on_even_skin_are_colour():
    pixels, points = draw_person(0, 35)
    assert not decompose(Photo(pixels, False, "me.jpg"), points).grey


@pytest.mark.real_photos
def test_tinted_prints_are_told_from_the_most_faded_colour_ones(real_data):
    for name, grey in {"004A40": True, "004A48": True, "020A20": False, "040A03a": False, "022A00": False}.items():
        photo = read_photo(real_data / f"fgnet/images/{name}.JPG")
        assert decompose(photo, read_points(real_data / f"fgnet/points/{name.lower()}.pts")).grey == grey
