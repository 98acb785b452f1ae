"""How much of a method's change it takes to look the target age."""

import numpy as np

from faceage_dist.aging.method import Task
from faceage_dist.database.estimators import estimator
from faceage_dist.errors import InputError
from faceage_dist.models.ages import growth

_AGES = [18, 45, 70]
_GAINS = np.array([[0.85, 1.2, 1.35], [1.15, 1.65, 1.85]])
"""Of shape and of texture. Averaging blurs what it shows of age, and the more so the older the faces are."""
_PER_GROWTH = 0.5


def gains_to_reach_age(task: Task) -> tuple[float, float]:
    subject = task.subject
    try:
        looks = estimator(task.database, subject.left_out).estimate(subject.face)[0]
    except InputError:  # too few people to learn what ages look like
        looks = subject.age
    # A face that looks young for its age has further to go forward, and less far back.
    behind = (growth(subject.age) - growth(looks)) * np.sign(task.target_age - subject.age)
    further = 1 + float(np.clip(_PER_GROWTH * behind, -0.35, 0.35))
    shape, texture = (float(np.interp(max(subject.age, task.target_age), _AGES, gains)) * further for gains in _GAINS)
    return shape, texture
