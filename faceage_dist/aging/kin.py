"""Further photos of the subject, and photos of relatives, as evidence of how the subject will look."""

import numpy as np

from faceage_dist.aging.method import Task
from faceage_dist.models.ages import growth
from faceage_dist.models.morphable import Traits

_RELATIVE = 0.2
"""A parent or sibling shares half the genes, and genes are not the whole of a face."""
_FORGETTING = 0.35
"""The stretch of growth over which a photo loses most of what it says of another age."""


def toward_kin(task: Task) -> Traits:
    """The move from the subject's traits in one photo to their weighted mean over all the photos."""
    subject = task.subject
    codes = [task.code] + [
        task.encoding.deviation(kin.face, kin.age, kin.gender, subject.ethnicity) for kin in subject.kin
    ]
    distances = np.abs(growth(np.array([subject.age] + [kin.age for kin in subject.kin])) - growth(task.target_age))
    weights = np.exp(-distances / _FORGETTING) * [1, *(1 if kin.same_person else _RELATIVE for kin in subject.kin)]
    # Close to the photo's own age nothing else is needed, and the picture must meet the photo there.
    share = min(distances[0] / 0.3, 1)
    shape, texture = (np.average(part, axis=0, weights=weights) - part[0] for part in zip(*codes, strict=True))
    return task.encoding.model.change((shape, texture)) * share
