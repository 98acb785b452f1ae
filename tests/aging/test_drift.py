"""A change is split into what moves and what is painted."""

import numpy as np

from faceage_dist.aging.drift import split_drift
from faceage_dist.faces.flow import moved
from faceage_dist.faces.regions import ACROSS, DOWN, ellipses, soft


def brows(height, darkness=0.5):
    return np.dstack([-darkness * soft(ellipses(24, height, 12, 3), 1), 0 * DOWN, 0 * DOWN])


ON_BROWS = ellipses(24, -11, 8, 3)


def test_a_brow_that_drops_is_moved_and_the_two_parts_make_the_whole_change():
    usual, later = brows(-12), brows(-10.5)
    drift, tone = split_drift(usual, later - usual, 1)
    assert -1.5 < drift[ON_BROWS, 1].mean() < -0.6
    assert np.abs(tone).sum() < 0.6 * np.abs(later - usual).sum()
    assert np.abs(moved(usual + tone, drift) - later).max() < 0.2 * np.abs(later - usual).max()
    assert np.allclose((drift[:, ::-1] * [-1, 1])[ON_BROWS], drift[ON_BROWS], atol=0.01)
    assert not split_drift(usual, later - usual, ACROSS > 0)[0][ACROSS < 0].any()


def test_a_brow_that_only_darkens_is_painted():
    usual = brows(-11)
    drift, tone = split_drift(usual, brows(-11, 0.9) - usual, 1)
    assert np.abs(drift[ON_BROWS]).mean() < 0.1
    assert np.allclose(tone, 0.8 * usual, atol=0.06)
