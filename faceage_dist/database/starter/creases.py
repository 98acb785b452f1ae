"""One person's own creases, which no average keeps: lines traced along the grain of real skin."""

from functools import cache

import cv2
import numpy as np

from faceage_dist.database.starter.statistics import statistics
from faceage_dist.faces.tone import blur, unfold

_KINDS = ((46, 26, 1.25, 1.0), (170, 13, 0.8, 0.42), (500, 6, 0.6, 0.17))
"""Furrows, lines and crinkles: how many, then the half length and the width in pixels, and the depth."""
_STEP = 0.8


@cache
def _maps() -> tuple[np.ndarray, np.ndarray]:
    """How much age roughens each pixel, and which way creases run there, as a unit complex number."""
    grain = unfold(statistics().grain)
    grain[:, grain.shape[1] // 2 :, 1] *= -1
    roughness, grain = (
        cv2.resize(cv2.GaussianBlur(layer, (0, 0), 0.8), None, fx=4, fy=4)
        for layer in (unfold(statistics().roughening), grain)
    )
    return roughness, np.exp(0.5j * np.angle(grain @ [1, 1j]))


def creases(random: np.random.Generator) -> np.ndarray:
    """Log brightness over the face's window, for the oldest age."""
    roughness, _ = _maps()
    relief = np.zeros(roughness.shape, np.float32)
    for count, reach, width, depth in _KINDS:
        lines = _lines(random, count, reach, depth) * depth * width
        valleys = cv2.GaussianBlur(lines, (0, 0), width)
        # Skin bulges beside a crease, and light from above catches its lower bank.
        relief += np.roll(cv2.GaussianBlur(lines, (0, 0), 2.2 * width), 1, axis=0) - valleys
    blotches = blur(random.standard_normal(relief.shape, np.float32), 2)
    return np.tanh(relief * 3 + blotches * 0.35) * 0.3 * np.minimum(roughness * 3, 1) ** 0.5


def _lines(random: np.random.Generator, count: int, reach: int, depth: float) -> np.ndarray:
    roughness, directions = _maps()
    height, width = roughness.shape
    # Deep lines keep to the roughest places; faint ones spread and stray.
    chances = np.cumsum(roughness.astype(float) ** (2 * depth))
    rows, columns = np.divmod(
        np.searchsorted(chances, (np.arange(count) + random.random(count)) / count * chances[-1]), width
    )
    stray = np.exp(1j * random.normal(0, 0.1 / depth**0.8, count))
    place, heading = np.tile(columns + 1j * rows, (2, 1)), directions[rows, columns] * stray * [[1], [-1]]
    steps, path = int(reach / _STEP), []
    for step, wobble in enumerate(np.exp(1j * random.normal(0, 0.07, (steps, 2, count)))):
        way = (
            directions[np.clip(place.imag, 0, height - 1).astype(int), np.clip(place.real, 0, width - 1).astype(int)]
            * stray
        )
        heading = (heading + 0.15 * way * np.sign((way * heading.conj()).real)) * wobble
        heading /= np.abs(heading)
        place = place + heading * _STEP * (1 if step else 0.5)
        path.append(place)
    taper = 1 - (np.arange(steps)[:, None, None] / steps / random.uniform(0.5, 1, (2, count))) ** 2
    weights = np.maximum(taper, 0) * random.uniform(0.4, 1.2, count) * _STEP
    doubled = np.array(path) * 2 + (1 + 1j)
    pixels = np.clip(doubled.imag, 0, 2 * height - 1).astype(int) * 2 * width + np.clip(
        doubled.real, 0, 2 * width - 1
    ).astype(int)
    fine = np.bincount(pixels.ravel(), weights.ravel(), 4 * height * width).reshape(2 * height, -1).astype(np.float32)
    return np.minimum(cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA) * 4, 1.4)
