"""Compiled Gaussian kernels. Points are float32 (2, n), a row of x and a row of y, so that the loops vectorise."""

import numba
import numpy as np
from numpy import float32 as f32

from faceage_dist.evolve.first_use import announce_compiling

announce_compiling()
compiled = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")

TURN = f32(2 * np.pi)
# Kernels level off at exp(-12). Otherwise, far from all controls, normalising would switch sharply between their tails.
FARTHEST = f32(12)
# A round kernel is cut off at this many radii, where it is 1e-4 of its peak.
REACH = 3.0
RUN = 32


@compiled
def _decay(power: f32) -> f32:
    """exp(-power), as a short series raised to the 64th power: the library's exp doesn't vectorise."""
    x = min(power, FARTHEST) * f32(-1 / 64)
    value = f32(1) + x * (f32(1) + x * (f32(1 / 2) + x * (f32(1 / 6) + x * f32(1 / 24))))
    for _ in range(6):
        value *= value
    return value


@compiled
def _direction(x: f32, y: f32) -> f32:
    """arctan2(y, x) to 1e-5, by the polynomial of Abramowitz and Stegun 4.4.47."""
    slope = min(abs(x), abs(y)) / max(abs(x), abs(y), f32(1e-12))
    s = slope * slope
    angle = slope * (
        f32(0.999866) + s * (f32(-0.3302995) + s * (f32(0.180141) + s * (f32(-0.085133) + s * f32(0.0208351))))
    )
    angle = TURN / f32(4) - angle if abs(y) > abs(x) else angle
    angle = TURN / f32(2) - angle if x < 0 else angle
    return -angle if y < 0 else angle


@compiled
def polar_table(points: np.ndarray, controls: np.ndarray, out: np.ndarray) -> None:
    """out[i, :, p] = the direction of p from C_i, and their squared distance."""
    xs, ys = points[0], points[1]
    for i in range(len(controls)):
        x, y, directions, squares = controls[i, 0], controls[i, 1], out[i, 0], out[i, 1]
        for p in range(len(xs)):
            dx, dy = xs[p] - x, ys[p] - y
            directions[p], squares[p] = _direction(dx, dy), dx * dx + dy * dy


@compiled
def shaped_kernels(
    table: np.ndarray, angles: np.ndarray, radii: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """out[i, p] = w_i exp(-|p - C_i|^2 / R_i(theta)^2), as a share of its column. Each row of `angles` rises."""
    count, knots = table.shape[2], angles.shape[1]
    theta, totals = np.empty(count, f32), np.empty(count, f32)
    for i in range(len(table)):
        directions, squares, knot, radius, row = table[i, 0], table[i, 1], angles[i], radii[i], out[i]
        first, first_radius, weight = knot[0], radius[0], weights[i]
        for p in range(count):
            turned = directions[p] - first
            theta[p], row[p] = turned - TURN * np.floor(turned / TURN), first_radius
        # Each Catmull-Rom segment adds its rise up to theta, which saves looking up the segment of each point.
        for j in range(knots):
            before, after, beyond = j - 1, (j + 1) % knots, (j + 2) % knots
            behind = knot[j] - knot[before] + TURN * f32(j == 0)
            width = knot[after] - knot[j] + TURN * f32(after == 0)
            ahead = knot[beyond] - knot[after] + TURN * f32(beyond == 0)
            leaving = (radius[after] - radius[before]) / (behind + width)
            arriving = (radius[beyond] - radius[j]) / (width + ahead)
            chord = (radius[after] - radius[j]) / width
            square = (f32(3) * chord - f32(2) * leaving - arriving) / width
            cube = (leaving + arriving - f32(2) * chord) / (width * width)
            start = knot[j] - first
            for p in range(count):
                t = min(max(theta[p] - start, f32(0)), width)
                row[p] += t * (leaving + t * (square + t * cube))
        for p in range(count):
            row[p] = weight * _decay(squares[p] / (row[p] * row[p]))
            totals[p] = row[p] + totals[p] if i else row[p]
    for p in range(count):
        totals[p] = f32(1) / totals[p]
    for i in range(len(table)):
        for p in range(count):
            out[i, p] *= totals[p]


@compiled
def add_round_kernels(
    points: np.ndarray, controls: np.ndarray, radius: f32, moves: np.ndarray, out: np.ndarray
) -> None:
    """out[:, p] += sum_i exp(-|p - C_i|^2 / radius^2) moves[i]. Quickest when neighbours in `points` are near."""
    reach, sharpness = f32(REACH) * radius, f32(1) / (radius * radius)
    for start in range(0, points.shape[1], RUN):
        xs, ys = points[0][start : start + RUN], points[1][start : start + RUN]
        out_x, out_y = out[0][start : start + RUN], out[1][start : start + RUN]
        left, right, top, bottom = xs[0], xs[0], ys[0], ys[0]
        for p in range(len(xs)):
            left, right, top, bottom = min(left, xs[p]), max(right, xs[p]), min(top, ys[p]), max(bottom, ys[p])
        for i in range(len(controls)):
            x, y, move_x, move_y = controls[i, 0], controls[i, 1], moves[i, 0], moves[i, 1]
            if top - reach < y < bottom + reach and left - reach < x < right + reach:
                for p in range(len(xs)):
                    dx, dy = xs[p] - x, ys[p] - y
                    power = (dx * dx + dy * dy) * sharpness
                    kernel = _decay(power) if power < f32(REACH**2) else f32(0)
                    out_x[p] += kernel * move_x
                    out_y[p] += kernel * move_y
