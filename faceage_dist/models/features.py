"""What the default age estimator sees of a face. Nothing here is fitted, and a mirrored face gives the same numbers."""

from collections.abc import Iterable

import cv2
import numpy as np

from faceage_dist.faces.markup import face_mask
from faceage_dist.models.morphable import shape_vectors

Features = dict[str, np.ndarray]
"""Named vectors of one face, or named (faces, d) arrays."""

_FACE = np.s_[48:192, 24:136]
_BROWS_TO_LIPS = np.s_[16:64, 8:-8]  # within _FACE at half size
_ANGLES = np.arange(8) * np.pi / 4
_SLOPES = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)].astype(np.float32)
_MIRRORED_SLOPES = (4 - np.arange(8)) % 8
_BENDS = np.array([[1, 0, 0], [0, 1, 0], [0.5, 0.5, 1], [0.5, 0.5, -1]], np.float32)
_MIRRORED_BENDS = np.array([0, 1, 3, 2, 4, 5, 7, 6])


def stacked(faces: Iterable[Features]) -> Features:
    each = list(faces)
    return {name: np.array([face[name] for face in each], np.float32) for name in each[0]}


def _pool(picture: np.ndarray, cell: int) -> np.ndarray:
    return cv2.resize(picture, None, fx=1 / cell, fy=1 / cell, interpolation=cv2.INTER_AREA)


def _fold(cells: np.ndarray, mirrored_channels: np.ndarray | None = None) -> np.ndarray:
    """The left half plus the mirrored right half."""
    mirrored = cells[:, ::-1] if mirrored_channels is None else cells[:, ::-1, mirrored_channels]
    return (cells + mirrored)[:, : (cells.shape[1] + 1) // 2].ravel()


def _histograms(responses: np.ndarray, cell: int, mirrored_channels: np.ndarray) -> np.ndarray:
    """How strongly each filter fires in each cell, relative to the contrast around it."""
    cells = _pool(np.maximum(responses, 0), cell)
    contrast = cv2.GaussianBlur(cells.mean(axis=2), (3, 3), 0) + 0.01
    return _fold(np.sqrt(cells / contrast[..., None]), mirrored_channels)


def _edges(grey: np.ndarray, cell: int) -> np.ndarray:
    across, down = cv2.Sobel(grey, -1, 1, 0, ksize=1), cv2.Sobel(grey, -1, 0, 1, ksize=1)
    responses = (cv2.merge([across, down]).reshape(-1, 2) @ _SLOPES.T).reshape(*grey.shape, -1)
    # Only slopes within 45 degrees of a direction count for it. cv2.magnitude would round by memory address.
    responses -= 0.7 * np.sqrt(across**2 + down**2)[..., None]
    return _histograms(responses, cell, _MIRRORED_SLOPES)


def _creases(grey: np.ndarray, cell: int) -> np.ndarray:
    """Dark and bright lines in four directions."""
    bends = cv2.merge([cv2.Sobel(grey, -1, *order) for order in ((2, 0), (0, 2), (1, 1))])
    responses = bends.reshape(-1, 3) @ np.r_[_BENDS, -_BENDS].T
    return _histograms(responses.reshape(*grey.shape, -1), cell, _MIRRORED_BENDS)


def _local_contrast(grey: np.ndarray) -> np.ndarray:
    detail = grey - cv2.GaussianBlur(grey, (0, 0), 3)
    return np.tanh(detail / (1.5 * np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 4) + 0.01)))


def _tints(texture: np.ndarray) -> np.ndarray:
    """Red against blue and green against both, relative to the middle of the face so that colour casts cancel."""
    red, green, blue = cv2.split(_pool(texture, 8)[..., :3].astype(np.float32))
    tints = np.dstack([red - blue, 2 * green - red - blue]) / (red + green + blue + 60)[..., None]
    return _fold(tints - tints[4:-4, 3:-3].mean(axis=(0, 1)))


def face_features(geometry: np.ndarray, texture: np.ndarray, grey: bool) -> Features:
    """The colour of a grey photo is NaN, not zero: that a print is grey must say nothing of age."""
    light = cv2.cvtColor(texture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    mean, spread = cv2.meanStdDev(light, mask=face_mask().view(np.uint8))
    face = (light[_FACE] - mean.item()) / (spread.item() + 1)
    half = _pool(face, 2)
    return {
        "shape": shape_vectors(geometry),
        "contrast": _fold(_local_contrast(half)[_BROWS_TO_LIPS]),
        "fine_edges": _edges(face, 8),
        "broad_edges": _edges(half, 4),
        "creases": _creases(face, 8),
        "colour": _tints(texture[_FACE]) * (np.nan if grey else 1),
    }
