"""The weights of a formula: a constant, a ridge-penalised weight for each variable, and a free one for each term."""

from typing import NamedTuple

import numpy as np

from faceage_dist.evolve.gp.cases import Cases
from faceage_dist.evolve.gp.ridge import refit
from faceage_dist.evolve.gp.terms import Term, evaluate, size, summands

# What a node must earn, in twice the log likelihood: about the length of its description.
NODE_COST = 5.0
MAX_TERMS = 8


class Sum(NamedTuple):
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


class Fit(NamedTuple):
    sum: Sum
    error: float  # weighted mean squared error plus the ridge penalty
    cost: float  # -2 log evidence, plus the cost of the terms' nodes
    beliefs: np.ndarray  # (penalties,)
    values: np.ndarray  # (terms + 1, n) of the terms, and the residual
    term_worth: list[float]  # how much the cost would rise without each term


def fit_sum(cases: Cases, component: int, terms: tuple[Term, ...] = ()) -> Fit:
    values = np.array([*(evaluate(term, cases.columns) for term in terms), cases.targets[component]])
    penalty_costs = cases.penalty_costs.copy()  # Ray's arrays are read-only, which numba would compile anew for
    beliefs, weights, rises, error, cost = refit(cases.basis, values, cases.counts[component], penalty_costs)
    linear, node_costs = weights[len(terms) :] @ cases.recipes, [NODE_COST * size(term) for term in terms]
    total = Sum(linear[0], linear[1:], terms, tuple(weights[: len(terms)].tolist()))
    worth = [rise - paid for rise, paid in zip(rises.tolist(), node_costs, strict=True)]
    return Fit(total, error, cost + sum(node_costs), beliefs, values, worth)


def with_terms(cases: Cases, component: int, fit: Fit, offered: list[Term]) -> Fit:
    """The sum with the offered terms' summands in it and all that does not pay taken out, or `fit` if no better."""
    terms = tuple(dict.fromkeys([*fit.sum.terms, *(part for term in offered for part in summands(term))]))
    while terms != fit.sum.terms:
        trial = fit_sum(cases, component, terms)
        if len(terms) <= MAX_TERMS and all(worth > 0 for worth in trial.term_worth):
            return trial if trial.cost < fit.cost else fit
        weakest = trial.term_worth.index(min(trial.term_worth))
        terms = terms[:weakest] + terms[weakest + 1 :]
    return fit
