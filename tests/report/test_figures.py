from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceage_dist.faces.markup import REFERENCE
from faceage_dist.report.animation import Keyframe, morph
from faceage_dist.report.charts import Series, chart


def test_a_morph_moves_a_feature_where_a_fade_would_double_it():
    def keyframe(age, shift):
        pixels, landmarks = np.zeros((208, 200, 3), np.uint8), REFERENCE + np.array([shift, 0])
        cv2.circle(pixels, np.rint(landmarks[31]).astype(int), 3, (255, 255, 255), -1)
        return Keyframe(age, pixels, landmarks)

    first, last = keyframe(10, 0), keyframe(40, 12)
    ages, frames = zip(*morph([first, last]), strict=True)
    assert np.array_equal(frames[0], first.pixels) and np.array_equal(frames[-1], last.pixels)
    assert (ages[0], ages[-1]) == (10, 40) and np.diff(ages).min() > -1e-9
    assert all(frame.max() > 240 for frame in frames)
    places = [np.average(np.arange(200), weights=frame.sum(axis=(0, 2))) for frame in frames]
    assert -0.05 < np.diff(places).min() < np.diff(places).max() < 0.3


@given(st.lists(st.floats(-1000, 1000).map(lambda value: round(value, 3)), min_size=1, max_size=8))
def test_points_are_drawn_where_the_axis_says(values):
    figure = ElementTree.fromstring(chart("t", "x", "y", [Series("s", range(len(values)), values)]))
    ticks = [(float(text.get("y")), float(text.text)) for text in figure.iterfind(".//text[@class='end']")]
    heights = [float(point.split(",")[1]) for point in figure.find(".//polyline").get("points").split()]
    read = np.interp(heights[: len(values)], *zip(*sorted(ticks), strict=True))
    assert 2 <= len(ticks) <= 9
    assert read == pytest.approx(values, abs=(ticks[-1][1] - ticks[0][1]) / 500)


def test_names_in_a_chart_stay_text():
    name = '</title><script>"&'
    figure = ElementTree.fromstring(
        chart(name, name, name, [Series(name, [1], [1], 0, [name]), Series(name, [2], [2])])
    )
    assert figure.find(".//script") is None
    assert [title.text for title in figure.iter("title")] == [name, name]
