"""Bayesian ridge regression, compiled: the mean of the fits with each penalty, weighted by their evidence.

The variables' weights are penalised and the terms' are free. A cost is -2 log evidence. The arrays are so small that
NumPy's calls would take several times as long as these loops.
"""

from typing import NamedTuple

import numpy as np

from faceage_dist.evolve.gp.compiling import allocating, allocating_kernel

# Ridge penalties, and a starting belief in each that leans toward the heavy ones.
PENALTIES = np.geomspace(1e-7, 1e2, 28)
PRIOR = PENALTIES / (1 + PENALTIES) ** 1.5 / np.sum(PENALTIES / (1 + PENALTIES) ** 1.5)
# The error, as a share of the target's variance, below which a fit counts as exact.
EXACT = 1e-7


class Basis(NamedTuple):
    """The variables, on n cases."""

    weights: np.ndarray  # (n,) of the cases, summing to 1
    axes: np.ndarray  # (r, n) a constant, then the variables' principal axes: orthonormal under the weights
    passed: np.ndarray  # (penalties, r) the share of each axis that each penalty lets through


@allocating
def _products(rows: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(rows * weights) @ others.T"""
    products = np.empty((len(rows), len(others)))
    for i in range(len(rows)):
        for j in range(len(others)):
            total = 0.0
            for case in range(len(weights)):
                total += rows[i, case] * weights[case] * others[j, case]
            products[i, j] = total
    return products


@allocating
def _sweep(gram: np.ndarray) -> None:
    """Goodnight's sweep of all rows but the last, which becomes their weights and the error. The rest is -inverse."""
    size = len(gram)
    for pivot in range(size - 1):
        scale = 1 / gram[pivot, pivot]
        for i in range(size):
            for j in range(size):
                if i != pivot and j != pivot:
                    gram[i, j] -= gram[i, pivot] * gram[pivot, j] * scale
        for i in range(size):
            gram[i, pivot] = gram[pivot, i] = -scale if i == pivot else gram[i, pivot] * scale


@allocating
def _subtract(total: np.ndarray, weight: float, row: np.ndarray) -> None:
    for case in range(len(total)):
        total[case] -= weight * row[case]


@allocating_kernel
def refit(
    basis: Basis, values: np.ndarray, count: float, penalty_costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, float]:
    """Fit the last row of `values` on the others and on the axes, and leave the residual in it.

    The cases are worth `count` independent examples. Returns the belief in each penalty; the weights of the terms and
    then of the axes; how much the cost would rise without each term; the error with its penalty; and the cost.
    """
    weights, axes, passed = basis
    terms = len(values) - 1
    along, products = _products(values, axes, weights), _products(values, values, weights)
    grams, beliefs, least = np.empty((len(passed), terms + 1, terms + 1)), np.zeros(len(passed)), np.inf
    for penalty in range(len(passed)):
        gram = grams[penalty]
        for i in range(terms + 1):
            for j in range(terms + 1):
                # The slight addition lets terms that are the same in effect be inverted.
                total = products[i, j] + (i == j) * (1e-10 * products[i, j] + 1e-20)
                for axis in range(len(axes)):
                    total -= along[i, axis] * passed[penalty, axis] * along[j, axis]
                gram[i, j] = total
        _sweep(gram)
        gram[terms, terms] = max(gram[terms, terms], 0.0) + EXACT
        beliefs[penalty] = count * np.log(gram[terms, terms]) + penalty_costs[penalty]
        least = min(least, beliefs[penalty])
    odds = error = 0.0
    for penalty in range(len(passed)):
        beliefs[penalty] = np.exp((least - beliefs[penalty]) / 2)
        odds += beliefs[penalty]

    fitted, rises = np.zeros(terms + len(axes)), np.zeros(terms)
    for penalty in range(len(passed)):
        gram = grams[penalty]
        beliefs[penalty] = belief = beliefs[penalty] / odds
        error += belief * gram[terms, terms]
        for i in range(terms):
            fitted[i] += belief * gram[i, terms]
            without = gram[i, terms] * gram[i, terms] / abs(gram[i, i])
            rises[i] += belief * count * np.log1p(without / gram[terms, terms])
        for axis in range(len(axes)):
            left = along[terms, axis]
            for i in range(terms):
                left -= gram[i, terms] * along[i, axis]
            fitted[terms + axis] += belief * passed[penalty, axis] * left
    for i in range(len(fitted)):
        _subtract(values[terms], fitted[i], values[i] if i < terms else axes[i - terms])
    return beliefs, fitted, rises, error, least - 2 * np.log(odds)


@allocating_kernel
def scoring_rows(basis: Basis, values: np.ndarray, beliefs: np.ndarray, rows: np.ndarray) -> None:
    """Fill `rows` for `generations.gain`, from a `refit`: the residual, then the directions that the fit has."""
    weights, axes, passed = basis
    known = np.empty((len(axes) + len(values) - 1, len(weights)))
    for case in range(len(weights)):
        rows[0, case] = weights[case] * values[-1, case]
    for row in range(len(known)):
        term, share = row - len(axes), 0.0
        for case in range(len(weights)):
            known[row, case] = axes[row, case] if term < 0 else values[term, case]
        if term < 0:
            for penalty in range(len(passed)):
                share += beliefs[penalty] * passed[penalty, row]
        else:  # Gram-Schmidt: only what the term adds to the rows before it
            overlaps = _products(values[term : term + 1], known[: row + 1], weights)[0]
            novel = overlaps[row]
            for earlier in range(row):
                _subtract(known[row], overlaps[earlier], known[earlier])
                novel -= overlaps[earlier] * overlaps[earlier]
            share = 1 / novel if novel > 1e-12 * overlaps[row] else 0.0
        for case in range(len(weights)):
            known[row, case] *= np.sqrt(share)
            rows[1 + row, case] = weights[case] * known[row, case]


@allocating
def _independent_examples(basis: Basis, residual: np.ndarray, people: np.ndarray) -> float:
    """One person's examples share their errors. The count follows from how much the slopes vary between people."""
    weights, axes, _ = basis
    variation, error, evenness = 1e-30, 0.0, 0.0
    for case in range(len(weights)):
        error += weights[case] * residual[case] * residual[case]
        evenness += weights[case] * weights[case]
    for axis in range(1, len(axes)):
        own = 0.0
        for case in range(len(weights)):
            own += weights[case] * residual[case] * axes[axis, case]
            if case + 1 == len(weights) or people[case + 1] != people[case]:
                variation, own = variation + own * own, 0.0
    return max(1.0, min((len(axes) - 1) * error / variation, 1 / evenness - 1))


@allocating_kernel
def settle(
    basis: Basis, deviations: np.ndarray, people: np.ndarray, complexity: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How many independent examples each target's cases are worth, and what each penalty adds to a cost.

    Each round of fits refines the counts, and lets the targets vote on the penalty. `people` is sorted.
    """
    counts, penalty_costs, values = np.zeros(len(deviations)), np.zeros(len(PRIOR)), np.empty((1, len(people)))
    for target in range(len(deviations)):
        counts[target] = _independent_examples(basis, deviations[target], people)
    for penalty in range(len(PRIOR)):
        penalty_costs[penalty] = complexity[penalty] - 2 * np.log(PRIOR[penalty])
    for _ in range(2):
        votes = np.zeros(len(PRIOR))
        for target in range(len(deviations)):
            for case in range(len(people)):
                values[0, case] = deviations[target, case]
            beliefs = refit(basis, values, counts[target], penalty_costs)[0]
            counts[target] = _independent_examples(basis, values[0], people)
            for penalty in range(len(PRIOR)):
                votes[penalty] += beliefs[penalty]
        for penalty in range(len(PRIOR)):
            share = (votes[penalty] + PRIOR[penalty]) / (len(deviations) + 1)
            penalty_costs[penalty] = complexity[penalty] - 2 * np.log(share)
    return counts, penalty_costs
