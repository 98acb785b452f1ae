"""Outside markups to the 68 face points."""

from collections.abc import Mapping

import numpy as np

from faceage_dist.errors import InputError
from faceage_dist.faces.landmark_files import checked_points
from faceage_dist.faces.photo import Photo


class UnknownMarkup(InputError):
    """No conversion is known for this number of points; one can be learned from annotated photos."""


def to_face_points(points: np.ndarray, photo: Photo, name: str, learned: Mapping[int, np.ndarray] = {}) -> np.ndarray:
    points = checked_points(points, name)
    if len(points) != 68:
        raise UnknownMarkup(f"{name}: {len(points)} points are no known markup")
    return points
