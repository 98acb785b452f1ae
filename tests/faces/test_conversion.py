import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceage_dist.errors import InputError
from faceage_dist.faces.conversion import UnknownMarkup, learn_conversion, point_error, to_face_points
from faceage_dist.faces.detection import find_face_points
from faceage_dist.faces.landmark_files import read_points
from faceage_dist.faces.markup import FACE_POINTS, MIRROR, REFERENCE
from faceage_dist.faces.photo import Photo, read_photo
from tests.generated_faces import draw_person

PHOTO = Photo(np.zeros((300, 300, 3), np.uint8), True, "me.jpg")
FACE = REFERENCE[:FACE_POINTS]


def along(points, count):
    places = np.linspace(0, len(points) - 1, count)
    return np.stack([np.interp(places, np.arange(len(points)), axis) for axis in points.T], axis=1)


def as_ibug(face):
    """iBUG's points, placed by their definition."""
    bridge = along(np.array([face[[29, 34]].mean(axis=0), face[67]]), 4)
    lids = [(27, 28, 29), (29, 30, 27), (34, 33, 32), (32, 35, 34)]
    return np.concatenate(
        [along(face[:15], 17), along(face[21:25], 5), along(face[18:14:-1], 5), bridge, face[[40, 46, 41, 47, 42]]]
        + [along(face[list(lid)], 4)[:3] for lid in lids]
        + [face[48:60], face[[48, 65, 64, 63, 54, 62, 61, 60]]]
    )


@given(st.floats(-np.pi, np.pi), st.floats(0.3, 2))
def test_the_two_68_point_markups_are_told_apart_at_any_tilt_and_size(angle, scale):
    face = (FACE - FACE.mean(axis=0)) @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]] * scale + 150
    assert np.array_equal(to_face_points(face, PHOTO, "me.pts"), face)
    assert point_error(to_face_points(as_ibug(face), PHOTO, "me.pts"), face) < 0.05


def test_points_on_and_past_the_border_work():
    face = FACE - [FACE[5, 0], FACE[22, 1]]
    assert np.array_equal(to_face_points(face, PHOTO, "me.pts"), face)


def changed(points, places, values):
    points = points.copy()
    points[places] = values
    return points


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (np.random.default_rng(0).permutation(FACE), "FG-NET's or iBUG's markup"),
        (np.roll(FACE, 1, axis=0), "FG-NET's or iBUG's markup"),
        (changed(FACE, slice(48, 60), FACE[59:47:-1]), "FG-NET's or iBUG's markup"),
        (changed(as_ibug(FACE), slice(17), as_ibug(FACE)[16::-1]), "FG-NET's or iBUG's markup"),
        (changed(FACE, 7, 0), "landmark 7 .*far out of place"),
        (changed(FACE, 31, FACE[31] * [10, 1]), "landmark 31 "),
        (changed(as_ibug(FACE), 8, 900), "landmark 8 "),
        (changed(FACE, [7, 20], 0), "several are far out of place"),
        ([[1, 2], [3], [4, 5]], "rows of two numbers"),
        (FACE[:, [0, 0]], "don't form a face"),
        (np.random.default_rng(0).uniform(0, 300, (189, 2)), "WebMorph's markup"),
        (FACE[MIRROR[:FACE_POINTS]], "left and right"),
        (FACE[:, ::-1], "x and y"),
        (FACE * [0.3, 1], "profile"),
        (FACE / 300, "in pixels"),
        (FACE * 4, r"outside me\.jpg \(300 x 300"),
        (np.ones((68, 2)), "all equal"),
        (changed(FACE, 3, np.nan), "NaN"),
    ],
)
def test_wrong_points_are_refused_by_name(points, cause):
    with pytest.raises(InputError, match=rf"^me\.pts: .*{cause}") as refusal:
        to_face_points(points, PHOTO, "me.pts")
    assert not isinstance(refusal.value, UnknownMarkup)


@pytest.mark.parametrize(("examples", "tolerance"), [(1, 0.02), (20, 0.01)])
def test_another_markup_is_learned_from_examples(examples, tolerance):
    faces = np.array([draw_person(person, 3 * person, size=128)[1] for person in range(25)])
    foreign = np.array([np.concatenate([as_ibug(face)[::-1], along(face[37:46], 11)]) for face in faces])
    with pytest.raises(UnknownMarkup, match=r"me\.pts: 79 points"):
        to_face_points(foreign[0], PHOTO, "me.pts")
    learned = {79: learn_conversion(foreign[5 : 5 + examples], faces[5 : 5 + examples])}
    converted = np.array([to_face_points(points, PHOTO, "me.pts", learned) for points in foreign[:5]])
    assert point_error(converted, faces[:5]).max() < tolerance
    with pytest.raises(InputError, match="the database's markup"):
        to_face_points(foreign[0, ::-1], PHOTO, "me.pts", learned)


@pytest.mark.real_photos
def test_all_of_fgnet_passes_through(real_data):
    large = Photo(np.broadcast_to(np.uint8(0), (900, 900, 3)), True, "large")
    paths = list((real_data / "fgnet/points").glob("*.pts"))
    assert len(paths) == 1002
    for path in paths:
        points = read_points(path)
        photo = read_photo(real_data / "fgnet/images/075A03.JPG") if path.stem == "075a03" else large
        assert np.array_equal(to_face_points(points, photo, path.name), points)


@pytest.mark.real_photos
@pytest.mark.parametrize("person", ["001", "037", "141"])
def test_webmorph_points_agree_with_detected_ones(real_data, person):
    photo = read_photo(real_data / f"london/{person}_03.jpg")
    converted = to_face_points(read_points(real_data / f"london/{person}_03.tem"), photo, person)
    assert point_error(converted, find_face_points(photo)) < 0.03


@pytest.mark.real_photos
def test_webmorph_lips_stay_where_they_were_placed(real_data):
    given = read_points(real_data / "london/001_03.tem")
    converted = to_face_points(given, read_photo(real_data / "london/001_03.jpg"), "001")
    assert np.allclose(converted[[48, 51, 54, 57]], given[[87, 90, 93, 106]])
