"""Generalised Procrustes alignment. Shapes are (..., points, 2)."""

import numpy as np


def _centred(shapes: np.ndarray) -> np.ndarray:
    points = shapes @ [1, 1j]
    return points - points.mean(axis=-1, keepdims=True)


def _pairs(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], axis=-1)


def procrustes_mean(shapes: np.ndarray) -> np.ndarray:
    """The centred shape of unit size that all `shapes` can be brought nearest to, turned as they are on average."""
    points = _centred(shapes)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    # In the plane, the usual iteration converges to this eigenvector (Kent).
    mean = np.linalg.eigh(points.T @ points.conj())[1][:, -1]
    return _pairs(mean * np.exp(1j * np.angle(np.vdot(mean, points.sum(axis=0)))))


def align(shapes: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """`shapes` shifted, turned and scaled into the tangent plane of the Procrustes `mean`."""
    points = _centred(shapes)
    return _pairs(points / (points @ _centred(mean).conj())[..., None])
