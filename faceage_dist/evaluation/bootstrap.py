"""Intervals by bootstrap over people, since one person's photos are not independent.

A figure is an array: its value on the people as they are, then on each resample. The same people always get the same
resamples, so subtracting two figures gives their paired difference.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

RESAMPLES = 1000
_MOST_RESAMPLED = 2000

Figures = dict[str, np.ndarray]
Interval = dict[str, float]


def number_people(people: Sequence[str]) -> np.ndarray:
    """Each entry's person as a number from 0. Very many are resampled in fixed groups, which bounds the memory."""
    return np.unique(people, return_inverse=True)[1] % _MOST_RESAMPLED


@lru_cache(maxsize=4)
def draws(people: int) -> np.ndarray:
    """(1 + RESAMPLES, people): how often each person counts."""
    drawn = np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), RESAMPLES)
    return np.vstack([np.ones(people), drawn])


def resampled_mean(values: Sequence[float] | np.ndarray, person: np.ndarray) -> np.ndarray:
    """The figure for the mean of the values that aren't NaN. `person` numbers each value's person from 0."""
    known = ~np.isnan(values)
    totals, counts = np.bincount(person, np.where(known, values, 0)), np.bincount(person, known)
    with np.errstate(invalid="ignore"):
        return (draws(len(counts)) @ totals) / (draws(len(counts)) @ counts)


def intervals(figures: Mapping[str, np.ndarray]) -> dict[str, Interval]:
    """Each figure that has a value, with its 95% interval."""
    return {
        name: dict(
            zip(("value", "low", "high"), map(float, (each[0], *np.nanpercentile(each[1:], [2.5, 97.5]))), strict=True)
        )
        for name, each in figures.items()
        if np.isfinite(each[0])
    }


def difference(first: Figures, second: Figures) -> dict[str, Interval]:
    """`first` minus `second`, both measured on the same photos."""
    return intervals({name: first[name] - second[name] for name in first})
