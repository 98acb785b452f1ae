import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faceage_dist.errors import InputError
from faceage_dist.faces.landmark_files import format_pts, parse_points

POINTS = [[10.5, 20], [30, -2.25], [0, 7]]
PTS = "version: 1\nn_points: 3\n{\n11.5 21\n31 -1.25\n1 8\n}\n"
TEM = "3\n10.5\t20\n30\t-2.25\n0\t7\n1\n0\n2\n0 1\n"
GROUP = {"labels": [], "landmarks": {"connectivity": [], "points": [[y, x] for x, y in POINTS]}}
LJSON = json.dumps({"version": 3, "groups": {"face": GROUP}})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.pts", PTS),
        ("A.PTS", "\ufeff" + PTS.replace("\n", " \r\n\r\n").replace(" ", "  ")),
        ("tabs.pts", PTS.replace(" ", "\t").replace("\n", "\r").strip()),
        ("decimal commas.pts", PTS.replace(".", ",")),
        ("commas.pts", PTS.replace("5 21", "5,21").replace("31 ", "31, ")),
        ("spaced commas.pts", PTS.replace("5 21", "5 , 21").replace("31 ", "31 ,")),
        ("semicolons.pts", PTS.replace("5 21", "5;21").replace("31 ", "31 ; ").replace(".", ",")),
        ("sized.pts", "// by hand\n" + PTS.replace("{", "image_size_x: 384\nimage_size_y: 286\n{")),
        ("exponents.pts", PTS.replace("11.5", "1.15e+01")),
        ("a.tem", TEM),
        ("bare.tem", "3\r\n10.5 20\r\n30 -2.25\r\n0 7"),
        ("3.ljson", LJSON),
        ("2.ljson", json.dumps({"version": 2, **GROUP}, indent=4)),
    ],
)
def test_every_spelling_gives_the_same_points(name, text):
    assert parse_points(text.encode(), name).tolist() == POINTS


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.pts", PTS.replace("31", "NaN"), "landmark 1 .*NaN"),
        ("a.pts", PTS.replace("31", "inf"), "landmark 1 .*infinite"),
        ("a.pts", format_pts(np.zeros((68, 2))), "all equal"),
        ("a.pts", PTS.replace("points: 3", "points: 4"), "announces 4 points but holds 3"),
        ("a.pts", PTS.replace("}", "5 5\n}"), "announces 3 points but holds 4"),
        ("a.pts", PTS[:-3], "cut short"),
        ("a.pts", PTS.replace("31 ", "31 5 "), "line 5"),
        ("a.pts", PTS.replace("points: 3", "points: 999999999"), "limit of 2,000"),
        ("a.pts", "", "n_points"),
        pytest.param("a.pts", " " * (2 << 20), "limit of 1 MiB", id="large"),
        ("a.tem", TEM.replace("3\n", "4\n", 1), "line 5"),
        ("a.tem", PTS, "not a .tem"),
        ("a.ljson", LJSON.replace("30", "null"), "landmark 1 .*missing"),
        ("a.ljson", LJSON[:-9], "not valid JSON"),
        pytest.param("a.ljson", "[" * 100_000, "JSON", id="deep"),
        ("a.ljson", json.dumps({"groups": {"face": GROUP, "box": GROUP}}), "face, box"),
        ("a.txt", PTS, ".pts, .tem, .ljson"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(name, text, cause):
    with pytest.raises(InputError, match=f"^{name}: .*{cause}"):
        parse_points(text.encode(), name)


@given(st.lists(st.tuples(st.integers(-(10**6), 10**7), st.integers(-(10**6), 10**7)), min_size=3, unique=True))
def test_written_points_read_back(thousandths):
    points = np.array(thousandths) / 1000
    assert np.allclose(parse_points(format_pts(points).encode(), "a.pts"), points, rtol=0, atol=1e-6)


def assert_points_or_message(content, name):
    try:
        points = parse_points(content, name)
    except InputError as error:
        assert str(error).startswith(f"{name}: ")
    else:
        assert points.shape[1] == 2
        assert np.isfinite(points).all()


@settings(max_examples=300)
@given(
    st.sampled_from([("a.pts", PTS), ("a.tem", TEM), ("a.ljson", LJSON)]),
    st.integers(0, len(LJSON)),
    st.integers(0, 8),
    st.binary(max_size=4) | st.text('0123456789²e-.,:"[]{} \n', max_size=6).map(str.encode),
)
def test_edited_files_give_points_or_a_message(sample, place, removed, inserted):
    name, content = sample[0], sample[1].encode()
    place %= len(content)
    assert_points_or_message(content[:place] + inserted + content[place + removed :], name)


KEYS = st.sampled_from(["groups", "landmarks", "points"])
SCALARS = st.none() | st.floats() | st.integers() | st.text(max_size=2)


@settings(max_examples=100)
@given(st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=10))
def test_any_json_gives_points_or_a_message(value):
    for document in (value, {"groups": value}, {"landmarks": {"points": value}}):
        assert_points_or_message(json.dumps(document).encode(), "a.ljson")
