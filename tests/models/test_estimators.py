import numpy as np
import pytest
from sklearn.linear_model import Ridge

from faceage_dist.faces.face import decompose
from faceage_dist.faces.markup import BETWEEN_PUPILS, MIRROR
from faceage_dist.faces.photo import Photo
from faceage_dist.models.banded import fit_banded, predict_banded
from faceage_dist.models.features import face_features
from faceage_dist.models.intervals import calibrate, with_intervals
from faceage_dist.models.pca import fit_pca
from faceage_dist.models.ridge import left_out_predictions
from tests.generated_faces import draw_person


@pytest.fixture(scope="module")
def face():
    pixels, points = draw_person(5, 40)
    noisy = np.clip(pixels + np.random.default_rng(0).normal(0, 8, pixels.shape), 0, 255).astype(np.uint8)
    return decompose(Photo(noisy, False, "drawn"), points)


def test_a_mirrored_face_has_the_same_features(face):
    geometry = (face.geometry[MIRROR] - BETWEEN_PUPILS) * [-1, 1] + BETWEEN_PUPILS
    mirrored = face_features(geometry, np.ascontiguousarray(face.texture[:, ::-1]), False)
    for name, values in face_features(face.geometry, face.texture, False).items():
        assert np.abs(mirrored[name] - values).max() < 0.05 * values.std(), name


def test_a_blank_texture_has_finite_features_and_a_grey_one_no_colour(face):
    features = face_features(face.geometry, np.zeros_like(face.texture), True)
    assert np.isnan(features.pop("colour")).all()
    assert all(np.isfinite(values).all() for values in features.values())


@pytest.mark.parametrize("width", [5, 60])
def test_the_closed_form_equals_refitting_without_each_person(width):
    random = np.random.default_rng(width)
    rows, targets, people = random.normal(size=(40, width)), random.normal(size=(40, 2)), random.integers(0, 15, 40)
    penalties = [0.1, 10]
    closed = left_out_predictions(fit_pca(rows, 100).project(rows), targets, people, penalties)
    for penalty, predicted in zip(penalties, closed, strict=True):
        for own in people == np.unique(people)[:, None]:
            assert predicted[own] == pytest.approx(Ridge(penalty).fit(rows[~own], targets[~own]).predict(rows[own]))


def test_intervals_hold_nine_in_ten_of_the_young_and_of_the_old():
    random = np.random.default_rng(0)
    estimates = random.uniform(2, 80, 20_000)
    ages = estimates * random.lognormal(0, 0.2, len(estimates))
    _, low, high = with_intervals(estimates[4000:], calibrate(estimates[:4000], ages[:4000])).T
    covered = (low <= ages[4000:]) & (ages[4000:] <= high)
    for band in (estimates[4000:] < 20, estimates[4000:] > 60):
        assert covered[band].mean() == pytest.approx(0.9, abs=0.03)


def test_features_that_only_tell_people_apart_give_wide_intervals():
    """Each person has one age, so an inner split by photo would look exact."""
    random = np.random.default_rng(0)
    people = np.arange(100).repeat(4)
    rows = random.normal(size=(100, 150))[people] + 0.05 * random.normal(size=(400, 150))
    ages = random.uniform(0, 80, 100)[people]
    arrays = fit_banded({"marks": rows[:240]}, ages[:240], people[:240])
    _, low, high = with_intervals(predict_banded(arrays, {"marks": rows[240:]}), arrays).T
    assert ((low <= ages[240:]) & (ages[240:] <= high)).mean() > 0.7


def test_that_only_children_are_grey_does_not_make_a_grey_adult_a_child():
    random = np.random.default_rng(0)
    ages = random.uniform(0, 60, 300)
    shape = ages[:, None] + random.normal(0, 10, (300, 5))
    colour = np.where(ages[:, None] < 12, np.nan, random.normal(5, 1, (300, 5)))
    arrays = fit_banded({"shape": shape, "colour": colour}, ages, np.arange(300))
    assert predict_banded(arrays, {"shape": np.full(5, 40.0), "colour": np.full(5, np.nan)}) == pytest.approx(40, abs=4)
