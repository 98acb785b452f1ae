"""How much of a method's change it takes to look the target age."""

import numpy as np

from faceage_dist.aging.method import Task
from faceage_dist.database.estimators import estimator
from faceage_dist.errors import InputError
from faceage_dist.models.ages import growth

_AGES = [18, 45, 70]
_GAINS = np.array([[0.8, 1.2, 1.2], [1.05, 1.7, 1.5]])
"""Of shape and of texture. Averaging blurs what it shows of age, most of all in middle age."""
_YOUNGER = (1.25, 1.0)
_PER_GROWTH = 0.5


def gains_to_reach_age(task: Task) -> tuple[float, float]:
    subject = task.subject
    if task.target_age < subject.age:
        return _YOUNGER
    try:
        looks = estimator(task.database, subject.left_out).estimate(subject.face)[0]
    except InputError:  # too few people to learn what ages look like
        looks = subject.age
    # A face that looks young for its age has further to go.
    behind = growth(subject.age) - growth(looks)
    further = 1 + float(np.clip(_PER_GROWTH * behind, -0.35, 0.35))
    shape, texture = (float(np.interp(task.target_age, _AGES, gains)) * further for gains in _GAINS)
    return shape, texture
