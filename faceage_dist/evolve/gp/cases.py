"""A set of training examples, with what the fits of all components to it have in common."""

from dataclasses import dataclass

import numpy as np

from faceage_dist.evolve.gp.ridge import PENALTIES, Basis, settle


@dataclass(frozen=True)
class Cases:
    columns: np.ndarray  # (d, n) float32
    targets: np.ndarray  # (k, n)
    basis: Basis
    recipes: np.ndarray  # (r, 1 + d) each axis as a constant and a weight for each variable
    counts: np.ndarray  # (k,) how many independent examples these are worth
    penalty_costs: np.ndarray  # (penalties,) what each penalty adds to -2 log evidence


def training_cases(columns: np.ndarray, targets: np.ndarray, people: np.ndarray, weights: np.ndarray) -> Cases:
    """`people` is sorted."""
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
    ratios = variances[real] / (PENALTIES[:, None] * len(columns))

    # The first axis is the constant, which no penalty holds back.
    axes, passed = np.ones((1 + len(slopes), len(weights))), np.ones((len(PENALTIES), 1 + len(slopes)))
    recipes = np.eye(len(axes), 1 + len(columns))
    axes[1:], passed[:, 1:] = slopes @ centred, ratios / (1 + ratios)
    recipes[1:, 0], recipes[1:, 1:] = -slopes @ means, slopes
    basis = Basis(weights, axes, passed)
    columns = np.array(columns, order="C")
    for array in (*basis, columns):
        array.flags.writeable = False  # as Ray hands them over, so that one compiled signature does
    deviations = np.subtract(targets, (targets @ weights)[:, None], order="C")
    return Cases(columns, targets, basis, recipes, *settle(basis, deviations, people, np.log1p(ratios).sum(axis=1)))
