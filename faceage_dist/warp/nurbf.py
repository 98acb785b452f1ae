"""The non-uniform radial basis function (NURBF) of Hubball, Chen and Grant. Lengths are in canvas pixels."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import sposv

from faceage_dist.warp.kernels import polar_table, shaped_kernels

# The uniform RBF's radius, as a share of the controls' root mean square distance from their centre.
RADIUS_SHARE = 0.5
# Eyelid and lip points nearly coincide. Undamped, the solve would make the whole face ring to tell them apart.
DAMPING = 0.02


@dataclass(frozen=True)
class Nurbf:
    """The kernels of u controls: each has a weight, and an outline through v polar sub-controls."""

    angles: np.ndarray  # (u, v) radians from +x toward +y, rising along a row and within one turn
    radii: np.ndarray  # (u, v)
    weights: np.ndarray  # (u,) positive, summing to one


def uniform(controls: np.ndarray, sub_controls: int, radius: float | None = None) -> Nurbf:
    """The ordinary RBF on `controls` (u, 2): round kernels of one radius and weight."""
    if radius is None:
        radius = RADIUS_SHARE * float(np.sqrt(controls.var(axis=0).sum()))
    count = len(controls)
    angles = np.tile(np.linspace(0, 2 * np.pi, sub_controls, endpoint=False), (count, 1))
    return Nurbf(angles, np.full(angles.shape, radius), np.full(count, 1 / count))


def packed(*arrays: np.ndarray) -> list[np.ndarray]:
    """As the compiled kernels take them, so that each is compiled once."""
    return [np.array(array, np.float32, order="C") for array in arrays]


def polar(controls: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(u, 2, n): the direction and the squared distance from each control to each of `points` (n, 2)."""
    table = np.empty((len(controls), 2, len(points)), np.float32)
    polar_table(*packed(points.T, controls), table)
    table.flags.writeable = False  # as Ray hands it over, so that one compiled signature does
    return table


def influence_from(nurbf: Nurbf, table: np.ndarray) -> np.ndarray:
    """`influence_at` the points of a `polar` table, which many NURBFs can share."""
    shares = np.empty(table.shape[::2], np.float32)
    shaped_kernels(table, *packed(nurbf.angles, nurbf.radii, nurbf.weights), shares)
    return shares


def influence_at(nurbf: Nurbf, controls: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(u, n): each control's share in the move of each of `points` (n, 2). The shares of a point sum to one."""
    return influence_from(nurbf, polar(controls, points))


def influence(nurbf: Nurbf, controls: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """(u, H, W): each control's influence field over the canvas."""
    return influence_at(nurbf, controls, lattice(np.arange(shape[1]), np.arange(shape[0]))).reshape(-1, *shape)


def solve(at_controls: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The coefficients (u, k) that give the controls their `moves` (u, k), from the influence (u, u) at the controls.

    They are damped toward the moves themselves, which are the coefficients as the paper prints them.
    """
    normal = at_controls @ at_controls.T
    normal.flat[:: len(normal) + 1] += DAMPING
    return sposv(normal.T, at_controls @ moves + DAMPING * moves, lower=True, overwrite_a=True)[1]


def lattice(xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """(len(ys) * len(xs), 2): every x with every y, row by row."""
    points = np.empty((2, len(ys), len(xs)), np.float32)
    points[0], points[1] = xs, ys[:, None]
    return points.reshape(2, -1).T
