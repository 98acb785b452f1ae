"""The skull above the brows, which no landmark marks and so no example can teach."""

from dataclasses import replace

import numpy as np

from faceage_dist.faces.markup import FOREHEAD, PUPILS, SKULL
from faceage_dist.models.morphable import Traits

_AGES = [0, 2, 5, 10, 16, 20]
_HEIGHT = [1.2, 1.17, 1.11, 1.05, 1.01, 1.0]
"""The height of the skull above the eyes over the width of the face, against an adult's."""


def skull_growth(geometry: np.ndarray, source_age: float, target_age: float) -> Traits:
    """The brain case is nearly grown in infancy, so it shrinks against the growing face."""
    before, after = np.interp([source_age, target_age], _AGES, _HEIGHT)
    above = SKULL + FOREHEAD
    offsets = geometry[above] - geometry[PUPILS].mean(axis=0)
    moves = np.zeros_like(geometry)
    moves[above, 1] = np.minimum(offsets[:, 1] + 15, 0) * (after / before - 1)
    moves[above, 0] = offsets[:, 0] * np.clip(-offsets[:, 1] / 55, 0, 1) * (after / before - 1) * 0.4
    return replace(Traits.none(), geometry=moves)
