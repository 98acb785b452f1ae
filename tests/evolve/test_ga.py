import random

import numpy as np
import pytest

from faceage_dist.evolve.ga import evolve_genes
from faceage_dist.runtime.executor import InProcess

OPTIMUM = np.linspace(-0.8, 0.8, 12)


def distance(genes):
    return float(np.square(genes - OPTIMUM).sum())


def evolve(error=distance, generations=20, seed=0, workers=1):
    return evolve_genes(error, np.zeros(12), generations, 20, np.random.SeedSequence(seed), InProcess(workers))


def test_it_converges_on_a_known_optimum_and_never_loses_its_best():
    result = evolve(generations=150)
    assert np.abs(result.genes - OPTIMUM).max() < 0.05
    assert len(result.fitness_curve) == 151 and (np.diff(result.fitness_curve) <= 0).all()
    assert result.fitness_curve[[0, -1]].tolist() == [distance(np.zeros(12)), distance(result.genes)]


def test_genes_stay_in_bounds():
    assert evolve(lambda genes: -genes.sum(), generations=100).genes.max() == 1


@pytest.mark.parametrize("bad", [np.nan, -np.inf])
def test_an_error_that_is_no_number_never_wins(bad):
    result = evolve(lambda genes: bad if genes[0] >= 0 else distance(genes))
    assert result.genes[0] < 0 and np.isfinite(result.fitness_curve[-1])


def test_evaluations_are_counted():
    calls = []
    assert evolve(lambda genes: calls.append(1) or distance(genes)).evaluations == len(calls)


def test_the_seed_alone_decides_the_result():
    def meddling(genes):
        random.random()
        return distance(genes)

    assert np.array_equal(evolve().genes, evolve(meddling, workers=3).genes)
    assert not np.array_equal(evolve().genes, evolve(seed=1).genes)


def test_the_global_generator_is_left_alone():
    before = random.getstate()
    evolve()
    assert random.getstate() == before
