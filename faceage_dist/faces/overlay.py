"""A picture for checking and correcting landmarks."""

import cv2
import numpy as np

from faceage_dist.faces.markup import transform
from faceage_dist.faces.nets import Pyramid, Square

_SIZE = 1200
_GREEN, _WHITE, _BLACK = (0, 255, 0), (255, 255, 255), (0, 0, 0)


def draw_overlay(pixels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The face, enlarged, with its points numbered from 0 and rulers in the coordinates of a .pts file."""
    square = Square((points.min(axis=0) + points.max(axis=0)) / 2, 1.3 * np.ptp(points, axis=0).max())
    overlay = Pyramid(pixels).sample(square, _SIZE, cv2.BORDER_CONSTANT)
    corner, zoom = square.place(np.zeros(2)), _SIZE / square.side
    to_overlay = np.c_[np.eye(2), -corner] * zoom - [0, 0, 0.5]
    for number, (x, y) in enumerate(np.rint(transform(to_overlay, points)).astype(int).tolist()):
        cv2.circle(overlay, (x, y), 4, _BLACK, -1, cv2.LINE_AA)
        cv2.circle(overlay, (x, y), 3, _GREEN, -1, cv2.LINE_AA)
        _label(overlay, str(number), x + 5, y - 4)
    step = int(np.ceil(square.side / 100)) * 10
    for count in range(1, 11):
        marks = (corner // step + count) * step
        x, y = np.rint(transform(to_overlay, marks - 1)).astype(int).tolist()
        cv2.line(overlay, (x, 0), (x, 14), _GREEN, 2)
        cv2.line(overlay, (0, y), (14, y), _GREEN, 2)
        _label(overlay, f"x {marks[0]:.0f}", x + 4, 16)
        _label(overlay, f"y {marks[1]:.0f}", 18, y + 5)
    return overlay


def _label(picture: np.ndarray, text: str, x: int, y: int) -> None:
    for shift, colour in ((1, _BLACK), (-1, _BLACK), (0, _WHITE)):
        cv2.putText(picture, text, (x + shift, y + shift), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)
