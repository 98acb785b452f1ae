"""How much of a method's change it takes to look the target age."""

import numpy as np

from faceage_dist.aging.method import Task
from faceage_dist.aging.skin import Skin
from faceage_dist.database.estimators import estimator
from faceage_dist.errors import InputError
from faceage_dist.faces.regions import ramp
from faceage_dist.models.ages import growth

_AGES = [14, 25, 45, 70]
_GAINS = np.array([[0.75, 0.9, 1.15, 1.2], [0.85, 1.1, 1.75, 1.6]])
"""Of shape and of texture. Averaging blurs what it shows of age, most of all in middle age."""
_YOUNGER = (1.15, 1.0)
_PER_GROWTH = 0.5
_IN_OLD_AGE = {"real": (0.9, 1.15), "invented": (0.7, 1.1)}
"""On fair and on dark skin, where the same change shows less. Invented people are drawn sharper than averages are."""
_IN_YOUTH = {"female": -0.2, "male": 0.1}
"""Make-up passes for age in the averages of young women, and stubble averages out in those of young men."""


def gains_to_reach_age(task: Task, skin: Skin) -> tuple[float, float]:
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
    further *= 1 + _IN_YOUTH.get(subject.gender, 0) * float(ramp(task.target_age, 36, 22))
    on_this_skin = np.interp(skin.depth, (0, 0.5), _IN_OLD_AGE["invented" if task.database.invented else "real"])
    further *= float(on_this_skin ** ramp(task.target_age, 45, 70))
    shape, texture = (float(np.interp(task.target_age, _AGES, gains)) * further for gains in _GAINS)
    return shape, texture
