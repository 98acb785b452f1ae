import cv2
import numpy as np
import pytest

from faceage_dist.aging.greying import recolour_hair
from faceage_dist.faces.face import decompose
from faceage_dist.faces.hair import find_hair
from faceage_dist.faces.photo import Photo
from tests.portraits import BACKGROUND, portrait


def recoloured(drawn, source=25, target=75, strength=1, gender=""):
    pixels = drawn.photo.pixels
    return recolour_hair(pixels, drawn.face, find_hair(pixels, drawn.face), source, target, strength, gender)


def inner(mask):
    return cv2.erode(mask.view(np.uint8), np.ones((9, 9))) > 0


def test_hair_greys_steadily_and_skin_and_background_keep_their_colour():
    drawn = portrait()
    pictures = [recoloured(drawn, target=age) for age in (27, 45, 60, 80)]
    lightness = [picture[drawn.hair].mean() for picture in pictures]
    assert np.array_equal(pictures[0], drawn.photo.pixels)
    assert np.all(np.diff(lightness) > 3) and lightness[-1] > lightness[0] + 40
    assert np.ptp(pictures[-1][drawn.hair].mean(axis=0)) < 0.6 * np.ptp(pictures[0][drawn.hair].mean(axis=0))
    assert np.abs(pictures[-1].astype(int) - drawn.photo.pixels)[inner(~drawn.hair)].max() <= 3
    assert np.array_equal(pictures[-1], recoloured(drawn, target=80))


def test_flat_hair_gains_strands():
    drawn = portrait()
    detail = cv2.Laplacian(recoloured(drawn, target=55)[..., 1], cv2.CV_32F)
    assert detail[inner(drawn.hair)].std() > 3


@pytest.mark.parametrize("crown", [(20, 60, 190), (30, 140, 40), BACKGROUND], ids=["blue hat", "green hat", "bald"])
def test_what_is_not_hair_stays(crown):
    drawn = portrait(hair=crown)
    assert np.abs(recoloured(drawn).astype(int) - drawn.photo.pixels)[inner(drawn.hair)].mean() < 1


def test_a_background_as_dark_as_the_hair_stays():
    drawn = portrait(background=(60, 42, 30))
    change = np.abs(recoloured(drawn).astype(int) - drawn.photo.pixels)
    far = cv2.distanceTransform((~drawn.hair & ~drawn.head).view(np.uint8), cv2.DIST_L2, 3) > 30
    assert change[far].max() <= 3 < change[drawn.hair].mean()


def test_a_beard_greys():
    drawn = portrait(beard=True)
    assert recoloured(drawn)[drawn.beard].mean() > drawn.photo.pixels[drawn.beard].mean() + 25


@pytest.mark.parametrize(("age", "gender"), [(25, "female"), (8, "male")])
def test_a_dark_chin_of_a_woman_or_a_child_is_no_beard(age, gender):
    drawn = portrait(beard=True)
    picture = recoloured(drawn, source=age, gender=gender)
    assert np.array_equal(picture[drawn.beard], drawn.photo.pixels[drawn.beard])


def test_grey_hair_gets_a_colour_back():
    drawn = portrait(hair=(170, 170, 170), background=(30, 70, 40))
    red, green, blue = recoloured(drawn, 75, 25)[inner(drawn.hair)].mean(axis=0)
    assert 120 > red > green > blue


@pytest.mark.parametrize("ages", [(25, 75), (75, 25)])
def test_a_grey_photo_stays_grey(ages):
    drawn = portrait(hair=(110, 110, 110), background=(20, 20, 20), grey=True)
    picture = recoloured(drawn, *ages)
    assert not np.array_equal(picture, drawn.photo.pixels)
    assert not np.ptp(picture, axis=2).any()


def test_a_large_photo_greys_as_a_small_one_does():
    small, large = portrait(), portrait(zoom=6)
    assert recoloured(large)[large.hair].mean() == pytest.approx(recoloured(small)[small.hair].mean(), abs=8)


def test_a_crop_without_hair_is_left_alone():
    drawn = portrait()
    corner = (drawn.points.min(axis=0) + 15).astype(int)
    pixels = drawn.photo.pixels[corner[1] : corner[1] + 90, corner[0] : corner[0] + 110]
    face = decompose(Photo(pixels, False, "crop"), drawn.points - corner)
    assert np.array_equal(recolour_hair(pixels, face, find_hair(pixels, face), 25, 75, 1), pixels)
