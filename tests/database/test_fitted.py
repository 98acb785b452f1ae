import hashlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceage_dist import import_photos, open_database
from faceage_dist.database.averages import Group, averages
from faceage_dist.database.colouring import colour_texture
from faceage_dist.database.population import Population
from faceage_dist.faces.face import decompose
from faceage_dist.faces.markup import REFERENCE, TRIANGLES, face_mask, transform, with_head
from faceage_dist.faces.photo import Photo
from faceage_dist.faces.regions import BARE_SKIN, ellipses
from faceage_dist.faces.tone import apply_tone, log_colour
from faceage_dist.models.pca import fit_pca
from tests.generated_faces import draw_person, write_people


def face_of(person, age):
    pixels, points = draw_person(person, age)
    return decompose(Photo(pixels, False, ""), points)


def test_leaving_a_person_out_equals_never_having_them(tmp_path):
    results = []
    for name, people, left_out in (("with", 6, {"people/001"}), ("without", range(2, 7), set())):
        import_photos(write_people(tmp_path / name / "people", people, (10, 20)), tmp_path / name / "db")
        population = Population(open_database(tmp_path / name / "db"), frozenset(left_out))
        results.append(averages(population, Group(), [14])[0].traits)
    assert np.array_equal(results[0].tone, results[1].tone)
    assert np.array_equal(results[0].geometry, results[1].geometry)


def test_averages_follow_age_between_the_photos_and_keep_to_the_gender(generated_db):
    population = Population(open_database(generated_db))
    chins = [average.traits.geometry[7, 1] for average in averages(population, Group(), [4, 7, 10, 14, 20, 28, 35])]
    assert (np.diff(chins) > 0).all()
    men, women = (averages(population, Group(gender), [50])[0] for gender in ("male", "female"))
    assert men.people == women.people == 12
    beard = ellipses(0, 72, 10, 5)
    assert men.traits.tone[beard, 0].mean() < women.traits.tone[beard, 0].mean() - 0.08


def test_a_grey_texture_takes_the_mean_hue_and_keeps_its_own_light_and_dark():
    mean = face_of(3, 30).texture
    grey = cv2.cvtColor(face_of(4, 30).texture // 2, cv2.COLOR_RGB2GRAY)
    coloured = colour_texture(np.dstack([grey] * 3), mean)
    hsv, wanted = (cv2.cvtColor(texture, cv2.COLOR_RGB2HSV_FULL).astype(int) for texture in (coloured, mean))
    assert np.abs(hsv - wanted)[BARE_SKIN][:, :2].mean() < 2
    values = hsv[..., 2][face_mask()][np.argsort(grey[face_mask()])]
    assert (np.diff(values) >= 0).all()
    assert np.median(values) == pytest.approx(np.median(wanted[..., 2][face_mask()]), abs=8)


@given(st.floats(-180, 180), st.floats(0.2, 20), st.floats(-500, 500))
def test_the_head_points_move_with_the_face(degrees, scale, shift):
    moved = transform(cv2.getRotationMatrix2D((shift, 0), degrees, scale), REFERENCE)
    assert np.allclose(with_head(moved[:68]), moved, atol=1e-6)


def test_the_canvas_is_the_one_that_stored_databases_were_made_on():
    triangles = sorted(map(sorted, TRIANGLES.tolist()))
    assert hashlib.sha256(repr((REFERENCE.round(3).tolist(), triangles)).encode()).hexdigest()[:12] == "e11210a5056e"


def test_a_difference_of_tone_turns_one_picture_into_the_other():
    first, second = np.random.default_rng(0).integers(0, 256, (2, 40, 40, 3), np.uint8)
    assert np.array_equal(apply_tone(first, log_colour(second) - log_colour(first)), second)


@given(st.integers(2, 30), st.integers(1, 30), st.integers(0, 99))
def test_pca_agrees_with_the_singular_value_decomposition(count, width, seed):
    rows = np.random.default_rng(seed).normal(size=(count, width))
    model = fit_pca(rows, 99)
    expected = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False)[: min(count - 1, width)] ** 2 / count
    assert np.allclose(model.variances, expected)
    assert np.allclose(model.reconstruct(rows), rows)
