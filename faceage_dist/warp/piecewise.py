"""The piecewise affine warp, as a backward map for `cv2.remap`."""

from dataclasses import dataclass

import cv2
import numpy as np


def triangulate(points: np.ndarray) -> np.ndarray:
    """Delaunay triangles (t, 3), as indices into `points`."""
    from scipy.spatial import Delaunay

    return Delaunay(points).simplices


@dataclass(frozen=True)
class Raster:
    """A mesh drawn on a picture: all of the warp that doesn't depend on the source."""

    triangles: np.ndarray
    inverses: np.ndarray
    labels: np.ndarray
    """Each pixel's place in `triangles`, from 1; 0 outside the mesh."""
    x: np.ndarray
    y: np.ndarray

    def map_from(self, source: np.ndarray) -> np.ndarray:
        """For each pixel (height, width, 2) float32, where to read the picture that has the mesh at `source`."""
        affines = np.concatenate([[np.eye(3, 2)], self.inverses @ source[self.triangles]]).astype(np.float32)
        per_x, per_y, where = (np.take(part, self.labels, axis=0) for part in affines.transpose(1, 0, 2))
        where += np.multiply(per_x, self.x, out=per_x)
        where += np.multiply(per_y, self.y, out=per_y)
        return where


def rasterise(target: np.ndarray, triangles: np.ndarray, shape: tuple[int, int]) -> Raster:
    corners = np.concatenate([target[triangles], np.ones((*triangles.shape, 1))], axis=2)
    areas = np.abs(np.linalg.det(corners))
    # Slivers cover no pixel of their own, and would stretch the border that they are drawn on.
    drawn = np.argsort(areas)[np.sort(areas) > 1e-2]
    labels = np.zeros(shape, np.uint16)
    for label, polygon in enumerate(np.rint(corners[drawn, :, :2] * 16).astype(np.int32), start=1):
        cv2.fillConvexPoly(labels, polygon, label, shift=4)
    x, y = np.arange(shape[1], dtype=np.float32).repeat(2).reshape(-1, 2), np.arange(shape[0], dtype=np.float32)
    return Raster(triangles[drawn], np.linalg.inv(corners[drawn]), labels.astype(np.intp), x, y[:, None, None])


def piecewise_map(source: np.ndarray, target: np.ndarray, triangles: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The backward map from a picture of `shape` with its mesh at `target`; the identity outside the mesh."""
    return rasterise(target, triangles, shape).map_from(source)
