"""Warp a photo at its own size, reading its pixels once."""

import cv2
import numpy as np

from faceage_dist.warp.nurbf import Nurbf
from faceage_dist.warp.offsets import pixel_offsets
from faceage_dist.warp.steps import FADED, fit_steps

MIRROR_STRETCH = 2.5


def warp_picture(
    pixels: np.ndarray, source: np.ndarray, target: np.ndarray, to_photo: np.ndarray, nurbf: Nurbf
) -> np.ndarray:
    """`pixels` with the landmarks at `source` moved to `target`, both (u, 2) on the canvas.

    `to_photo` (2, 3) is the similarity from canvas to photo. Pixels far from the head are untouched, and what is
    drawn in from beyond the photo's edge is a stretched mirror image of its rim.
    """
    warped = pixels.copy()
    if not np.array_equal(source, target):
        window, offsets = backward_offsets(pixels.shape[:2], source, target, to_photo, nurbf)
        _shorten_overshoot(offsets)
        flags = cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP
        warped[window] = cv2.remap(pixels[window], offsets, None, flags, borderMode=cv2.BORDER_REFLECT_101)
    return warped


def backward_offsets(
    shape: tuple[int, ...], source: np.ndarray, target: np.ndarray, to_photo: np.ndarray, nurbf: Nurbf
) -> tuple[tuple[slice, slice], np.ndarray]:
    """The rows and columns of the photo that change, and for each pixel of them (h, w, 2) how far off it is read."""
    linear, shift, size = to_photo[:, :2], to_photo[:, 2], np.array(shape[::-1])
    steps, surround = fit_steps(target, source, nurbf, scale=np.hypot(*linear[0]))
    centre, reach = linear @ surround.centre + shift, FADED * np.hypot(*(linear * surround.half_axes).T)
    low = np.clip(centre - reach - 2, 0, size - 1).astype(int)
    high = np.clip(centre + reach + 3, low + 1, size).astype(int)
    offsets = pixel_offsets(steps, np.column_stack([linear, shift - low]), high - low, target)
    return (slice(low[1], high[1]), slice(low[0], high[0])), offsets


def _shorten_overshoot(offsets: np.ndarray) -> None:
    """Read less far beyond the edges, since a plain mirror would show a second chin under one near the edge."""
    for along in (offsets[..., 0], offsets[..., 1].T):
        for inward, rows in ((1, along), (-1, along[:, ::-1])):
            depth = max(0, int(np.ceil((-inward * rows[:, 0]).max())))
            rim = rows[:, : 4 * depth]
            beyond = np.minimum(np.arange(rim.shape[1], dtype=np.float32) + inward * rim, 0)
            rim -= inward * (1 - 1 / MIRROR_STRETCH) * beyond


def chequerboard(shape: tuple[int, int], square: int = 8) -> np.ndarray:
    """A picture that shows what a warp does."""
    rows, columns = np.indices(shape) // square
    return np.full((*shape, 3), np.where((rows + columns) % 2, 235, 70)[..., None], np.uint8)
