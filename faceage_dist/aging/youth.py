"""Making a face younger must take away its own folds and stubble, which the average's don't cancel."""

import cv2
import numpy as np

from faceage_dist.aging.method import Task
from faceage_dist.aging.skin import Skin
from faceage_dist.faces.regions import BEARD, MOUTH, NOSTRILS, grown, ramp, soft
from faceage_dist.faces.tone import blur_within, tone_of
from faceage_dist.models.ages import growth
from faceage_dist.models.morphable import Traits

_MOST_SMOOTHED = 0.45
_BEARD = soft(BEARD & ~grown(MOUTH | NOSTRILS, 1), 1.5)
_FORM = 3
"""Shading broader than this is the form of the face, and its likeness."""


def rejuvenation(task: Task) -> float:
    """The share of the skin's own relief that goes: none when aging forward."""
    years_back = float(growth(task.subject.age) - growth(task.target_age))
    return _MOST_SMOOTHED * float(np.clip(task.settings.finish.detail * years_back / 0.7, 0, 1))


def smoothed_skin(task: Task, skin: Skin) -> Traits:
    """Toward the average skin of the subject's own age, which the method's change then makes young."""
    subject, change = task.subject, Traits.none()
    own = tone_of(subject.face.texture) - task.usual_tone
    lines, stubble = (
        own - blur_within(own, *around) for around in ((skin.bare, _FORM), (skin.bare * (1 - _BEARD), 14))
    )
    # Strong marks are glasses and moles, and stay. A child has no beard, however dark it is.
    faint = skin.bare * ramp(cv2.dilate(np.abs(lines[..., 0]), np.ones((3, 3))), 0.35, 0.15)
    shaved = _BEARD * skin.face * ramp(task.target_age, 18, 12) * (subject.gender != "female")
    change.tone[:] = -rejuvenation(task) * (lines * (faint * (1 - shaved))[..., None] + stubble * shaved[..., None])
    change.tone[..., 1:] *= not subject.face.grey
    return change
