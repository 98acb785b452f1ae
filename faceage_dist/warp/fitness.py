"""How badly a NURBF warps each example's first picture onto its second.

Both are compared in the reference frame, so that one influence field serves every pair. The second pictures are
brought there once; the NURBF decides where, from there, each first picture is read.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy import float32 as f32

from faceage_dist.warp.kernels import compiled
from faceage_dist.warp.nurbf import Nurbf, influence_at, lattice, packed, solve, uniform

# The field is evaluated at every fourth pixel, and is bilinear between.
CELL = 4
LEVELS_PER_DEVIATION = 32
# Each cell that shrinks below this share of its size, or turns over, adds to the error.
LEAST_AREA = 0.2


@dataclass(frozen=True)
class Examples:
    """n pairs on s x s pixels, with k x k nodes. Axes of 2 are x and y; positions are in those pixels."""

    controls: np.ndarray  # (u, 2) on the canvas
    nodes: np.ndarray  # (k * k, 2) on the canvas
    moves: np.ndarray  # (u, n * 2) from each second picture's landmarks to the first's
    in_seconds: np.ndarray  # (n * 2, k * k) where the nodes lie in the second pictures
    between_nodes: np.ndarray  # (k, s) linear interpolation from nodes to pixels
    firsts: np.ndarray  # (n, s, s) uint8
    corners: np.ndarray  # (n, s * s) uint32: each pixel of `firsts` with those right of and below it, in one word
    seconds: np.ndarray  # (n, s, s) uint8 in the reference frame
    on_head: np.ndarray  # (s, s) weights that sum to one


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
    to_seconds, moves = packed(
        *(np.hstack(m * shrink) for m in (second_points - reference, first_points - second_points))
    )
    plain = uniform(controls, 3)
    in_seconds = solve(influence_at(plain, controls, controls), to_seconds).T @ influence_at(plain, controls, nodes)
    in_seconds += np.tile(lattice(across, across).T, (len(firsts), 1))
    between_nodes = np.maximum(1 - np.abs(np.arange(size) - across[:, None]) / CELL, 0).astype(f32)
    where = between_nodes.T @ in_seconds.reshape(-1, 2, len(across), len(across)) @ between_nodes
    aligned = [
        cv2.remap(_contrast(second, size), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        for second, (x, y) in zip(seconds, where, strict=True)
    ]
    small = np.array([_contrast(first, size) for first in firsts])
    squares = np.lib.stride_tricks.sliding_window_view(np.pad(small, [(0, 0), (0, 1), (0, 1)]), (2, 2), axis=(1, 2))
    corners = squares.copy().reshape(len(small), -1).view(np.uint32)
    on_head = np.zeros((size, size), f32)
    cv2.fillConvexPoly(on_head, cv2.convexHull((reference * shrink).astype(np.int32)), 1)
    on_head /= on_head.sum()
    return Examples(controls, nodes, moves, in_seconds, between_nodes, small, corners, np.array(aligned), on_head)


def _contrast(picture: np.ndarray, size: int) -> np.ndarray:
    """Small, and without the broad shading and the exposure that differ between any two photos."""
    small = cv2.resize(picture.astype(f32), (size, size), interpolation=cv2.INTER_AREA)
    detail = small - cv2.GaussianBlur(small, (0, 0), size / 12)
    return np.clip(128.5 + LEVELS_PER_DEVIATION * detail / (detail.std() + 1e-4), 0, 255).astype(np.uint8)


def warp_error(examples: Examples, nurbf: Nurbf) -> float:
    """The mean squared difference, in units of a picture's variance, plus the penalty for folds."""
    count, side = len(examples.controls), len(examples.between_nodes)
    field = influence_at(nurbf, examples.controls, np.concatenate([examples.controls, examples.nodes]))
    in_firsts = examples.in_seconds + solve(field[:, :count], examples.moves).T @ field[:, count:]
    along_rows = (in_firsts.reshape(-1, side) @ examples.between_nodes).reshape(len(examples.seconds), 2, side, -1)
    fixed = [array.view() for array in (examples.corners, examples.seconds, examples.on_head)]
    for array in fixed:
        array.flags.writeable = False  # as Ray hands them over, so that one compiled signature does
    return float(_mismatch(along_rows, *fixed))


@compiled
def _mismatch(along_rows: np.ndarray, corners: np.ndarray, seconds: np.ndarray, on_head: np.ndarray) -> float:
    """`along_rows` (n, 2, k, s) is where to read the first pictures, for each pixel of each row of nodes."""
    pairs, size, _ = seconds.shape
    last = f32(size - 1)
    parts_x, parts_y = np.empty(size * size, f32), np.empty(size * size, f32)
    words = np.empty(size * size, np.uint32)
    total, weights = 0.0, on_head.reshape(-1)
    for pair in range(pairs):
        xs, ys, squares, second = along_rows[pair, 0], along_rows[pair, 1], corners[pair], seconds[pair].reshape(-1)
        # Three passes, because only the look-up in the middle can't be vectorised.
        for row in range(size):
            above, t, begin = np.uint64(row // CELL), f32(row % CELL / CELL), np.uint64(row * size)
            below = above + np.uint64(1)
            for p in range(np.uint64(size)):
                x = min(max(xs[above, p] + t * (xs[below, p] - xs[above, p]), f32(0)), last)
                y = min(max(ys[above, p] + t * (ys[below, p] - ys[above, p]), f32(0)), last)
                parts_x[begin + p], parts_y[begin + p] = x - np.floor(x), y - np.floor(y)
                words[begin + p] = np.int32(np.floor(y) * f32(size) + np.floor(x))
        for p in range(len(words)):
            words[p] = squares[words[p]]
        difference = f32(0)
        for p in range(len(words)):
            word = words[p]
            a, b = f32(np.int32(word & 255)), f32(np.int32(word >> 8 & 255))
            c, d = f32(np.int32(word >> 16 & 255)), f32(np.int32(word >> 24))
            upper, lower = a + parts_x[p] * (b - a), c + parts_x[p] * (d - c)
            off = upper + parts_y[p] * (lower - upper) - f32(second[p])
            difference += weights[p] * off * off
        folded = f32(0)
        for row in range(len(xs) - 1):
            for p in range(0, size - 1, CELL):
                area = (xs[row, p + 1] - xs[row, p]) * (ys[row + 1, p] - ys[row, p])
                area -= (ys[row, p + 1] - ys[row, p]) * (xs[row + 1, p] - xs[row, p])
                folded += max(f32(LEAST_AREA) - area / f32(CELL), f32(0))
        total += float(difference) / LEVELS_PER_DEVIATION**2 + float(folded) / len(xs)
    return total / pairs
