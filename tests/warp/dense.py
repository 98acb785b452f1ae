"""The warp's formulas in plain NumPy, at every point asked for: the oracle of the tests and the benchmark's peer."""

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.ndimage import map_coordinates

from faceage_dist.warp.fitness import LEVELS_PER_DEVIATION
from faceage_dist.warp.kernels import FARTHEST
from faceage_dist.warp.nurbf import DAMPING
from faceage_dist.warp.steps import NurbfStep


def outline(angles, radii):
    """The closed Catmull-Rom spline of one control, as a function of direction."""
    knots = np.concatenate([angles[-1:] - 2 * np.pi, angles, angles[:2] + 2 * np.pi])
    values = np.concatenate([radii[-1:], radii, radii[:2]])
    slopes = (values[2:] - values[:-2]) / (knots[2:] - knots[:-2])
    return CubicHermiteSpline(knots[1:-1], values[1:-1], slopes, extrapolate="periodic")


def dense_influence(nurbf, controls, points):
    dx, dy = (np.asarray(points, float)[:, axis] - controls[:, axis, None] for axis in (0, 1))
    radii = np.array(
        [outline(*own)(theta) for *own, theta in zip(nurbf.angles, nurbf.radii, np.arctan2(dy, dx), strict=True)]
    )
    kernels = nurbf.weights[:, None] * np.exp(-np.minimum((dx**2 + dy**2) / radii**2, FARTHEST))
    return kernels / kernels.sum(axis=0)


def damped(influence, moves):
    """argmin |influence^T c - moves|^2 + DAMPING |c - moves|^2."""
    normal = influence @ influence.T + DAMPING * np.eye(len(moves))
    return np.linalg.solve(normal, influence @ moves + DAMPING * moves)


def dense_carry(steps, points):
    for step in steps:
        if isinstance(step, NurbfStep):
            kernels = dense_influence(step.nurbf, step.controls, points) * step.surround.strength(points)
        else:
            kernels = np.exp(-((points - step.controls[:, None]) ** 2).sum(axis=2) / step.radius**2)
        points = points + kernels.T @ step.coefficients
    return points


def dense_fitness(examples):
    """The image error as a function of the NURBF. As in the product, the pairs share one influence field."""
    pairs, size, _ = examples.firsts.shape
    side, between = len(examples.between_nodes), examples.between_nodes.astype(float)
    pixels = (between.T @ examples.nodes.T.reshape(2, side, side) @ between).reshape(2, -1).T
    in_seconds = (between.T @ examples.in_seconds.reshape(-1, side, side) @ between).reshape(2 * pairs, -1)
    count, points = len(examples.controls), np.concatenate([examples.controls, pixels])

    def error(nurbf):
        field = dense_influence(nurbf, examples.controls, points)
        where = in_seconds + damped(field[:, :count], examples.moves).T @ field[:, count:]
        warped = [
            map_coordinates(first, xy[::-1], float, order=1, mode="nearest")
            for first, xy in zip(examples.firsts, where.reshape(pairs, 2, size, size), strict=True)
        ]
        return (examples.on_head * ((warped - examples.seconds) / LEVELS_PER_DEVIATION) ** 2).sum() / pairs

    return error
