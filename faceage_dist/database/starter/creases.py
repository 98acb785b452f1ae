"""One person's own creases, which no average keeps: lines traced along the grain of real skin.

Places and headings are complex numbers, x + iy, in the pixels of the statistics' window.
"""

from functools import cache

import cv2
import numpy as np

from faceage_dist.database.starter.statistics import WINDOW, ZOOM, statistics
from faceage_dist.faces.markup import BETWEEN_PUPILS
from faceage_dist.faces.tone import blur, unfold

# fmt: off
_FURROWS = np.array([
    (9, -24, -6, 22, 0.5, 0.9), (12, -30, -3, 27, 0.5, 1.0), (10, -35, -2, 26, 0.5, 0.55),  # forehead
    (4.5, -13, 84, 9, 0.5, 0.9), (0, -3, 0, 7, 0, 0.25),  # between the brows
    (42, 0, -12, 8, 0.3, 0.8), (42, 4, 15, 9, 0.3, 1.0), (40, 8, 40, 10, 0.3, 0.9),  # crow's feet
    (25, 9.5, 0, 12, 1, 0.7), (23, 14.5, 14, 14, 1, 1.1), (27, 20, 20, 10, 1, 0.5),  # under the eye
    (21, 37, 55, 16, 1, 1.3), (23, 60, 80, 13, 1, 1.0),  # nose to mouth to chin
    (31, 48, 85, 15, 1, 0.6), (38, 42, 100, 13, 0.5, 0.5), (4, 66, 8, 10, 0.5, 0.7),  # cheek and chin
    (5, 42.5, 85, 3.5, 0, 0.5), (9.5, 42.5, 75, 4, 0, 0.6), (14, 43.5, 68, 4, 0, 0.5),  # upper lip
])
# fmt: on
"""Those that most faces get, on one side: the middle in canvas pixels from between the pupils, the slope in degrees,
the half length, how closely it follows the grain, and the depth."""
_FINE = ((170, 13, 0.8, 0.34), (500, 6, 0.55, 0.2))
"""Lines and crinkles, which fall anywhere: how many, then their half length, width and depth."""
_STEPS = 64


@cache
def _maps() -> tuple[np.ndarray, np.ndarray]:
    """How much age roughens each pixel, and which way creases run there."""
    roughening, grain = unfold(statistics().roughening), unfold(statistics().grain)
    grain[:, grain.shape[1] // 2 :, 1] *= -1
    roughening, grain = (cv2.resize(blur(layer, 0.8), None, fx=4, fy=4) for layer in (roughening, grain))
    return np.minimum(roughening * 3, 1), np.exp(0.5j * np.angle(grain @ [1, 1j]))


def creases(random: np.random.Generator) -> np.ndarray:
    """Log brightness over the window, at about age 70."""
    roughening, grain = _maps()
    furrows = _furrows(random)
    relief = _valleys(furrows, 0.7) * 0.44 + _valleys(furrows, 2) * 0.22 + _valleys(furrows, 4.5) * 0.42
    for count, reach, width, depth in _FINE:
        chances = np.cumsum(roughening, dtype=float)
        drawn = np.searchsorted(chances, (np.arange(count) + random.random(count)) / count * chances[-1])
        rows, columns = np.divmod(drawn, roughening.shape[1])
        headings = grain[rows, columns] * np.exp(1j * random.normal(0, 0.08 / depth, count))
        relief += _valleys(_traced(random, columns + 1j * rows, headings, reach, 0.5, depth), width)
    blotches = blur(random.standard_normal(relief.shape, np.float32), 2.5)
    return np.tanh(relief * 2.4 + blotches * 0.5) * 0.4 * np.sqrt(roughening)


def _furrows(random: np.random.Generator) -> np.ndarray:
    x, y, slope, reach, following, depth = _FURROWS.T
    side = np.array([[-1], [1]])
    centre = (BETWEEN_PUPILS + 0.5) * ZOOM - 0.5 - [WINDOW[1].start, WINDOW[0].start]
    places = (side * x + 1j * y + random.normal(0, 1, (2, len(x), 2)) @ [1, 1j]) * ZOOM + centre @ [1, 1j]
    headings = np.exp(1j * side * np.radians(slope + random.normal(0, 6, places.shape)))
    return _traced(random, places.ravel(), headings.ravel(), *np.tile([reach * ZOOM, following, depth], 2))


def _traced(
    random: np.random.Generator,
    middles: np.ndarray,
    headings: np.ndarray,
    reach: np.ndarray | float,
    following: np.ndarray | float,
    depth: np.ndarray | float,
) -> np.ndarray:
    """A picture of thin lines, each walked both ways from its middle and fading toward its ends."""
    grain = _maps()[1]
    height, width = grain.shape
    stride = reach * random.uniform(0.8, 1.25, (2, len(middles))) / _STEPS
    place, heading, path = middles, headings * [[1], [-1]], []
    for wobble in 1 + 0.07j * np.sqrt(stride) * random.standard_normal((_STEPS, *stride.shape)):
        way = grain.flat[_pixel(place, grain.shape)]
        heading = (heading + 0.1 * following * stride * way * np.sign((way * heading.conj()).real)) * wobble
        heading /= np.abs(heading)
        place = place + heading * stride
        path.append(place)
    taper = 1 - np.linspace(0, 1, _STEPS)[:, None, None] ** 2
    weights = taper * stride * depth * random.uniform(0.6, 1.3, len(middles))
    pixels = _pixel(np.array(path) * 2 + (1 + 1j), (2 * height, 2 * width))
    doubled = np.bincount(pixels.ravel(), weights.ravel(), 4 * height * width).reshape(2 * height, -1)
    return cv2.resize(doubled.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA) * 4


def _pixel(places: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.ravel_multi_index((places.imag.astype(int), places.real.astype(int)), shape, mode="clip")


def _valleys(lines: np.ndarray, width: float) -> np.ndarray:
    """Skin bulges beside a crease, and light from above catches its lower bank."""
    return (np.roll(blur(lines, 2.2 * width), round(width), axis=0) - blur(lines, width)) * width
