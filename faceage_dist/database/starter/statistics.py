"""What is shipped in place of photos. scripts/fit_starter.py fits it; every number pools many people."""

from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np

FILE = Path(__file__).with_name("statistics.npz")
GENDERS = ("female", "male")
GROUPS = ("asian", "black", "indian", "white")
AGES = (0, 2, 5, 9, 14, 20, 28, 38, 49, 60, 72, 85)
ZOOM = 2
WINDOW = np.s_[120:376, 40:280]
"""The part of the canvas, at ZOOM times its size, that the maps cover: the face from mid-forehead to chin."""
TONE_STEP = 1 / 1024
_ESTIMATOR = "estimator/"


@dataclass(frozen=True)
class Statistics:
    """Leading axes are (gender, group, age). Maps hold the left half of WINDOW, at its size or a fraction of it."""

    shapes: np.ndarray
    """(gender, group, age, 68, 2): offsets from the reference."""
    shape_modes: np.ndarray
    """(mode, 68, 2), each one standard deviation long."""
    skins: np.ndarray
    """(gender, group, 3): log colour."""
    tone_basis: np.ndarray
    """(k, H, W, 3), in TONE_STEPs."""
    tone_weights: np.ndarray
    """(gender, group, age, k): the average tones, as mixtures of the basis."""
    tone_modes: np.ndarray
    """(mode, H / 2, W / 2, 3), in TONE_STEPs, each one standard deviation long."""
    roughening: np.ndarray
    """(H / 4, W / 4), from 0 to 1: how much fine relief the skin gains between youth and old age."""
    grain: np.ndarray
    """(H / 4, W / 4, 2): the way that creases run, as the cosine and sine of twice their angle."""
    largest_shares: np.ndarray
    """(gender, group, age): the most that any one photo counts in each average."""
    estimator: dict[str, np.ndarray]

    def save(self, path: Path) -> None:
        arrays = {name: values for name, values in vars(self).items() if name != "estimator"}
        arrays |= {_ESTIMATOR + name: values for name, values in self.estimator.items()}
        np.savez_compressed(path, **arrays)


@cache
def real_estimator() -> dict[str, np.ndarray]:
    """The arrays of the default estimator, fitted and calibrated on the real photos."""
    with np.load(FILE) as stored:
        return {name.removeprefix(_ESTIMATOR): stored[name] for name in stored if name.startswith(_ESTIMATOR)}


@cache
def statistics() -> Statistics:
    with np.load(FILE) as stored:
        arrays = {field.name: stored[field.name].astype(np.float32) for field in fields(Statistics)[:-1]}
    return Statistics(**arrays, estimator=real_estimator())
