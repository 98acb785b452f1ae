"""Lips that thin, lids that droop and eyes that dull, each in proportion to the subject's own.

The averages show little of this: detected landmarks barely follow the outline of a lip, and eyes are never painted.
"""

import numpy as np

from faceage_dist.aging.method import Task
from faceage_dist.faces.markup import EYES
from faceage_dist.faces.regions import EYE_OPENINGS, MOUTH, SKIN, TEETH, grown, ramp, soft
from faceage_dist.faces.tone import blur, blur_within
from faceage_dist.models.morphable import Traits

_AGES = (30, 75)
_OUTER_LIPS = [49, 50, 51, 52, 53, 55, 56, 57, 58, 59]
_INNER_LIPS = [65, 65, 64, 63, 63, 62, 62, 61, 60, 60]
_THINNED, _DROOPED = 0.25, 0.06
_WHITES_DULLED, _LASHES_FADED, _LIPS_PALED = 0.35, 0.1, 0.4
_EYES = soft(grown(EYE_OPENINGS, 2), 1.2)
_LIPS = soft(MOUTH & ~grown(TEETH, 1), 1.2)[..., None]


def faded_features(task: Task) -> Traits:
    """Backward, the features fill out and brighten again."""
    subject, own, change = task.subject, task.own_tone, Traits.none()
    share = min(task.settings.finish.detail, 2) * float(ramp(task.target_age, *_AGES) - ramp(subject.age, *_AGES))
    if not share:
        return change
    heights = subject.face.geometry[:, 1]
    change.geometry[_OUTER_LIPS, 1] = _THINNED * (heights[_INNER_LIPS] - heights[_OUTER_LIPS])
    for _, upper, _, lower in EYES:
        change.geometry[upper, 1] = _DROOPED * (heights[lower] - heights[upper])
    brightness = np.ascontiguousarray(own[..., 0])
    contrast = brightness - blur(brightness, 4)
    change.tone[..., 0] = -_EYES * contrast * np.where(contrast > 0, _WHITES_DULLED, _LASHES_FADED)
    if not subject.face.grey:
        change.tone[..., 1:] = -_LIPS_PALED * _LIPS * (own - blur_within(own, SKIN, 8))[..., 1:]
    return change * share
