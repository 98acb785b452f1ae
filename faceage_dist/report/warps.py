"""Pictures of a warp: where each control has influence, and what it does to a chequerboard."""

import cv2
import numpy as np

from faceage_dist.faces.markup import BROWS, CANVAS, EYES, JAW, LIPS
from faceage_dist.warp.nurbf import Nurbf, influence_at, lattice
from faceage_dist.warp.render import chequerboard, warp_picture

_ZOOM = 1.5
_SIZE = round(CANVAS[1] * _ZOOM), round(CANVAS[0] * _ZOOM)
_FIELD_STEP = 2
_CONTOURS = 6
# Controls far enough apart for their fields to be told apart: pupils, nose, chin, the sides of the jaw, forehead.
_SHOWN = {31: (37, 99, 235), 36: (13, 148, 136), 67: (217, 119, 6), 7: (220, 38, 38), 3: (147, 51, 234),
          11: (77, 124, 15), 70: (219, 39, 119)}  # fmt: skip


def influence_picture(nurbf: Nurbf, geometry: np.ndarray) -> np.ndarray:
    """The fields of a few controls over the face's outline, each in its own colour, in bands of equal influence."""
    xs, ys = (np.arange(0, side, _FIELD_STEP) + (_FIELD_STEP - 1) / 2 for side in CANVAS[::-1])
    fields = influence_at(nurbf, geometry, lattice(xs, ys))[list(_SHOWN)].reshape(-1, len(ys), len(xs))
    fields = np.array([cv2.resize(field / field.max(), _SIZE) for field in fields])
    strengths = np.arange(_CONTOURS + 1)[:, None] / _CONTOURS
    palette = np.array([255 + strengths * (np.array(colour) - 255) for colour in _SHOWN.values()], np.uint8)
    picture = palette[fields.argmax(axis=0), (fields.max(axis=0) * _CONTOURS).astype(int)]
    for point in _on_picture(geometry[list(_SHOWN)]):
        cv2.circle(picture, point, 40, (0, 0, 0), -1, cv2.LINE_AA, shift=4)
    return _outlined(picture, geometry, (40, 40, 40))


def chequerboard_picture(nurbf: Nurbf, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    pale = chequerboard(_SIZE[::-1], 12) // 2 + 128
    warped = warp_picture(pale, source, target, np.eye(2, 3) * _ZOOM, nurbf)
    return _outlined(warped, target, (200, 20, 20))


def _outlined(picture: np.ndarray, geometry: np.ndarray, colour: tuple[int, int, int]) -> np.ndarray:
    lines = [JAW, *([*loop, loop[0]] for loop in (*BROWS, *EYES, LIPS))]
    return cv2.polylines(picture, [_on_picture(geometry[line]) for line in lines], False, colour, 1, cv2.LINE_AA, 4)


def _on_picture(points: np.ndarray) -> np.ndarray:
    """In sixteenths of a pixel, as OpenCV draws them."""
    return np.rint(points * _ZOOM * 16).astype(np.int32)
