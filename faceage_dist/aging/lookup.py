"""Lanitis's lookup table: add the difference between the mean appearance parameters at the two ages."""

import numpy as np

from faceage_dist.aging.appearance import Photos, photos_for, traits_of_step
from faceage_dist.aging.method import Change, Task
from faceage_dist.models.ages import growth

_LEAST_PHOTOS = 12


def lookup(task: Task) -> Change:
    task.population.require(task.subject.age, task.target_age)
    photos = photos_for(task)
    (before, source), (after, target) = (_entry(photos, age) for age in (task.subject.age, task.target_age))
    record = {"basis": "averages", "averages": {"source": source, "target": target}}
    return Change(traits_of_step(task.subject.face, photos.model, after - before), record)


def _entry(photos: Photos, age: float) -> tuple[np.ndarray, dict[str, float]]:
    """The mean parameters at `age`, and what they rest on. Where photos are few, the nearest ages join in."""
    distances = np.abs(growth(photos.ages) - growth(age))
    near = distances <= np.sort(distances)[:_LEAST_PHOTOS][-1]
    years_off = round(float(np.abs(photos.ages[near] - age).mean()), 1)
    return photos.parameters[near].mean(axis=0), {"people": len(set(photos.people[near])), "years_off": years_off}
