"""Outside markups to the 68 face points.

A conversion is a (68, n) matrix whose rows sum to 1: each face point is a weighted mean of the given points, so it
holds at any size, position and tilt.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from faceage_dist.errors import InputError
from faceage_dist.faces.landmark_files import checked_points
from faceage_dist.faces.markup import FACE_POINTS, LIPS, PUPIL_DISTANCE, PUPILS, REFERENCE
from faceage_dist.faces.photo import Photo

MAPS_FILE = Path(__file__).with_name("landmark_maps.npz")
WEBMORPH_POINTS = 189

_MEAN_FACE = REFERENCE[:FACE_POINTS]
# How far, in pupil distances, a point may be from the mean face's, and from the nearest face that the modes allow.
_FROM_MEAN, _FROM_MODES = 1.0, 0.3
_LEAST_PUPIL_DISTANCE = 4  # pixels
_LEAST_INSIDE = 0.5  # share of the points that lie in the photo


class UnknownMarkup(InputError):
    """No conversion is known for this number of points; one can be learned from annotated photos."""


@cache
def _shipped(name: str) -> np.ndarray:
    with np.load(MAPS_FILE) as arrays:
        return arrays[name].astype(np.float64)


def shipped_map(markup: str) -> np.ndarray:
    """The conversion from "mesh", "ibug" or "webmorph"."""
    weights = _shipped(markup)
    return weights / weights.sum(axis=1, keepdims=True)


def to_face_points(points: np.ndarray, photo: Photo, name: str, learned: Mapping[int, np.ndarray] = {}) -> np.ndarray:
    """The (68, 2) face points of a user's landmarks, checked to be a face that lies in the photo.

    `learned` holds conversions by their number of points. Markups of equal count are told apart by their shape.
    """
    points = checked_points(points, name)
    count = len(points)
    markups = {}
    if count == FACE_POINTS:
        markups = {"FG-NET's": np.eye(FACE_POINTS), "iBUG's": shipped_map("ibug")}
    elif count == WEBMORPH_POINTS:
        markups = {"WebMorph's": shipped_map("webmorph")}
    if count in learned:
        markups["the database's"] = learned[count]
    if not markups:
        raise UnknownMarkup(
            f"{name}: {count} points are no known markup (FG-NET's 68, iBUG's 68, WebMorph's {WEBMORPH_POINTS}). "
            "Leave the points out. `age`, `estimate` and `batch` also read a markup whose photos are in their --db"
        )
    face_points = next(filter(_is_face, (conversion @ points for conversion in markups.values())), None)
    if face_points is None:
        strays = (_stray_point(points, conversion) for conversion in markups.values())
        if (stray := next((number for number in strays if number is not None), None)) is not None:
            raise InputError(f"{name}: landmark {stray} (counting from 0) is far out of place")
        raise InputError(
            f"{name}: the {count} points don't form a face in {' or '.join(markups)} markup; "
            "they are in another markup or order, or several are far out of place"
        )
    _check_placing(face_points, photo, name)
    return face_points


def _stray_point(points: np.ndarray, conversion: np.ndarray) -> int | None:
    """The number of the one point that keeps the others from forming a face, if there is one."""
    faces = np.column_stack([_MEAN_FACE, np.ones(FACE_POINTS), _shipped("modes")])
    unexplained = np.eye(FACE_POINTS) - faces @ np.linalg.pinv(faces)
    reading, effects = conversion @ points, unexplained @ conversion
    # For each point, the move that leaves least unexplained.
    leverage = (effects**2).sum(axis=0) + 1e-12
    moves = -effects.T @ reading / leverage[:, None]
    number = int(np.argmax(leverage * (moves**2).sum(axis=1)))
    return number if _is_face(reading + np.outer(conversion[:, number], moves[number])) else None


def _is_face(face_points: np.ndarray) -> bool:
    """Whether every point is near its place, and the lips, which are too thin for that to tell, run clockwise."""
    residual, modes = affine_fit(face_points)[1] / PUPIL_DISTANCE, _shipped("modes")
    unexplained = residual - modes @ (modes.T @ residual)
    x, y = (residual + _MEAN_FACE / PUPIL_DISTANCE)[LIPS].T
    clockwise = x @ np.roll(y, -1) > y @ np.roll(x, -1)
    return bool(clockwise and np.hypot(*residual.T).max() < _FROM_MEAN and np.hypot(*unexplained.T).max() < _FROM_MODES)


def affine_fit(face_points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The linear map that takes the centred points nearest to the mean face, and what it leaves."""
    given, mean = face_points - face_points.mean(axis=0), _MEAN_FACE - _MEAN_FACE.mean(axis=0)
    linear = np.linalg.lstsq(given, mean)[0]
    return linear, given @ linear - mean


def _check_placing(face_points: np.ndarray, photo: Photo, name: str) -> None:
    height, width = photo.pixels.shape[:2]
    linear = affine_fit(face_points)[0]
    if np.linalg.det(linear) < 0:
        raise InputError(f"{name}: the points form a mirrored face: left and right, or x and y, are swapped")
    if pupil_distance(face_points) < _LEAST_PUPIL_DISTANCE:
        raise InputError(f"{name}: the pupils are under {_LEAST_PUPIL_DISTANCE} pixels apart; points must be in pixels")
    if np.linalg.cond(linear) > 2.5:
        raise InputError(f"{name}: the points form a face that is squashed or in profile")
    if ((face_points >= -1) & (face_points <= [width, height])).all(axis=1).mean() < _LEAST_INSIDE:
        raise InputError(
            f"{name}: the points lie largely outside {photo.name} ({width} x {height} pixels), "
            "so they belong to another photo or another size of it"
        )


def pupil_distance(face_points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(face_points[..., PUPILS[0], :] - face_points[..., PUPILS[1], :], axis=-1)


def is_on_face(place: ArrayLike, face_points: np.ndarray) -> bool:
    """Whether `place`, the mean of other points in the same photo, is that of this face and not of a neighbour."""
    return bool(np.linalg.norm(face_points.mean(axis=0) - place) < pupil_distance(face_points))


def point_error(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each face (..., 68, 2), the mean distance from the truth as a share of its pupil distance."""
    return np.linalg.norm(found - truth, axis=-1).mean(axis=-1) / pupil_distance(truth)


def learn_conversion(foreign: np.ndarray, detected: np.ndarray, ridge: float = 0.3) -> np.ndarray:
    """The conversion that best gives `detected` (k, 68, 2) from the same faces' `foreign` points (k, n, 2).

    The weights are those of locally linear embedding (Roweis and Saul, 2000), with a ridge penalty that grows with
    a point's distance from the one it predicts. So from few faces, even one, it interpolates between neighbours.
    """
    centre = detected.mean(axis=1, keepdims=True)
    scale = pupil_distance(detected)[:, None, None]
    given, wanted = (np.hstack(list((points - centre) / scale)) for points in (foreign, detected))
    gram = given @ given.T
    rows = []
    for target in wanted:
        cross = given @ target
        scatter = gram - cross - cross[:, None] + target @ target  # of the given points about the target
        penalty = ridge * np.diag(scatter) / len(foreign) + 1e-8
        weights = np.linalg.solve(scatter + np.diag(penalty), np.ones(len(gram)))
        rows.append(weights / weights.sum())
    return np.array(rows)
