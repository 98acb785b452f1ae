import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.linear_model import LinearRegression

from faceage_dist.faces.face import decompose
from faceage_dist.faces.markup import face_mask, similarity, transform
from faceage_dist.faces.photo import Photo
from faceage_dist.models.age_function import COMPONENTS, fit_age_function, fit_personal_age_function
from faceage_dist.models.appearance import (
    CHANNELS,
    FROM_RGB,
    AppearanceModel,
    add_to_texture,
    appearance_features,
    fit_appearance_model,
)
from faceage_dist.models.features import stacked
from faceage_dist.models.procrustes import align, procrustes_mean
from tests.generated_faces import draw_person

ages = st.floats(0, 120)
seeds = st.integers(0, 1000)


@pytest.fixture(scope="module")
def faces():
    drawn = (draw_person(person, 3 * person + 2) for person in range(20))
    return [decompose(Photo(pixels, False, "drawn"), points) for pixels, points in drawn]


def features_of(faces, grey=False):
    return stacked(appearance_features(face.geometry, face.texture, grey) for face in faces)


def sample(seed):
    """Parameters and ages of 60 photos, and one more face."""
    random = np.random.default_rng(seed)
    parameters = random.normal(size=(61, 30))
    return parameters[1:], 35 + 8 * parameters[1:, 0] + random.normal(size=60), parameters[0]


@given(turn=st.floats(-3, 3), scale=st.floats(0.01, 100), shift=st.floats(-1000, 1000))
def test_alignment_removes_turn_scale_and_shift(faces, turn, scale, shift):
    shapes = features_of(faces[:5])["shape"].astype(float)
    mean = procrustes_mean(shapes)
    moved = scale * shapes @ np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]) + shift
    assert align(moved, mean) == pytest.approx(align(shapes, mean), abs=1e-9)


def test_the_procrustes_mean_is_where_the_usual_iteration_ends():
    shapes = np.random.default_rng(0).normal(size=(9, 7, 2)) * 0.3 + np.random.default_rng(1).normal(size=(7, 2))
    mean = procrustes_mean(shapes)
    fitted = np.mean([transform(similarity(shape, mean), shape) for shape in shapes], axis=0)
    assert fitted / np.linalg.norm(fitted) == pytest.approx(mean)


def test_the_channels_are_i1_i2_and_i3():
    assert list(FROM_RGB @ [200, 120, 70]) == pytest.approx([130, 65, -7.5])


def test_each_channel_loses_its_own_scale_and_offset(faces):
    face = faces[0]
    paler = np.rint(face.texture * 0.7 + [40, 20, 10]).astype(np.uint8)
    plain, other = (appearance_features(face.geometry, texture, False) for texture in (face.texture, paler))
    for name in CHANNELS:
        assert np.abs(plain[name] - other[name]).mean() < 0.1


def test_a_training_face_comes_back_from_its_parameters(faces):
    features = features_of(faces)
    model = AppearanceModel.from_arrays(fit_appearance_model(features).arrays())
    rebuilt = model.instance(model.project(features)[3])
    assert rebuilt["shape"] == pytest.approx(align(features["shape"][3], model.mean_shape), abs=1e-3)
    for name in CHANNELS:
        assert np.abs(rebuilt[name] - features[name][3]).mean() < 0.02


def test_shape_holds_half_of_the_combined_variance(faces):
    model = fit_appearance_model(features_of(faces))
    texture = sum(model.parts[name].variances.sum() for name in CHANNELS)
    assert model.combined.total_variance == pytest.approx(2 * texture, rel=1e-3)


def test_grey_photos_alone_give_a_model_without_colour(faces):
    features = features_of(faces, grey=True)
    model = fit_appearance_model(features)
    assert np.isfinite(model.project(features)).all()
    assert not len(model.parts["i2"].components) and not len(model.parts["i3"].components)


def test_a_change_of_channels_gives_the_other_face_and_keeps_grey_grey(faces):
    first, second = (appearance_features(face.geometry, face.texture, False) for face in (faces[0], faces[19]))
    change = {name: second[name] - first[name] for name in CHANNELS}
    reached = appearance_features(faces[0].geometry, add_to_texture(faces[0].texture, change), False)
    assert np.std(reached["i1"] - second["i1"]) < 0.35 * np.std(change["i1"])
    grey = faces[0].texture[..., [1, 1, 1]]
    changed = add_to_texture(grey, change)
    assert np.ptp(changed, axis=2).max() <= 1 and (changed != grey)[face_mask()].mean() > 0.5


def test_the_age_function_is_least_squares_on_the_first_components():
    parameters, known, own = sample(0)
    oracle = LinearRegression().fit(parameters[:, :COMPONENTS], known)
    assert fit_age_function(parameters, known).age(own) == pytest.approx(oracle.predict([own[:COMPONENTS]])[0])


def test_the_personal_function_is_the_best_that_passes_through_the_subject():
    parameters, known, own = sample(1)
    design, through = np.c_[np.ones(60), parameters[:, :COMPONENTS]], np.r_[1, own[:COMPONENTS]]
    oracle = minimize(
        lambda line: np.mean((design @ line - known) ** 2),
        np.zeros(COMPONENTS + 1),
        constraints={"type": "eq", "fun": lambda line: through @ line - 60},
        tol=1e-10,
    )
    assert fit_personal_age_function(parameters, known, own, 60).age(parameters) == pytest.approx(
        design @ oracle.x, abs=0.01
    )


@given(seeds, ages, ages)
def test_synthesis_reaches_the_exact_age_and_changes_nothing_at_the_true_one(seed, age, target):
    parameters, known, own = sample(seed)
    function = fit_personal_age_function(parameters, known, own, age)
    assert function.age(function.at_age(own, target)) == pytest.approx(target, abs=1e-8)
    assert function.at_age(own, age) == pytest.approx(own, abs=1e-8)


@given(seeds, ages, ages)
def test_no_other_face_of_the_target_age_is_nearer(seed, age, target):
    parameters, known, own = sample(seed)
    function = fit_personal_age_function(parameters, known, own, age)
    aged = function.at_age(own, target)
    others = aged + np.random.default_rng(seed).normal(size=(200, len(own))) * 0.01
    others[:, 0] += (target - function.age(others)) / function.slopes[0]
    assert function.age(others) == pytest.approx(target, abs=1e-8)
    assert np.linalg.norm(others - own, axis=1).min() > np.linalg.norm(aged - own)
