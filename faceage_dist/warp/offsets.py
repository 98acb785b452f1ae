"""A chain of steps as an offset for every pixel. Each step is taken on a lattice just fine enough for it."""

import cv2
import numpy as np

from faceage_dist.warp.nurbf import lattice
from faceage_dist.warp.steps import Step, carry, relaxed

NODES_PER_RADIUS = 3.0
# Photo pixels by which the lattice may differ from the steps themselves before a finer one is tried.
TOLERANCE = 0.18
FINENESS = (1, 2, 4)
MOST_NODES = 4_000_000
_CATMULL_ROM = np.array([[-1, 3, -3, 1], [2, -5, 4, -1], [-1, 0, 1, 0], [0, 2, 0, 0]]) / 2


def pixel_offsets(steps: list[Step], to_window: np.ndarray, size: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """(h, w, 2): how far the steps carry each pixel of a window of `size` (w, h), without a fold.

    `to_window` (2, 3) is the similarity from the canvas. The steps bend most around `landmarks`, on the canvas.
    """
    linear, scale = to_window[:, :2], float(np.hypot(*to_window[0, :2]))
    around = np.linspace(-1.5, 1.5, 4)
    probes = (landmarks[:, None] + lattice(around, around)).reshape(-1, 2) @ linear.T + to_window[:, 2]
    probes = probes[((probes >= 0) & (probes < size)).all(axis=1)].astype(int)
    on_canvas = (probes - to_window[:, 2]) @ np.linalg.inv(linear).T
    exact = (carry(steps, on_canvas) - on_canvas) @ linear.T
    for fineness in FINENESS:
        cell = max(1, round(scale**0.5 / fineness), int(np.ceil(np.sqrt(size.prod() / MOST_NODES))))
        spacings = [max(cell, step.radius * scale ** (2 / 3) / NODES_PER_RADIUS / fineness) for step in steps]
        nodes = _at_nodes(steps, spacings, cell, to_window.astype(np.float32), size)
        offsets = cv2.resize(cv2.merge(list(nodes)), None, fx=cell, fy=cell, interpolation=cv2.INTER_LINEAR)
        offsets = offsets[2 * cell :, 2 * cell :][: size[1], : size[0]]
        folded = _folds(nodes, cell)
        if not folded and np.hypot(*(offsets[probes[:, 1], probes[:, 0]] - exact).T).max(initial=0) <= TOLERANCE:
            break
    return pixel_offsets(relaxed(steps), to_window, size, landmarks) if folded else offsets


def _at_nodes(
    steps: list[Step], spacings: list[float], cell: int, to_window: np.ndarray, size: np.ndarray
) -> np.ndarray:
    """(2, h, w) offsets in pixels, on the lattice of spacing `cell`."""
    linear, shift = to_window[:, :2], to_window[:, 2]
    spacing = max(spacings)
    moved = np.zeros((2, *(len(axis) for axis in _axes(size[::-1], spacing))), np.float32)
    for step, needed in zip(steps, spacings, strict=True):
        if needed < spacing:
            moved, spacing = _refined(moved, size, spacing, needed), needed
        nodes = np.linalg.inv(linear) @ (lattice(*_axes(size, spacing)) - shift).T + moved.reshape(2, -1)
        moved += step.moves(nodes.T).T.reshape(moved.shape)
    moved = (linear @ moved.reshape(2, -1)).reshape(moved.shape)
    return _refined(moved, size, spacing, cell) if cell < spacing else moved


def _axes(size: np.ndarray, spacing: float) -> list[np.ndarray]:
    """The x and the y of the centres of square cells that cover the window, with two to spare on each side."""
    return [np.arange(-0.5 - 1.5 * spacing, side + 2 * spacing, spacing) for side in size]


def _refined(field: np.ndarray, size: np.ndarray, spacing: float, finer: float) -> np.ndarray:
    """Catmull-Rom interpolation of (2, h, w). OpenCV's cubic doesn't keep a ramp straight, and would leave ripples."""
    for old, new in zip(_axes(size, spacing), _axes(size, finer), strict=True):
        before, part = np.divmod((new - old[0]) / spacing, 1)
        taps = (np.vander(part, 4) @ _CATMULL_ROM).astype(np.float32)
        neighbours = field.swapaxes(1, 2).take(before.astype(int)[:, None] + np.arange(-1, 3), axis=1, mode="clip")
        field = (taps[:, None] @ neighbours)[:, :, 0]
    return field


def _folds(nodes: np.ndarray, cell: int) -> bool:
    """Whether a cell turns over. Bilinear cells do so first at a corner."""
    (xx, yx), (xy, yy) = np.diff(nodes, axis=2), np.diff(nodes, axis=1)
    xx, yy, ends = xx + cell, yy + cell, (np.s_[:-1], np.s_[1:])
    return any((xx[row] * yy[:, column] <= yx[row] * xy[:, column]).any() for row in ends for column in ends)
