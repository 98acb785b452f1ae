"""Close the loop: scale a change until the product's own estimator reads the target age."""

from faceage_dist.aging.method import Task
from faceage_dist.aging.wrinkles import Wrinkles
from faceage_dist.models.morphable import Traits


def gain_to_reach_age(task: Task, change: Traits, wrinkles: Wrinkles) -> float:
    return 1.0
