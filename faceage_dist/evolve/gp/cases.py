"""A set of training examples, with what the fits of all components to it have in common."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# Ridge penalties, and a starting belief in each that leans toward the heavy ones.
PENALTIES = np.geomspace(1e-7, 1e2, 28)
PRIOR = PENALTIES / (1 + PENALTIES) ** 1.5 / np.sum(PENALTIES / (1 + PENALTIES) ** 1.5)
# The error, as a share of the target's variance, below which a fit counts as exact.
EXACT = 1e-7


class Ridges(NamedTuple):
    """The fits of the k targets on the variables alone. The fields are those of `sums.Sum` and `sums.Fit`."""

    constants: np.ndarray
    slopes: np.ndarray
    errors: np.ndarray
    costs: np.ndarray
    residuals: np.ndarray
    passed: np.ndarray


@dataclass(frozen=True)
class Cases:
    columns: np.ndarray  # (d, n) float32
    targets: np.ndarray  # (k, n)
    weights: np.ndarray  # (n,) summing to 1
    counts: np.ndarray  # (k,) how many independent examples these are worth
    means: np.ndarray  # (d,)
    axes: np.ndarray  # (r, n) the variables' principal axes, orthonormal under the weights
    slopes: np.ndarray  # (r, d) each axis in terms of the centred variables
    passed: np.ndarray  # (penalties, r) the share of each axis that each penalty lets through
    penalty_costs: np.ndarray  # (penalties,) what each penalty adds to -2 log evidence
    ridges: Ridges


def beliefs(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From costs (-2 log evidence) along the last axis: the probability of each choice, and the cost of them all."""
    least = costs.min(axis=-1)
    odds = np.exp((least[..., None] - costs) / 2)
    total = odds.sum(axis=-1)
    return odds / total[..., None], least - 2 * np.log(total)


def person_starts(people: np.ndarray) -> np.ndarray:
    """Where each person's examples begin in the sorted `people`, for `np.add.reduceat`."""
    return np.concatenate([[True], people[1:] != people[:-1]]).nonzero()[0]


def training_cases(columns: np.ndarray, targets: np.ndarray, people: np.ndarray, weights: np.ndarray) -> Cases:
    weights = weights / weights.sum()
    means = columns @ weights
    centred = columns - means[:, None]
    spreads = np.sqrt(centred**2 @ weights)
    # Half way to standardised: a variable that varies more is likelier to matter, and rounding noise not at all.
    divisors = np.where(spreads > 1e-5, np.sqrt(spreads * spreads.mean()), np.inf)
    scaled = centred / divisors[:, None]
    variances, directions = np.linalg.eigh((scaled * weights) @ scaled.T)
    real = variances > 1e-8
    slopes = (directions[:, real] / np.sqrt(variances[real])).T / divisors
    axes, ratios = slopes @ centred, variances[real] / (PENALTIES[:, None] * len(columns))
    passed, complexity = ratios / (1 + ratios), np.log1p(ratios).sum(axis=1)

    target_means = targets @ weights
    residuals = deviations = targets - target_means[:, None]
    weighted_axes, starts, belief = axes * weights, person_starts(people), PRIOR[None]
    along = deviations @ weighted_axes.T
    errors = (deviations**2 @ weights)[:, None] - along**2 @ passed.T + EXACT
    log_errors, most = np.log(errors), max(1, 1 / (weights @ weights) - 1)
    # Each round of ridge fits refines the counts, and lets the components vote on the penalty.
    for _ in range(3):
        # One person's examples share their errors. The count follows from how much the slopes vary between people.
        variation = np.square(np.add.reduceat(residuals[:, None] * weighted_axes, starts, axis=2)).sum(axis=(1, 2))
        counts = (len(axes) * (residuals**2 @ weights) / (variation + 1e-30)).clip(1, most)
        penalty_costs = complexity - 2 * np.log((belief.sum(axis=0) + PRIOR) / (len(belief) + 1))
        belief, costs = beliefs(counts[:, None] * log_errors + penalty_costs)
        on_axes = belief @ passed * along
        residuals = deviations - on_axes @ axes
    fitted = on_axes @ slopes
    ridges = Ridges(target_means - fitted @ means, fitted, np.vecdot(belief, errors), costs, residuals, belief @ passed)
    return Cases(columns, targets, weights, counts, means, axes, slopes, passed, penalty_costs, ridges)
