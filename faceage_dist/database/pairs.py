"""The search for example pairs: photos of one person near both ages, who looked like the subject at the first."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from faceage_dist.database.averages import Group
from faceage_dist.database.encoding import Encoding
from faceage_dist.database.population import person_numbers
from faceage_dist.models.ages import age_at, growth
from faceage_dist.models.morphable import Code

_ENOUGH_PEOPLE = 5
_MOST_LEGS = 4
_MOST_WEIGHT = 2
"""Of one person, against the last of the nearest few."""
_SEARCHED_MODES = 10
_PHOTOS_AN_AGE = 8


@dataclass(frozen=True)
class Pairs:
    """Example pairs for one stretch of age, the nearest first. `firsts` and `seconds` index the encoding's rows."""

    ages: tuple[float, float]
    firsts: np.ndarray
    seconds: np.ndarray
    people: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class Search:
    encoding: Encoding
    allowed: np.ndarray
    """For each row of the database, whether it may be an example."""
    group: Group
    like: Code | None
    """Without a face to be like, the pairs are those nearest in age."""
    count: int
    tolerance: float
    hand_picked: bool = False

    def examples(self, source_age: float, target_age: float) -> tuple[str, list[Pairs]]:
        """The step to which the search had to fall back, and the pairs of each stretch of age."""
        for step, tolerance in (("pairs", self.tolerance), ("widened", 2 * self.tolerance)):
            if found := self._between(source_age, target_age, tolerance):
                return step, [found]
        for count in range(2, _MOST_LEGS + 1):
            stops = age_at(np.linspace(growth(source_age), growth(target_age), count + 1)).tolist()
            legs = [self._between(start, end, 2 * self.tolerance) for start, end in pairwise(stops)]
            if all(legs):
                return "chained", [leg for leg in legs if leg]
        return "averages", []

    def _between(self, start: float, end: float, tolerance: float) -> Pairs | None:
        database, rows = self.encoding.population.database, self.encoding.rows
        catalog = database.catalog
        stages, people = growth(catalog.age[rows]), person_numbers(database)[rows]
        misses = [(stages - growth(age)) / tolerance for age in (start, end)]
        early, late = (_nearest_of_each(people, np.where(self.allowed[rows], np.abs(miss), np.inf)) for miss in misses)
        low, high = (np.searchsorted(people[late], people[early], side) for side in ("left", "right"))
        firsts = np.repeat(early, high - low)
        seconds = late[np.arange(len(firsts)) + np.repeat(high - np.cumsum(high - low), high - low)]
        span = growth(end) - growth(start)
        forward = (stages[seconds] - stages[firsts]) / span > 0.4
        firsts, seconds = firsts[forward], seconds[forward]
        if len(np.unique(people[firsts])) < (1 if self.hand_picked else _ENOUGH_PEOPLE):
            return None

        distances = (misses[0][firsts] ** 2 + misses[1][seconds] ** 2) / 2
        distances -= 0.5 * np.log(self.group.affinity(catalog.gender[rows[firsts]], catalog.ethnicity[rows[firsts]]))
        for codes, own in zip(self.encoding.deviations, self.like or (), strict=False):
            gaps = ((codes[firsts] - own)[:, :_SEARCHED_MODES] ** 2).sum(axis=1)
            distances += gaps / (gaps.mean() + 1e-9)
        # Each further pair of one person counts as further away, up to a limit, so that nobody fills the subset.
        order = np.argsort(distances, kind="stable")
        repeats = rank_within(people[firsts[order]])
        costs = np.where(
            repeats < max(self.count // _ENOUGH_PEOPLE, 1), distances[order] + 2 * np.log1p(repeats), np.inf
        )
        chosen = order[np.argsort(costs, kind="stable")[: min(self.count, np.isfinite(costs).sum())]]
        _, person, pairs_of = np.unique(people[firsts[chosen]], return_inverse=True, return_counts=True)
        weights = np.exp((distances.min() - distances[chosen]) / 3) / pairs_of[person] ** 0.75
        shares = np.bincount(person, weights)
        weights *= np.minimum(_MOST_WEIGHT * np.sort(shares)[-_ENOUGH_PEOPLE:][0] / shares, 1)[person]
        return Pairs((start, end), firsts[chosen], seconds[chosen], people[firsts[chosen]], weights / weights.sum())


def rank_within(labels: np.ndarray) -> np.ndarray:
    """For each entry, how many before it have the same label."""
    order = np.argsort(labels, kind="stable")
    ranks = np.empty(len(labels), int)
    ranks[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return ranks


def _nearest_of_each(people: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """The few photos of each person that miss by least, and by at most 1, sorted by person."""
    near = np.flatnonzero(misses <= 1)
    near = near[np.lexsort((misses[near], people[near]))]
    return near[rank_within(people[near]) < _PHOTOS_AN_AGE]
