"""The weights of a formula: a constant, a ridge-penalised weight for each variable, and a free one for each term."""

from dataclasses import dataclass

import numpy as np

from faceage_dist.evolve.gp.terms import Term, evaluate, size, summands

# Ridge penalties on standardised variables. The prior is even in the share of variance that they explain.
PENALTIES = np.geomspace(1e-7, 1e2, 28)
PRIOR_COST = -2 * np.log(PENALTIES / (1 + PENALTIES) ** 1.5)
# What a node must earn, in twice the log likelihood: about the length of its description.
NODE_COST = 4.0
MAX_TERMS = 8
# Errors, as shares of the target's variance, below which a fit counts as exact.
EXACT = 1e-7


@dataclass(frozen=True)
class Cases:
    """Training examples, with the principal axes of their variables, which every target shares."""

    rows: np.ndarray  # (n,) which of all the examples these are
    columns: np.ndarray  # (d, n) float32
    people: np.ndarray  # (n,)
    weights: np.ndarray  # (n,) summing to 1
    means: np.ndarray  # (d,)
    axes: np.ndarray  # (r, n) orthonormal under the weights
    slopes: np.ndarray  # (r, d) each axis in terms of the centred variables
    kept: np.ndarray  # (penalties, r) the share of each axis that each penalty lets through
    penalty_costs: np.ndarray  # (penalties,)


def training_cases(columns: np.ndarray, people: np.ndarray, weights: np.ndarray, rows: np.ndarray) -> Cases:
    columns, weights = np.ascontiguousarray(columns[:, rows]), weights[rows] / weights[rows].sum()
    means = columns @ weights
    centred = columns - means[:, None]
    spreads = np.sqrt(centred**2 @ weights)
    spreads[spreads < 1e-6] = np.inf
    standard = centred / spreads[:, None]
    variances, directions = np.linalg.eigh((standard * weights) @ standard.T)
    real = variances > 1e-8
    slopes = (directions[:, real] / np.sqrt(variances[real])).T / spreads
    ratios = variances[real] / (PENALTIES[:, None] * len(columns))
    costs = np.log1p(ratios).sum(axis=1) + PRIOR_COST
    return Cases(rows, columns, people[rows], weights, means, slopes @ centred, slopes, ratios / (1 + ratios), costs)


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
    kept: np.ndarray  # (r,)
    term_values: np.ndarray  # (terms, n) centred


def independent_cases(cases: Cases, residual: np.ndarray) -> float:
    """How many independent examples these are worth, given uneven weights and errors that a person's examples share."""
    weighted = cases.weights * residual
    by_person = np.bincount(cases.people, weighted)
    sharing = max(1.0, by_person @ by_person / (weighted @ weighted + 1e-30))
    return max(1.0, 1 / (cases.weights @ cases.weights) / sharing - 1)


def fit_sum(cases: Cases, target: np.ndarray, terms: tuple[Term, ...], count: float) -> Fit:
    """Bayesian ridge regression on `count` independent cases: the mean over the penalties, by their evidence."""
    values = np.array([*(evaluate(term, cases.columns) for term in terms), target])
    means = values @ cases.weights
    values -= means[:, None]
    weighted = values * cases.weights
    along = weighted @ cases.axes.T
    products = (weighted @ values.T) * (1 + 1e-10 * np.eye(len(values))) + 1e-20 * np.eye(len(values))
    grams = products - (along * cases.kept[:, None, :]) @ along.T
    weights = np.linalg.solve(grams[:, :-1, :-1], grams[:, :-1, -1:])[..., 0]
    errors = grams[:, -1, -1] - (weights * grams[:, -1, :-1]).sum(axis=1) + EXACT
    costs = count * np.log(errors) + cases.penalty_costs
    belief = np.exp((costs.min() - costs) / 2)
    cost = costs.min() - 2 * np.log(belief.sum()) + NODE_COST * sum(map(size, terms))
    belief /= belief.sum()
    on_axes = belief @ (cases.kept * (along[-1] - weights @ along[:-1]))
    weights, slopes = belief @ weights, on_axes @ cases.slopes
    constant = means[-1] - weights @ means[:-1] - slopes @ cases.means
    residual = values[-1] - weights @ values[:-1] - on_axes @ cases.axes
    total = Sum(constant, slopes, terms, tuple(weights))
    return Fit(total, belief @ errors, cost, residual, belief @ cases.kept, values[:-1])


def with_term(cases: Cases, target: np.ndarray, fit: Fit, term: Term, count: float) -> Fit:
    """The sum with the term's summands in it and whatever no longer pays taken out, or `fit` if that is no better."""
    best = fit_sum(cases, target, tuple(dict.fromkeys([*fit.sum.terms, *summands(term)])), count)
    while terms := best.sum.terms:
        fewer = (fit_sum(cases, target, terms[:i] + terms[i + 1 :], count) for i in range(len(terms)))
        simpler = min(fewer, key=lambda each: each.cost)
        if simpler.cost > best.cost and len(terms) <= MAX_TERMS:
            break
        best = simpler
    return best if best.cost < fit.cost else fit


def scoring_rows(cases: Cases, fit: Fit, width: int) -> np.ndarray:
    """For `kernels.gain`: the weights, the weighted residual, then the weighted directions that the sum already has."""
    known = np.sqrt(fit.kept)[:, None] * cases.axes
    if fit.sum.terms:
        novel = fit.term_values - (fit.term_values * cases.weights) @ known.T @ known
        variances, directions = np.linalg.eigh((novel * cases.weights) @ fit.term_values.T)
        real = variances > 1e-12 * variances[-1]
        known = np.vstack([known, (directions[:, real] / np.sqrt(variances[real])).T @ novel])
    rows = np.zeros((2 + (len(known) + 3) // 4 * 4, width), np.float32)
    used = rows[: 2 + len(known), : len(cases.weights)]
    used[0], used[1], used[2:] = cases.weights, cases.weights * fit.residual, cases.weights * known
    return rows
