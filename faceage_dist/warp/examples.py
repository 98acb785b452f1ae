"""Example pairs, laid out once for the thousands of times that a NURBF is scored on them.

Both pictures are compared in the reference frame, so that one influence field serves every pair. The second pictures
are brought there now; the NURBF decides where, from there, each first picture is read.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from faceage_dist.warp.nurbf import influence_from, lattice, packed, polar, solve, uniform

# The field is evaluated at every fourth pixel, and is bilinear between.
CELL = 4
LEVELS_PER_DEVIATION = 32


class Examples(NamedTuple):
    """n pairs on s x s pixels, with k x k nodes and u controls. Positions are in those pixels, x before y.

    Pairs come last, so that loops across them vectorise. Pixels are taken in runs: every fourth of a row, on the head.
    """

    around_controls: np.ndarray  # `polar` of the controls and then the nodes
    moves: np.ndarray  # (u, 2 * n) from each second picture's landmarks to the first's
    in_seconds: np.ndarray  # (2, k * k, n) where the nodes lie in the second pictures
    firsts: np.ndarray  # (s, s, n) uint32: each pixel with those right of and below it, in one word
    runs: np.ndarray  # (s, CELL, 2) the first cell and the length of each run
    seconds: np.ndarray  # (pixels of the runs, n) uint8, in the reference frame


def prepare_examples(
    reference: np.ndarray,
    firsts: np.ndarray,
    first_points: np.ndarray,
    seconds: np.ndarray,
    second_points: np.ndarray,
    size: int,
) -> Examples:
    """From grey pictures (n, H, W) on the canvas and their landmarks (n, u, 2)."""
    shrink = size / np.array(firsts.shape[:0:-1])
    across = CELL * np.arange(-(-size // CELL) + 1)
    controls, nodes = packed(reference, (lattice(across, across) + 0.5) / shrink - 0.5)
    to_seconds, moves = (
        (each * shrink).transpose(1, 2, 0).reshape(len(reference), -1).astype(f32, order="C")
        for each in (second_points - reference, first_points - second_points)
    )
    around = polar(controls, np.concatenate([controls, nodes]))
    in_seconds = node_moves(influence_from(uniform(controls, 3), around), to_seconds)
    in_seconds += lattice(across, across).T[..., None]
    between_nodes = np.maximum(1 - np.abs(np.arange(across[-1]) - across[:, None]) / CELL, 0).astype(f32)
    grids = in_seconds.transpose(2, 0, 1).reshape(-1, 2, len(across), len(across))
    aligned = [
        cv2.remap(contrast(second, size), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        for second, (x, y) in zip(seconds, between_nodes.T[:size] @ grids @ between_nodes, strict=True)
    ]
    small = np.pad(np.dstack([contrast(first, size) for first in firsts]), [(0, 1), (0, 1), (0, 0)])
    squares = np.lib.stride_tricks.sliding_window_view(small, (2, 2), axis=(0, 1)).copy()
    head = cv2.fillConvexPoly(np.zeros((size, size), np.uint8), cv2.convexHull((reference * shrink).astype("i4")), 1)
    on_head = _by_runs(np.pad(head > 0, [(0, 0), (0, -size % CELL)]))
    runs = np.stack([on_head.argmax(axis=2), on_head.sum(axis=2)], axis=2)
    corners = squares.reshape(size, size, -1).view(np.uint32)
    examples = Examples(around, moves, in_seconds, corners, runs, _by_runs(np.dstack(aligned))[on_head])
    for array in examples:
        array.flags.writeable = False  # as Ray hands them over, so that one compiled signature does
    return examples


def node_moves(field: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """(2, nodes, n), from the influence `field` at the controls and then the nodes, and the `moves` (u, 2 * n)."""
    count = len(field)
    return field[:, count:].T @ solve(field[:, :count], moves).reshape(count, 2, -1).swapaxes(0, 1)


def contrast(picture: np.ndarray, size: int) -> np.ndarray:
    """Small, and without the broad shading and the exposure that differ between any two photos."""
    small = cv2.resize(picture.astype(f32), (size, size), interpolation=cv2.INTER_AREA)
    detail = small - cv2.GaussianBlur(small, (0, 0), size / 12)
    return np.clip(128.5 + LEVELS_PER_DEVIATION * detail / (detail.std() + 1e-4), 0, 255).astype(np.uint8)


def _by_runs(picture: np.ndarray) -> np.ndarray:
    """(s, cells * CELL, ...) -> (s, CELL, cells, ...)."""
    return picture.reshape(len(picture), -1, CELL, *picture.shape[2:]).swapaxes(1, 2)
