"""The mean change within example pairs, at the four levels of localisation of Hubball, Chen and Grant."""

from typing import Any

import numpy as np

from faceage_dist.aging.method import Change, Task
from faceage_dist.database.averages import Group, averages, mean_tone
from faceage_dist.database.pairs import Pairs
from faceage_dist.database.sums import contribution
from faceage_dist.faces.regions import ramp
from faceage_dist.faces.tone import symmetric, without_lighting
from faceage_dist.models.ages import age_at, growth
from faceage_dist.models.morphable import Traits


def global_mean(task: Task) -> Change:
    return mean_difference(task, Group(), task.settings.examples.pairs, alike=False)


def gender_mean(task: Task) -> Change:
    return mean_difference(task, Group(task.subject.gender), task.settings.examples.pairs, alike=False)


def ethnicity_mean(task: Task) -> Change:
    group = Group(ethnicity=task.subject.ethnicity, strict=True)
    return mean_difference(task, group, task.settings.examples.pairs, alike=False)


def local_mean(task: Task) -> Change:
    return mean_difference(task, task.group, task.settings.examples.nearest, alike=True)


def mean_difference(task: Task, group: Group, count: int, alike: bool, from_pairs: bool = True) -> Change:
    """The pairs' mean change, with the age averages making up what their ages miss; without pairs, all of it."""
    averaged = difference_of_averages(task, group)
    basis, legs = task.examples(group, count, alike)
    traits = averaged.traits
    for beyond in (_beyond_averages(task, group, pairs) for pairs in legs if from_pairs):
        # The broad shading of a few pairs is their lamps', and must not be kept with the averages'.
        traits += Traits(beyond.geometry, without_lighting(beyond.tone)) if averaged.form else beyond
    record = averaged.record | {"basis": basis} | _describe(task, legs)
    return Change(traits, record, tuple(legs), form=averaged.form)


def difference_of_averages(task: Task, group: Group) -> Change:
    ages = [task.subject.age, task.target_age]
    task.population.require(*ages)
    before, after = averages(task.population, group, ages)
    support = {
        name: {"people": average.people, "years_off": round(average.years_off, 1)}
        for name, average in (("source", before), ("target", after))
    }
    # Invented people are drawn in the same light at every age.
    form = 1 if task.database.invented else float(ramp(min(before.people, after.people), 40, 120))
    return Change(after.traits - before.traits, {"basis": "averages", "averages": support}, form=form)


def share_of_span(task: Task, pairs: Pairs) -> float:
    """How much of the pairs' change applies: less than all where they span more years than were asked for."""
    return min(
        1.0, float(np.diff(growth(np.array(pairs.ages)))[0] / np.diff(growth(np.array(_mean_ages(task, pairs))))[0])
    )


def _mean_ages(task: Task, pairs: Pairs) -> list[float]:
    ages = task.database.catalog.age[task.encoding.rows]
    return [float(age_at(pairs.weights @ growth(ages[ends]))) for ends in (pairs.firsts, pairs.seconds)]


def _beyond_averages(task: Task, group: Group, pairs: Pairs) -> Traits:
    first, second = (mean_face(task, task.encoding.rows[ends], pairs.weights) for ends in (pairs.firsts, pairs.seconds))
    before, after = averages(task.population, group, _mean_ages(task, pairs))
    return (second - first - (after.traits - before.traits)) * share_of_span(task, pairs)


def mean_face(task: Task, rows: np.ndarray, weights: np.ndarray) -> Traits:
    database = task.database
    rows, places = np.unique(rows, return_inverse=True)
    shares = np.bincount(places, weights / weights.sum()).astype(np.float32)
    photos = zip(shares, database.textures(rows), database.catalog.grey[rows], strict=True)
    total = sum(share * contribution(texture, grey) for share, texture, grey in photos)
    return Traits(symmetric(np.tensordot(shares, database.geometry[rows], 1)), mean_tone(np.asarray(total)))


def _describe(task: Task, legs: list[Pairs]) -> dict[str, Any]:
    catalog, rows = task.database.catalog, task.encoding.rows
    examples, misses = [], []
    for pairs in legs:
        for first, second, weight in zip(rows[pairs.firsts], rows[pairs.seconds], pairs.weights, strict=True):
            ages = catalog.age[[first, second]]
            misses.append(weight * np.abs(ages - pairs.ages).mean() / len(legs))
            examples.append({"person": str(catalog.person[first]), "ages": ages.tolist(), "weight": round(weight, 4)})
    people = len({example["person"] for example in examples})
    return {
        "pairs": {"count": len(examples), "people": people, "years_off": round(sum(misses), 1)},
        "examples": examples,
    }
