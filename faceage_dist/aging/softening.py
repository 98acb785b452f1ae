"""The subject's own folds and dimples, which belong to their age and which the average's don't cancel."""

import cv2
import numpy as np

from faceage_dist.aging.method import Task
from faceage_dist.aging.skin import Skin
from faceage_dist.faces.regions import EYEBROWS, INNER_FACE, MOUTH, ellipses, grown, ramp, soft
from faceage_dist.faces.tone import blur, blur_within
from faceage_dist.models.morphable import Traits

_MOST_SMOOTHED = 0.3
_OUTGROWN = ((3, 15), (0.5, 0.2))
"""By the subject's age: an infant's folds are fat, and an adult's are there to stay."""
_MARKS = (0.35, 0.15)
_PLAIN_SKIN = INNER_FACE * (1 - soft(grown(EYEBROWS | MOUTH, 3) | ellipses(24, 2, 15, 7) | ellipses(0, 26, 17, 14), 2))
_FORM = 3
"""Shading broader than this is the form of the face, and its likeness."""


def rejuvenation(task: Task) -> float:
    """The share of the skin's own relief that goes: none when aging forward."""
    return _MOST_SMOOTHED * float(np.clip(task.settings.finish.detail * -task.span / 0.7, 0, 1))


def softened_skin(task: Task, skin: Skin) -> Traits:
    """Toward the average skin of the subject's own age, which the method's change then ages or makes young."""
    own = task.own_tone - task.usual_tone
    return _outgrown(task, np.ascontiguousarray(own[..., 0]), skin) if task.span > 0 else _undone(task, own, skin)


def _outgrown(task: Task, own: np.ndarray, skin: Skin) -> Traits:
    """Left whole under the new folds, those of a smile or a frown would make the face look too old."""
    change, shading = Traits.none(), own - blur(own, 8)
    share = float(np.interp(task.subject.age, *_OUTGROWN)) * min(task.settings.finish.detail * task.span / 0.4, 1)
    change.tone[..., 0] = -share * shading * _PLAIN_SKIN * _faint(own - blur(own, _FORM))
    return change


def _faint(lines: np.ndarray) -> np.ndarray:
    """Strong marks are glasses and moles, and stay."""
    return ramp(cv2.dilate(np.abs(lines), np.ones((3, 3))), *_MARKS)


def _undone(task: Task, own: np.ndarray, skin: Skin) -> Traits:
    change, lines = Traits.none(), own - blur_within(own, skin.bare, _FORM)
    change.tone[:] = -rejuvenation(task) * lines * (skin.bare * _faint(lines[..., 0]))[..., None]
    change.tone[..., 1:] *= not task.subject.face.grey
    return change
