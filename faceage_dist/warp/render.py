"""Warp a photo at its own size: the steps are taken on lattices just fine enough for each, then pixels are read once."""

import cv2
import numpy as np

from faceage_dist.warp.nurbf import Nurbf, lattice
from faceage_dist.warp.steps import FADED, fit_steps

NODES_PER_RADIUS = 3.0


def warp_picture(
    pixels: np.ndarray, source: np.ndarray, target: np.ndarray, to_photo: np.ndarray, nurbf: Nurbf
) -> np.ndarray:
    """`pixels` with the landmarks at `source` moved to `target`, both (u, 2) on the canvas.

    `to_photo` (2, 3) is the similarity from canvas to photo. Pixels far from the head are untouched, and what is
    drawn in from beyond the photo's edge is its mirror image.
    """
    warped = pixels.copy()
    if not np.array_equal(source, target):
        window, offsets = backward_offsets(pixels.shape[:2], source, target, to_photo, nurbf)
        if offsets.size:
            flags = cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP
            warped[window] = cv2.remap(pixels[window], offsets, None, flags, borderMode=cv2.BORDER_REFLECT_101)
    return warped


def backward_offsets(
    shape: tuple[int, ...], source: np.ndarray, target: np.ndarray, to_photo: np.ndarray, nurbf: Nurbf
) -> tuple[tuple[slice, slice], np.ndarray]:
    """The rows and columns of the photo that change, and for each pixel of them (h, w, 2) how far off it is read."""
    steps, surround = fit_steps(target, source, nurbf)
    linear, shift = to_photo[:, :2].astype(np.float32), to_photo[:, 2].astype(np.float32)
    to_canvas, scale = np.linalg.inv(linear), float(np.hypot(*linear[0]))
    centre, reach = linear @ surround.centre + shift, FADED * np.hypot(*(linear * surround.half_axes).T)
    low, high = (np.clip(edge, 0, shape[::-1]).astype(int) for edge in (centre - reach, centre + reach + 2))
    window, (width, height) = np.s_[low[1] : high[1], low[0] : high[0]], high - low

    # The spacings keep the error of interpolation, linear for the finest and cubic for the rest, under a quarter pixel.
    finest = max(1, round(scale**0.5))
    spacings = [max(finest, step.radius * scale ** (2 / 3) / NODES_PER_RADIUS) for step in steps]
    spacing = spacings[0]
    axes = _axes(low, high, spacing)
    moved = np.zeros((2, len(axes[1]), len(axes[0])), np.float32)
    for step, needed in zip(steps, spacings, strict=True):
        if needed < spacing:
            spacing, finer = needed, _axes(low, high, needed)
            moved, axes = _resampled(moved, axes, finer), finer
        nodes = to_canvas @ (lattice(*axes) - shift).T + moved.reshape(2, -1)
        moved += step.moves(nodes.T).T.reshape(moved.shape)
    if spacing > finest:
        moved = _resampled(moved, axes, _axes(low, high, finest))
    offsets = (moved.reshape(2, -1).T @ linear.T).reshape(*moved.shape[1:], 2)
    offsets = cv2.resize(offsets, None, fx=finest, fy=finest, interpolation=cv2.INTER_LINEAR)
    return window, offsets[2 * finest :, 2 * finest :][:height, :width]


def _axes(low: np.ndarray, high: np.ndarray, spacing: float) -> list[np.ndarray]:
    """The x and the y of the centres of square cells that cover the window, with two to spare on each side."""
    return [
        np.arange(start - 0.5 - 1.5 * spacing, stop + 2 * spacing, spacing)
        for start, stop in zip(low, high, strict=True)
    ]


def _resampled(field: np.ndarray, axes: list[np.ndarray], finer: list[np.ndarray]) -> np.ndarray:
    """Catmull-Rom interpolation of (2, h, w). OpenCV's cubic doesn't keep a ramp straight, and would leave ripples."""
    weights = []
    for old, new in zip(axes, finer, strict=True):
        cell, t = np.divmod((new - old[0]) / (old[1] - old[0]), 1)
        taps = np.vander(t, 4) @ [[-1, 3, -3, 1], [2, -5, 4, -1], [-1, 0, 1, 0], [0, 2, 0, 0]] / 2
        matrix = np.zeros((len(new), len(old)), np.float32)
        columns = np.clip(cell.astype(int)[:, None] + np.arange(-1, 3), 0, len(old) - 1)
        np.add.at(matrix, (np.arange(len(new))[:, None], columns), taps.astype(np.float32))
        weights.append(matrix)
    return weights[1] @ (field @ weights[0].T)


def chequerboard(shape: tuple[int, int], square: int = 8) -> np.ndarray:
    """A picture that shows what a warp does."""
    rows, columns = np.indices(shape) // square
    return np.where((rows + columns)[..., None] % 2, np.uint8([235] * 3), np.uint8([70] * 3))
