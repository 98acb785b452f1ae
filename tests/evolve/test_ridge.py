import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from faceage_dist.evolve.gp.cases import training_cases
from faceage_dist.evolve.gp.functions import ABS, MUL, SQUARE, VARIABLE
from faceage_dist.evolve.gp.ridge import EXACT, refit
from faceage_dist.evolve.gp.sums import fit_sum
from faceage_dist.evolve.gp.terms import Term


def noisy_cases(repeats=1):
    random = np.random.default_rng(0)
    columns = random.normal(1, 1, (4, 60)).astype(np.float32)
    targets = columns[0] * columns[1] + columns[2] + random.normal(size=(5, 60))
    rows = np.arange(60).repeat(repeats)
    return training_cases(columns[:, rows], targets[:, rows], rows, random.uniform(0.5, 1, 60)[rows])


@pytest.mark.parametrize("terms", [0, 1, 3])
def test_a_refit_is_the_mean_of_the_penalised_least_squares_fits_by_their_evidence(terms):
    cases = noisy_cases()
    (weights, axes, passed), target = cases.basis, cases.targets[0]
    values = np.vstack([cases.columns[:terms] * cases.columns[1], target])

    def fits(free):
        """For each penalty, the weights and the error."""
        design = np.vstack([free, axes])
        normals = [(design * weights) @ design.T + np.diag(np.r_[[0] * len(free), 1 / each - 1]) for each in passed]
        fitted = np.linalg.solve(normals, design @ (weights * target))
        return fitted, weights @ target**2 - fitted @ design @ (weights * target) + EXACT

    expected, errors = fits(values[:-1])
    evidence = -(30 * np.log(errors) + cases.penalty_costs) / 2
    belief = softmax(evidence)
    rises = [30 * belief @ np.log(fits(np.delete(values[:-1], term, 0))[1] / errors) for term in range(terms)]
    wanted = belief, belief @ expected, rises, belief @ errors, -2 * logsumexp(evidence)
    for found, each in zip(refit(cases.basis, values, 30.0, cases.penalty_costs), wanted, strict=True):
        np.testing.assert_allclose(found, each, atol=1e-6)
    np.testing.assert_allclose(values[-1], target - wanted[1] @ np.vstack([values[:-1], axes]), atol=1e-6)


def test_a_sum_gives_its_target_less_the_residual_even_with_two_terms_that_are_one():
    cases, x = noisy_cases(), Term(VARIABLE, value=1)
    fit = fit_sum(cases, 0, (Term(SQUARE, (x,)), Term(MUL, (x, x)), Term(ABS, (x,))))
    np.testing.assert_allclose(fit.sum(cases.columns), cases.targets[0] - fit.values[-1], atol=1e-5)
    assert max(fit.term_worth[:2]) < 0


def test_repeating_a_persons_examples_adds_no_evidence():
    once, thrice = noisy_cases(), noisy_cases(repeats=3)
    assert once.counts.min() > 25 and once.counts.max() < 60
    assert thrice.counts.clip(max=1 / (once.basis.weights**2).sum() - 1) == pytest.approx(once.counts, rel=0.01)
