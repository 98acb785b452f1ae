"""A chain of steps as an offset for every pixel. Each step is taken on a lattice just fine enough for it."""

import cv2
import numpy as np
from numpy import float32 as f32

from faceage_dist.warp.kernels import compiled
from faceage_dist.warp.nurbf import lattice
from faceage_dist.warp.steps import Step, carry, relaxed

NODES_PER_RADIUS = 2.7
# Photo pixels by which the lattice may differ from the steps themselves before a finer one is tried.
TOLERANCE = 0.18
FINENESS = (1, 2, 4)
MOST_NODES = 4_000_000


def pixel_offsets(steps: list[Step], to_window: np.ndarray, size: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """(h, w, 2): how far the steps carry each pixel of a window of `size` (w, h), without a fold.

    `to_window` (2, 3) is the similarity from the canvas. The steps bend most around `landmarks`, on the canvas.
    """
    linear, scale = to_window[:, :2], float(np.hypot(*to_window[0, :2]))
    around = np.linspace(-1.2, 1.2, 3)
    probes = (landmarks[:, None] + lattice(around, around)).reshape(-1, 2) @ linear.T + to_window[:, 2]
    probes = probes[((probes >= 0) & (probes < size)).all(axis=1)].astype(int)
    on_canvas = (probes - to_window[:, 2]) @ np.linalg.inv(linear).T
    exact = (carry(steps, on_canvas) - on_canvas) @ linear.T
    for fineness in FINENESS:
        cell = max(1, round((scale + 0.5) ** 0.5 / fineness), int(np.ceil(np.sqrt(size.prod() / MOST_NODES))))
        spacings = [max(cell, step.radius * scale**0.5 / NODES_PER_RADIUS / fineness) for step in steps]
        nodes = _at_nodes(steps, spacings, cell, to_window.astype(f32), size)
        offsets = cv2.resize(cv2.merge(list(nodes)), None, fx=cell, fy=cell, interpolation=cv2.INTER_LINEAR)
        offsets = offsets[2 * cell :, 2 * cell :][: size[1], : size[0]]
        folded = _folds(nodes, f32(cell))
        if not folded and np.hypot(*(offsets[probes[:, 1], probes[:, 0]] - exact).T).max(initial=0) <= TOLERANCE:
            break
    return pixel_offsets(relaxed(steps), to_window, size, landmarks) if folded else offsets


def _at_nodes(
    steps: list[Step], spacings: list[float], cell: int, to_window: np.ndarray, size: np.ndarray
) -> np.ndarray:
    """(2, h, w) offsets in pixels, on the lattice of spacing `cell`."""
    linear, shift = to_window[:, :2], to_window[:, 2]
    spacing = max(spacings)
    moved = np.zeros((2, *(len(axis) for axis in _axes(size[::-1], spacing))), f32)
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
        field = _between_rows(field.swapaxes(1, 2).copy(), (new - old[0]) / spacing)
    return field


@compiled
def _between_rows(field: np.ndarray, rows: np.ndarray) -> np.ndarray:
    planes, height, width = field.shape
    result = np.empty((planes, len(rows), width), f32)
    for plane in range(planes):
        for row in range(len(rows)):
            # The outermost rows carry on the nearest whole cubic.
            at = min(max(int(rows[row]), 1), height - 3)
            t, out = f32(rows[row] - at), result[plane, row]
            a, b, c, d = field[plane, at - 1], field[plane, at], field[plane, at + 1], field[plane, at + 2]
            for p in range(width):
                cube = f32(3) * (b[p] - c[p]) + d[p] - a[p]
                out[p] = b[p] + f32(0.5) * t * (c[p] - a[p] + t * (a[p] + c[p] - f32(2) * b[p] - cube + t * cube))
    return result


@compiled
def _folds(nodes: np.ndarray, cell: f32) -> bool:
    """Whether a cell inside the spare rim turns over. Bilinear cells do so first at a corner."""
    xs, ys, turned = nodes[0], nodes[1], 0
    for row in range(1, len(xs) - 1):
        x, y = xs[row], ys[row]
        for side in (-1, 1):
            sign, next_x, next_y = f32(side), xs[row + side], ys[row + side]
            for p in range(1, len(x) - 1):
                down_x, down_y = sign * (next_x[p] - x[p]), sign * (next_y[p] - y[p]) + cell
                turned += (x[p + 1] - x[p] + cell) * down_y <= (y[p + 1] - y[p]) * down_x
                turned += (x[p] - x[p - 1] + cell) * down_y <= (y[p] - y[p - 1]) * down_x
    return turned > 0
