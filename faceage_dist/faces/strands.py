"""Noise combed along the flow of the hair: the photo's own flow where it shows one, else down from the crown."""

import cv2
import numpy as np

from faceage_dist.faces.hair import ACROSS, DOWN, GRID
from faceage_dist.faces.matting import Window
from faceage_dist.faces.regions import soft
from faceage_dist.faces.tone import BLACK, blur

_FALL = np.arctan2(np.maximum(DOWN + 100, 0) + ACROSS**2 / 160 + 4, ACROSS * np.clip((10 - DOWN) / 45, 0.1, 1.8))


def strands(
    picture: np.ndarray, window: Window, length: np.ndarray, visible: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Single hairs and whole locks, each of about unit spread.

    On the grid, `length` runs from 0 for stubble to 1 for long hair, and `visible` says where the photo shows the flow.
    """
    random, scale = np.random.default_rng(0), window.scale
    waves = soft(random.standard_normal(_FALL.shape), 4) * 3.5
    turn = np.arctan2(window.from_grid[1, 0], window.from_grid[0, 0])
    # Angles are doubled, so that opposite directions, which are the same strand, add up.
    doubled = 2 * (_FALL + waves + turn)
    brightness = cv2.GaussianBlur(
        cv2.log(cv2.extractChannel(picture, 1) + np.float32(BLACK)), (0, 0), max(0.45 * scale, 0.7)
    )
    x, y = (cv2.Sobel(brightness, -1, *order, scale=scale / 8) for order in ((1, 0), (0, 1)))
    to_grid, squares = cv2.invertAffineTransform(window.from_grid), blur(cv2.merge([y * y - x * x, -2 * x * y]), scale)
    flow = soft(cv2.warpAffine(squares, to_grid, GRID[::-1]) * visible[..., None], 1.5) @ np.array(
        [1, 1j]
    ) + 6e-4 * np.exp(1j * doubled)
    x, y = cv2.split(window.spread(np.dstack([flow.real, flow.imag])))
    along = cv2.merge(cv2.polarToCart(window.spread(0.12 + 0.88 * length) * scale, cv2.phase(x, y) / 2))
    places = cv2.merge(list(np.indices(picture.shape[:2], np.float32)[::-1]))

    def noise(width: float) -> np.ndarray:
        shape = np.ceil(np.array(picture.shape[:2]) / max(width * scale, 1)).astype(int)
        return cv2.resize(random.standard_normal(shape, np.float32), window.size, interpolation=cv2.INTER_CUBIC)

    combed = cv2.merge([noise(0.45), noise(0.9 + 1.8 * float(length.max()))])
    for step, sampling in ((4.6, cv2.INTER_NEAREST), (1.7, cv2.INTER_NEAREST), (0.6, cv2.INTER_LINEAR)):
        ahead, behind = (
            cv2.remap(combed, cv2.scaleAdd(along, way, places), None, sampling, borderMode=cv2.BORDER_REFLECT)
            for way in (step, -step)
        )
        combed = combed + ahead + behind
    fine, locks = cv2.split(combed / np.sqrt(blur(combed * combed, 4 * scale) + 1e-6))
    return fine, locks
