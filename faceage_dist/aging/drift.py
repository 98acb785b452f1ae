"""The part of a change of tone that is really movement: an iris that shrinks, a brow that widens, a lip that thins.

Painted, it would be the average face's feature on top of the subject's. Moved, the feature stays the subject's own.
"""

import cv2
import numpy as np

from faceage_dist.faces.flow import flow_between, moved
from faceage_dist.faces.regions import INNER_FACE
from faceage_dist.faces.tone import HALF, blur, unfold

_SHARE = 0.6
_FURTHEST = 2.5
_LEFT_HALF = np.s_[60:188, 20 : HALF + 8]


def split_drift(usual: np.ndarray, change: np.ndarray, movable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each canvas pixel is read from (H, W, 2), and the tone to paint first, that make `change` of `usual`."""
    later = usual + change
    moves = np.zeros((*usual.shape[:2], 2), np.float32)
    moves[_LEFT_HALF] = flow_between(_edges(later), _edges(usual), fine=True)
    moves = unfold(np.clip(blur(moves, 1.2), -_FURTHEST, _FURTHEST)[:, :HALF])
    moves[:, HALF:, 0] *= -1
    moves *= _SHARE * (INNER_FACE * movable)[..., None]
    return moves, moved(later, -moves, cv2.INTER_CUBIC) - usual


def _edges(tone: np.ndarray) -> np.ndarray:
    """At even contrast, so that a brow that only darkens doesn't seem to move."""
    brightness = np.ascontiguousarray(tone[..., 0])
    detail = brightness - blur(brightness, 5)
    return (detail / np.sqrt(blur(detail**2, 6) + 4e-4))[_LEFT_HALF]
