"""How badly a NURBF warps each example's first picture onto its second."""

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as index

from faceage_dist.warp.examples import CELL, LEVELS_PER_DEVIATION, Examples, node_moves
from faceage_dist.warp.kernels import compiled
from faceage_dist.warp.nurbf import Nurbf, influence_from

# Each cell that shrinks below this share of its size, or turns over, adds to the error.
LEAST_AREA = 0.2


def warp_error(examples: Examples, nurbf: Nurbf) -> float:
    """The mean squared difference, in units of a picture's variance, plus the penalty for folds."""
    in_firsts = node_moves(influence_from(nurbf, examples.around_controls), examples.moves)
    in_firsts += examples.in_seconds
    size, _, pairs = examples.firsts.shape
    xs, ys = in_firsts.reshape(2, -(-size // CELL) + 1, -1)
    squares = _squared_differences(xs, ys, examples.firsts, examples.runs, examples.seconds)
    return squares / (examples.seconds.size * LEVELS_PER_DEVIATION**2) + _folds(xs, ys, pairs, CELL) / xs.shape[1]


@compiled
def _squared_differences(
    xs: np.ndarray, ys: np.ndarray, firsts: np.ndarray, runs: np.ndarray, seconds: np.ndarray
) -> float:
    """`xs` and `ys` (k, k * n) say where to read the first pictures at each node. Unsigned indices vectorise."""
    size, _, pairs = firsts.shape
    cell, width, last, step = runs.shape[1], xs.shape[1], f32(size - 1), index(pairs)
    row_x, row_y, pair_of = np.empty(width, f32), np.empty(width, f32), np.empty(width, f32)
    parts_x, parts_y = np.empty(size * pairs, f32), np.empty(size * pairs, f32)
    words = np.empty(size * pairs, np.uint32)
    for p in range(width):
        pair_of[p] = p % pairs
    total, done, first_words, second_levels = 0.0, index(0), firsts.reshape(-1), seconds.reshape(-1)
    for row in range(size):
        above, t, count = index(row // cell), f32(row % cell / cell), index(0)
        for p in range(width):
            row_x[p] = xs[above, p] + t * (xs[above + index(1), p] - xs[above, p])
            row_y[p] = ys[above, p] + t * (ys[above + index(1), p] - ys[above, p])
        # Three passes, because only the look-up in the middle can't be vectorised.
        for run in range(cell):
            t, begin, length = f32(run / cell), index(runs[row, run, 0]) * step, index(runs[row, run, 1]) * step
            for p in range(length):
                left, right = begin + p, begin + step + p
                x = min(max(row_x[left] + t * (row_x[right] - row_x[left]), f32(0)), last)
                y = min(max(row_y[left] + t * (row_y[right] - row_y[left]), f32(0)), last)
                parts_x[count + p], parts_y[count + p] = x - np.floor(x), y - np.floor(y)
                words[count + p] = np.int32((np.floor(y) * f32(size) + np.floor(x)) * f32(pairs) + pair_of[p])
            count += length
        for p in range(count):
            words[p] = first_words[words[p]]
        difference = f32(0)
        for p in range(count):
            word = words[p]
            a, b = f32(np.int32(word & 255)), f32(np.int32(word >> 8 & 255))
            c, d = f32(np.int32(word >> 16 & 255)), f32(np.int32(word >> 24))
            upper, lower = a + parts_x[p] * (b - a), c + parts_x[p] * (d - c)
            off = upper + parts_y[p] * (lower - upper) - f32(second_levels[done + p])
            difference += off * off
        total, done = total + float(difference), done + count
    return total


@compiled
def _folds(xs: np.ndarray, ys: np.ndarray, pairs: int, cell: int) -> float:
    """By how much the cells' areas, as shares of their own, fall short of LEAST_AREA in all."""
    folded = f32(0)
    for row in range(len(xs) - 1):
        x, y, below_x, below_y = xs[row], ys[row], xs[row + 1], ys[row + 1]
        right_x, right_y = x[pairs:], y[pairs:]
        for p in range(len(right_x)):
            area = (right_x[p] - x[p]) * (below_y[p] - y[p]) - (right_y[p] - y[p]) * (below_x[p] - x[p])
            folded += max(f32(LEAST_AREA) - area / f32(cell * cell), f32(0))
    return float(folded)
