"""A set of training examples, with what the fits of all components to it have in common."""

from dataclasses import dataclass

import numpy as np

# Ridge penalties, and a starting belief in each that leans toward the heavy ones.
PENALTIES = np.geomspace(1e-7, 1e2, 28)
PRIOR = PENALTIES / (1 + PENALTIES) ** 1.5 / np.sum(PENALTIES / (1 + PENALTIES) ** 1.5)
# The error, as a share of the target's variance, below which a fit counts as exact.
EXACT = 1e-7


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
    # The ridge fits of the targets on the variables alone.
    linear_beliefs: np.ndarray  # (k, penalties)
    linear_errors: np.ndarray  # (k,)
    linear_costs: np.ndarray  # (k,)
    linear_on_axes: np.ndarray  # (k, r)


def beliefs(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From costs (-2 log evidence) along the last axis: the probability of each choice, and the cost of them all."""
    least = costs.min(axis=-1)
    odds = np.exp((least[..., None] - costs) / 2)
    total = odds.sum(axis=-1)
    return odds / total[..., None], least - 2 * np.log(total)


def person_sums(values: np.ndarray, people: np.ndarray) -> np.ndarray:
    """(..., n) -> (..., people). `people` is sorted."""
    return np.add.reduceat(values, np.unique(people, return_index=True)[1], axis=-1)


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

    deviations = targets - (targets @ weights)[:, None]
    along = (deviations * weights) @ axes.T
    errors = (deviations**2 @ weights)[:, None] - along**2 @ passed.T + EXACT
    on_axes, belief = np.zeros_like(along), PRIOR[None]
    # Each round of ridge fits refines the counts, and lets the components vote on the penalty.
    for _ in range(3):
        counts = _independent_examples(deviations - on_axes @ axes, axes, people, weights)
        penalty_costs = complexity - 2 * np.log((belief.sum(axis=0) + PRIOR) / (len(belief) + 1))
        belief, costs = beliefs(counts[:, None] * np.log(errors) + penalty_costs)
        on_axes = belief @ passed * along
    linear = belief, (belief * errors).sum(axis=1), costs, on_axes
    return Cases(columns, targets, weights, counts, means, axes, slopes, passed, penalty_costs, *linear)


def _independent_examples(
    residuals: np.ndarray, axes: np.ndarray, people: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """One person's examples share their errors. The count follows from how much the slopes vary between people."""
    variation = (person_sums((residuals * weights)[:, None] * axes, people) ** 2).sum(axis=(1, 2))
    counts = len(axes) * (residuals**2 @ weights) / (variation + 1e-30)
    return np.minimum(counts, 1 / (weights @ weights) - 1).clip(1)
