"""Textures as log ratios to their own skin colour, so that exposure and colour casts cancel and changes multiply."""

import cv2
import numpy as np

from faceage_dist.faces.markup import CANVAS, MIRROR, REFERENCE, face_mask
from faceage_dist.faces.regions import BARE_SKIN, HAIR_MAY_FALL

BLACK = 12
"""Added before the logarithm, which would otherwise turn noise in the shadows into large ratios."""
HALF = CANVAS[1] // 2
_LOGS = np.log(np.arange(256, dtype=np.float32) + BLACK)
_FROM_RGB = np.array([[0.3, 0.59, 0.11], [1, -1, 0], [0, -1, 1]], np.float32)
_TO_RGB = np.linalg.inv(_FROM_RGB)
_LIGHTING_SIGMA = 22


def log_colour(pixels: np.ndarray) -> np.ndarray:
    """Brightness, red over green and blue over green, as float32 logarithms."""
    return cv2.transform(cv2.LUT(np.ascontiguousarray(pixels), _LOGS), _FROM_RGB)


def mean_skin(texture: np.ndarray) -> np.ndarray:
    """The `log_colour` of a texture's cheeks and nose."""
    return log_colour(texture)[BARE_SKIN].mean(axis=0)


def tone_of(texture: np.ndarray) -> np.ndarray:
    """`log_colour` of a texture, zero on its average skin."""
    logs = log_colour(texture)
    return cv2.subtract(logs, cv2.mean(logs, BARE_SKIN.view(np.uint8)))  # type: ignore[call-overload]


def fringe(tone: np.ndarray) -> np.ndarray:
    """From 0 to 1: where hair, and not skin, shows on the forehead and the temples."""
    return cv2.dilate((tone[..., 0] < -0.45).view(np.uint8), np.ones((3, 3), np.uint8)) * HAIR_MAY_FALL


def apply_tone(pixels: np.ndarray, change: np.ndarray) -> np.ndarray:
    """`pixels` with a change of tone of the same size. No change gives the same pixels."""
    ratios = cv2.exp(cv2.transform(change, _TO_RGB))
    ratios *= pixels + np.float32(BLACK)
    return np.clip(ratios - (BLACK - 0.5), 0, 255).astype(np.uint8)


def fold(picture: np.ndarray) -> np.ndarray:
    """The left half plus the mirrored right: side light and turned heads cancel, and aging doesn't."""
    half = picture.shape[1] // 2
    return picture[:, :half] + cv2.flip(picture[:, half:], 1)


def unfold(half: np.ndarray) -> np.ndarray:
    return np.concatenate([half, half[:, ::-1]], axis=1)


def symmetric(geometry: np.ndarray) -> np.ndarray:
    """Geometries (..., P, 2) averaged with their mirror images, as offsets from the reference."""
    offsets = geometry - REFERENCE
    return (offsets + offsets[..., MIRROR, :] * [-1, 1]) / 2


def blur(picture: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur whose cost doesn't grow with `sigma`."""
    step = int(sigma / 2.5)
    if step < 2:
        return cv2.GaussianBlur(picture, (0, 0), sigma)
    height, width = picture.shape[:2]
    small = cv2.resize(picture, (max(width // step, 1), max(height // step, 1)), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / step), (width, height), interpolation=cv2.INTER_LINEAR)


def blur_within(picture: np.ndarray, weights: np.ndarray, sigma: float) -> np.ndarray:
    """The local weighted mean: what has no weight doesn't bleed in."""
    weights = weights.astype(np.float32)
    shape = weights.shape + (1,) * (picture.ndim - 2)
    return blur(picture * weights.reshape(shape), sigma) / (blur(weights, sigma).reshape(shape) + 1e-4)


def without_lighting(tone: np.ndarray) -> np.ndarray:
    """`tone` less its broadest shading, which comes from the lamp and the film and not from age."""
    return tone - blur_within(tone, face_mask() & (np.arange(CANVAS[0]) > 68)[:, None], _LIGHTING_SIGMA)
