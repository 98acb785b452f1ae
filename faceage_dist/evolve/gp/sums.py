"""The weights of a formula: a constant, a ridge-penalised weight for each variable, and a free one for each term."""

from dataclasses import dataclass

import numpy as np

from faceage_dist.evolve.gp.cases import EXACT, Cases, beliefs
from faceage_dist.evolve.gp.terms import Term, evaluate, size, summands

# What a node must earn, in twice the log likelihood: about the length of its description.
NODE_COST = 5.0
MAX_TERMS = 8
_NONE = np.empty(0)


@dataclass(frozen=True)
class Sum:
    constant: float
    slopes: np.ndarray  # (d,)
    terms: tuple[Term, ...] = ()
    weights: tuple[float, ...] = ()

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        total = self.constant + self.slopes @ columns
        for weight, term in zip(self.weights, self.terms, strict=True):
            total += weight * evaluate(term, columns)
        return total

    def toward(self, other: "Sum", share: float) -> "Sum":
        """From this sum, which has no terms, a share of the way to another."""
        if share == 0:
            return self
        constant = self.constant + share * (other.constant - self.constant)
        slopes = self.slopes + share * (other.slopes - self.slopes)
        return Sum(constant, slopes, other.terms, tuple(share * weight for weight in other.weights))


@dataclass(frozen=True)
class Fit:
    sum: Sum
    error: float  # weighted mean squared error plus the ridge penalty
    cost: float  # -2 log evidence, plus the cost of the terms' nodes
    residual: np.ndarray  # (n,)
    passed: np.ndarray  # (r,)
    term_values: np.ndarray  # (terms, n) centred
    term_worth: np.ndarray  # (terms,) how much the cost would rise without each


def linear_fit(cases: Cases, component: int) -> Fit:
    """What `fit_sum` gives with no terms, from the work already done for all the components at once."""
    constant, slopes, error, cost, residual, passed = [field[component] for field in cases.ridges]
    return Fit(Sum(constant, slopes), error, cost, residual, passed, _NONE, _NONE)


def fit_sum(cases: Cases, component: int, terms: tuple[Term, ...]) -> Fit:
    """Bayesian ridge regression: the mean of the fits with each penalty, weighted by their evidence."""
    values = np.array([*(evaluate(term, cases.columns) for term in terms), cases.targets[component]])
    means = values @ cases.weights
    values -= means[:, None]
    weighted = values * cases.weights
    along = weighted @ cases.axes.T
    products = weighted @ values.T
    # The slight addition lets terms that are the same in effect be inverted.
    products.flat[:: len(values) + 1] = products.diagonal() * (1 + 1e-10) + 1e-20
    grams = products - (along * cases.passed[:, None, :]) @ along.T
    inverses = np.linalg.inv(grams[:, :-1, :-1])
    weights = (inverses @ grams[:, :-1, -1:])[..., 0]
    errors = np.maximum(grams[:, -1, -1] - np.vecdot(weights, grams[:, -1, :-1]), 0) + EXACT
    count, node_costs = cases.counts[component], NODE_COST * np.array([size(term) for term in terms])
    belief, cost = beliefs(count * np.log(errors) + cases.penalty_costs)
    rises = weights**2 / abs(inverses.diagonal(axis1=1, axis2=2))
    worth = count * belief @ np.log1p(rises / errors[:, None]) - node_costs
    on_axes = belief @ (cases.passed * (along[-1] - weights @ along[:-1]))
    weights, slopes = belief @ weights, on_axes @ cases.slopes
    constant = means[-1] - weights @ means[:-1] - slopes @ cases.means
    residual = values[-1] - weights @ values[:-1] - on_axes @ cases.axes
    total = Sum(constant, slopes, terms, tuple(weights.tolist()))
    return Fit(total, belief @ errors, cost + node_costs.sum(), residual, belief @ cases.passed, values[:-1], worth)


def with_terms(cases: Cases, component: int, fit: Fit, offered: list[Term]) -> Fit:
    """The sum with the offered terms' summands in it and all that does not pay taken out, or `fit` if no better."""
    terms = tuple(dict.fromkeys([*fit.sum.terms, *(part for term in offered for part in summands(term))]))
    while terms != fit.sum.terms:
        trial = fit_sum(cases, component, terms) if terms else linear_fit(cases, component)
        if len(terms) <= MAX_TERMS and all(worth > 0 for worth in trial.term_worth):
            return trial if trial.cost < fit.cost else fit
        weakest = np.argmin(trial.term_worth)
        terms = terms[:weakest] + terms[weakest + 1 :]
    return fit


def scoring_rows(cases: Cases, fit: Fit, width: int) -> np.ndarray:
    """For `generations.gain`: the weights, the weighted residual, and the weighted directions that the sum has."""
    known = np.sqrt(fit.passed)[:, None] * cases.axes
    if fit.sum.terms:
        novel = fit.term_values - (fit.term_values * cases.weights) @ known.T @ known
        variances, directions = np.linalg.eigh((novel * cases.weights) @ fit.term_values.T)
        real = variances > 1e-12 * variances[-1]
        known = np.concatenate([known, (directions[:, real] / np.sqrt(variances[real])).T @ novel])
    rows = np.zeros((2 + (len(known) + 3) // 4 * 4, width), np.float32)
    used = rows[: 2 + len(known), : len(cases.weights)]
    used[0], used[1], used[2:] = cases.weights, cases.weights * fit.residual, cases.weights * known
    return rows
