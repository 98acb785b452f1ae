"""The piecewise affine warp, as a backward map for `cv2.remap`."""

import cv2
import numpy as np


def triangulate(points: np.ndarray) -> np.ndarray:
    """Delaunay triangles (t, 3), as indices into `points`."""
    from scipy.spatial import Delaunay

    return Delaunay(points).simplices


def piecewise_map(source: np.ndarray, target: np.ndarray, triangles: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """For each pixel of a picture of `shape` with its mesh at `target`, where to read the one with it at `source`.

    The result is (height, width, 2) float32, and the identity outside the mesh.
    """
    corners = np.concatenate([target[triangles], np.ones((*triangles.shape, 1))], axis=2)
    areas = np.abs(np.linalg.det(corners))
    # Slivers cover no pixel of their own, and would stretch the border that they are drawn on.
    drawn = np.argsort(areas)[np.sort(areas) > 1e-2]
    affines = np.concatenate([[np.eye(3, 2)], np.linalg.solve(corners[drawn], source[triangles[drawn]])])
    labels = np.zeros(shape, np.uint16)
    for label, polygon in enumerate(np.rint(corners[drawn, :, :2] * 16).astype(np.int32), start=1):
        cv2.fillConvexPoly(labels, polygon, label, shift=4)
    per_x, per_y, offset = (np.take(part, labels, axis=0) for part in affines.astype(np.float32).transpose(1, 0, 2))
    per_x *= np.arange(shape[1], dtype=np.float32).repeat(2).reshape(-1, 2)
    per_y *= np.arange(shape[0], dtype=np.float32)[:, None, None]
    return per_x + per_y + offset
