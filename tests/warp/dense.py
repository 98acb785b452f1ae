"""The warp's formulas in plain NumPy, at every point asked for: the oracle of the tests and the benchmark's peer."""

import cv2
import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.ndimage import map_coordinates

from faceage_dist.warp.examples import CELL, LEVELS_PER_DEVIATION, contrast, prepare_examples
from faceage_dist.warp.kernels import FARTHEST
from faceage_dist.warp.nurbf import DAMPING, lattice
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


def dense_fitness(reference, firsts, first_points, seconds, second_points, size):
    """The image error as a function of the NURBF. As in the product, the pairs share one influence field."""
    shrink, count = size / np.array(firsts.shape[:0:-1]), len(reference)
    points = np.concatenate([reference, (lattice(np.arange(size), np.arange(size)) + 0.5) / shrink - 0.5])
    moves = np.hstack((first_points - second_points) * shrink)
    at_nodes = prepare_examples(reference, firsts, first_points, seconds, second_points, size).in_seconds
    side = round(at_nodes.shape[1] ** 0.5)
    between = np.maximum(1 - np.abs(np.arange(size) / CELL - np.arange(side)[:, None]), 0)
    in_seconds = between.T @ at_nodes.transpose(2, 0, 1).reshape(-1, 2, side, side) @ between
    on_head = cv2.fillConvexPoly(np.zeros((size, size)), cv2.convexHull(np.int32(reference * shrink)), 1)
    firsts, seconds = ([contrast(picture, size) for picture in pictures] for pictures in (firsts, seconds))

    def read(pictures, where):
        each = zip(pictures, where, strict=True)
        return np.array([map_coordinates(picture, xy[::-1], float, order=1, mode="nearest") for picture, xy in each])

    aligned = np.rint(read(seconds, in_seconds))

    def error(nurbf):
        field = dense_influence(nurbf, reference, points)
        where = in_seconds + (damped(field[:, :count], moves).T @ field[:, count:]).reshape(in_seconds.shape)
        squares = ((read(firsts, where) - aligned) / LEVELS_PER_DEVIATION) ** 2
        return (on_head * squares).sum() / on_head.sum() / len(firsts)

    return error
