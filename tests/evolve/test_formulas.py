import json
import re

import numpy as np
import pytest
from sklearn.linear_model import RidgeCV

from faceage_dist.evolve.formulas import evolve_formulas
from faceage_dist.runtime.executor import InProcess
from faceage_dist.settings import GPSettings
from tests.evolve.stock_deap import deap_values, variable_names

QUICK = {"generations": 10, "population": 100}


def evolve(inputs, targets, people=None, weights=None, executor=None, seed=0, **settings):
    return evolve_formulas(
        inputs,
        targets,
        np.arange(len(inputs)) if people is None else people,
        np.ones(len(inputs)) if weights is None else weights,
        variable_names(inputs.shape[1]),
        GPSettings(**QUICK | settings),
        np.random.SeedSequence(seed),
        executor or InProcess(),
    )


def curved_examples(cases=120):
    inputs = np.random.default_rng(1).uniform(-2, 2, (cases, 5))
    x = inputs.T
    targets = np.transpose([x[0] * x[1] + 2 * x[2], x[3] ** 2 - np.sqrt(abs(x[4])), x[0] * np.log(abs(x[1]))])
    return inputs, targets - targets.mean(axis=0)


def relative_errors(predicted, actual):
    return np.mean((predicted - actual) ** 2, axis=0) / np.mean(actual**2, axis=0)


@pytest.mark.parametrize("selection", ["tournament", "proportionate"])
def test_planted_formulas_are_recovered(selection):
    inputs, targets = curved_examples(400)
    formulas = evolve(inputs[:120], targets[:120], generations=150, population=200, selection=selection)
    for tree, target in zip(formulas.trees, targets.T, strict=True):
        assert relative_errors(deap_values(tree, inputs[120:]), target[120:]) < 1e-3
    assert (formulas.shrinkage > 0.95).all()
    assert re.search(r"\+ (1|0\.99\d*) \* \((x0 \* x1|x1 \* x0)\)", formulas.describe()[0]["formula"])


@pytest.mark.parametrize("unit", [1e-4, 1, 3000])
def test_a_prediction_is_deaps_value_of_the_tree_clamped_and_shrunk(unit):
    inputs, targets = curved_examples()
    inputs, targets = inputs * unit, (targets + np.random.default_rng(2).normal(0, 0.3, targets.shape)) / unit
    formulas = evolve(inputs, targets)
    unseen = np.random.default_rng(3).normal(0, 2 * unit, (200, 5))
    values = np.transpose([deap_values(tree, unseen) for tree in formulas.trees])
    expected = values.clip(targets.min(axis=0), targets.max(axis=0)) * formulas.shrinkage
    assert (values > targets.max(axis=0)).any()
    assert formulas.describe()[0]["evolved_terms"]
    np.testing.assert_allclose(formulas.predict(unseen), expected, atol=1e-3 / unit)
    np.testing.assert_allclose(formulas.predict(unseen[0]), expected[0], atol=1e-3 / unit)


@pytest.mark.parametrize(("people", "each", "variables"), [(22, 1, 21), (50, 4, 12), (8, 15, 6), (4, 5, 3)])
def test_noise_is_shrunk_away_even_when_a_persons_examples_repeat(people, each, variables):
    shrinkages = []
    for seed in range(6):
        generator, person = np.random.default_rng(seed), np.arange(people * each) % people
        inputs, targets = (generator.normal(size=(people, columns))[person] for columns in (variables, 12))
        shrinkages.append(evolve(inputs, targets - targets.mean(axis=0), person, seed=seed).shrinkage)
    assert np.mean(shrinkages) < 0.07


def test_noisy_linear_data_is_predicted_as_well_as_by_ridge_regression():
    generator = np.random.default_rng(4)
    inputs = generator.normal(size=(2200, 12))
    targets = inputs @ generator.normal(0, 0.15, (12, 20)) + generator.normal(size=(2200, 20))
    targets -= targets[:200].mean(axis=0)
    ridge = RidgeCV(np.geomspace(0.1, 1e4, 16), alpha_per_target=True).fit(inputs[:200], targets[:200])
    ours, theirs = (
        relative_errors(model.predict(inputs[200:]), targets[200:]).mean()
        for model in (evolve(inputs[:200], targets[:200]), ridge)
    )
    assert ours < theirs + 0.003 < 0.9


def test_examples_count_by_their_weights():
    inputs = np.random.default_rng(5).normal(size=(200, 2))
    trusted = np.arange(200) % 2 == 0
    targets = np.where(trusted, inputs[:, 0], -inputs[:, 0])[:, None]
    for sign, weights in ((1, np.where(trusted, 1, 0.01)), (-1, np.where(trusted, 0, 1))):
        assert evolve(inputs, targets, weights=weights).predict(np.array([1.0, 0])) == pytest.approx(sign, abs=0.1)


@pytest.mark.parametrize(("people", "generations", "variables"), [(1, 5, 5), (3, 5, 5), (60, 0, 5), (60, 5, 0)])
def test_with_nothing_to_judge_on_no_change_is_predicted(people, generations, variables):
    inputs, targets = curved_examples()
    formulas = evolve(inputs[:, :variables], targets, np.arange(120) % people, generations=generations)
    assert formulas.predict(inputs[0, :variables]).tolist() == [0, 0, 0]
    assert [each["formula"] for each in formulas.describe()] == ["0"] * 3


def test_columns_that_never_vary_do_no_harm():
    inputs, targets = curved_examples()
    inputs[:, 3], inputs[:, 4], targets[:, 1], targets[:, 2] = 1, 1e-14 * inputs[:, 4], 0, 1e-9
    formulas = evolve(inputs, targets)
    assert formulas.predict(np.ones(5)) == pytest.approx(
        [targets[0, 0] - inputs[0, 0] * inputs[0, 1] - 2 * inputs[0, 2] + 3, 0, 0], abs=0.1
    )
    json.dumps(formulas.describe(), allow_nan=False)
    assert not evolve(np.zeros((120, 2)), targets).predict(np.ones(2)).any()


def test_examples_that_are_not_numbers_are_refused():
    inputs, targets = curved_examples()
    inputs[3, 1] = np.nan
    with pytest.raises(ValueError, match="finite"):
        evolve(inputs, targets)


def test_earlier_generations_are_kept_and_evolution_improves_on_them():
    inputs, targets = curved_examples()
    formulas = evolve(inputs, targets, generations=250, population=30)
    first, last = (relative_errors(formulas.predict(inputs, generation), targets).mean() for generation in (0, 250))
    assert formulas.generations_kept == (0, 100, 200, 250)
    assert last < first / 3
    assert len(formulas.fitness_curve) == 251
    assert formulas.fitness_curve[-1] < formulas.fitness_curve[0] / 3
    assert 0.5 < formulas.evaluations / (251 * 30 * 3 * (GPSettings().folds + 1)) <= 1


def test_results_depend_on_the_seed_and_not_on_the_executor(ray_executor):
    inputs, targets = curved_examples()
    targets += np.random.default_rng(6).normal(0, 0.5, targets.shape)
    alone, *others = (evolve(inputs, targets, executor=each) for each in (InProcess(), InProcess(3), ray_executor))
    for other in others:
        assert other.describe() == alone.describe()
        assert np.array_equal(other.predict(inputs), alone.predict(inputs))
    assert evolve(inputs, targets, seed=1).describe() != alone.describe()
