"""Evolve one formula for each component of a target, and believe each only as far as it predicts unseen people."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faceage_dist.evolve.gp.cases import Cases, training_cases
from faceage_dist.evolve.gp.result import Formulas, as_columns
from faceage_dist.evolve.gp.search import Run, evolve_sum
from faceage_dist.evolve.gp.shrinkage import FEWEST_PEOPLE, support
from faceage_dist.evolve.gp.sums import Sum
from faceage_dist.runtime.executor import Executor
from faceage_dist.settings import GPSettings

GENERATIONS_SHOWN = (0, 100, 200)


def _root_mean_square(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each column; 1 for a column of zeros."""
    result = np.sqrt(weights @ values**2)
    return np.where(result > 1e-30, result, 1)


@dataclass(frozen=True)
class _Problem:
    everyone: Cases
    folds: list[tuple[Cases, np.ndarray]]  # the cases trained on, and the columns of those left out
    settings: GPSettings
    kept: tuple[int, ...]


@dataclass(frozen=True)
class _Component:
    run: Run  # on everyone
    held_out: list[list[np.ndarray]]  # by fold, for those left out: from the linear part, then from each sum
    evaluations: int
    cpu_seconds: float


def _evolve_component(problem: _Problem, item: tuple[int, list[int]]) -> _Component:
    """Evolve the formula without each fold of people, to predict that fold, and then on everyone."""
    began = time.thread_time()
    component, seeds = item
    runs, held_out = [], []
    for (cases, unseen), seed in zip(problem.folds, seeds[1:], strict=True):
        run = evolve_sum(cases, component, problem.settings, problem.kept, seed)
        linear = run.linear(unseen)
        held_out.append([linear, *(linear if total is run.linear else total(unseen) for total in run.sums)])
        runs.append(run)
    runs.append(evolve_sum(problem.everyone, component, problem.settings, problem.kept, seeds[0], runs))
    return _Component(runs[-1], held_out, sum(run.evaluations for run in runs), time.thread_time() - began)


def _held_out_predictions(evolved: list[_Component], folds: list[Cases], left_out: np.ndarray) -> np.ndarray:
    """(1 + generations kept, k, n): each example's, by the fold that left it out, within that fold's range."""
    predicted = np.empty((len(evolved[0].held_out[0]), len(evolved), left_out.shape[1]))
    for fold, cases in enumerate(folds):
        values, known = np.swapaxes([each.held_out[fold] for each in evolved], 0, 1), cases.targets
        values = values.clip(known.min(axis=1, keepdims=True), known.max(axis=1, keepdims=True))
        # Around a fixed mean, a fold's own mean runs against that of the people left out, and says nothing.
        predicted[..., left_out[fold]] = values - (known @ cases.basis.weights)[:, None]
    return predicted


def evolve_formulas(
    inputs: np.ndarray,
    targets: np.ndarray,
    people: np.ndarray,
    weights: np.ndarray,
    names: Sequence[str],
    settings: GPSettings,
    seed: np.random.SeedSequence,
    executor: Executor,
) -> Formulas:
    """Formulas for `targets` (n, k), which are deviations from a mean, in terms of `inputs` (n, d), called `names`.

    The inputs share one unit. `people` (n,) says whose each example is, and `weights` (n,) how much it counts.
    With no generations, no variables or too few people to judge a formula on, every prediction is zero.
    """
    began = time.thread_time()
    if not all(np.isfinite(each).all() for each in (inputs, targets, weights)) or (weights < 0).any():
        raise ValueError("the examples must be finite, and their weights not negative")
    used = np.flatnonzero(weights > 0)
    used = used[np.argsort(people[used], kind="stable")]
    inputs, targets, weights = inputs[used].astype(float), targets[used].astype(float), weights[used] / weights.sum()
    identities, people = np.unique(people[used], return_inverse=True)
    variables, components = inputs.shape[1], targets.shape[1]
    scale = 10.0 ** -round(np.log10(_root_mean_square(inputs, weights).mean())) if variables else 1.0
    spreads = _root_mean_square(targets, weights)
    limits = np.array([targets.min(axis=0, initial=0), targets.max(axis=0, initial=0)])
    if not (settings.generations and variables and components) or len(identities) < FEWEST_PEOPLE:
        nothing, none = [[Sum(0.0, np.zeros(variables))] * components], np.zeros((1, components))
        return Formulas(tuple(names), scale, spreads, limits, (0,), nothing, none, np.ones(components), np.ones(1))

    columns, targets = as_columns(inputs, scale), np.ascontiguousarray((targets / spreads).T)
    kept = (*(shown for shown in GENERATIONS_SHOWN if shown < settings.generations), settings.generations)
    random = np.random.default_rng(seed)
    fold_of = (random.permutation(len(identities)) % settings.folds)[people]
    left_out = fold_of == np.unique(fold_of)[:, None]
    folds = [
        (training_cases(columns[:, rows], targets[:, rows], people[rows], weights[rows]), columns[:, ~rows])
        for rows in ~left_out
    ]
    problem = _Problem(training_cases(columns, targets, people, weights), folds, settings, kept)
    items = enumerate(random.integers(2**63, size=(components, 1 + len(folds))).tolist())
    seconds = time.thread_time() - began
    evolved = list(executor.map(_evolve_component, executor.share(problem), items))

    began = time.thread_time()
    actual = targets - (targets @ weights)[:, None]
    held_out = _held_out_predictions(evolved, [cases for cases, _ in folds], left_out)
    linear, added = held_out[0], held_out[1:] - held_out[0]
    # The evolved terms are judged on what they add to the linear part, so that they cannot spoil it.
    shares = support(added, actual - linear, people, weights)
    predicted = linear + shares[..., None] * added
    shrinkages = support(predicted, actual, people, weights)
    sums = [
        [each.run.linear.toward(each.run.sums[stage], share) for each, share in zip(evolved, row, strict=True)]
        for stage, row in enumerate(shares)
    ]
    errors = (actual - shrinkages[-1, :, None] * predicted[-1]) ** 2 @ weights
    curves = np.minimum.accumulate([each.run.errors for each in evolved], axis=1).clip(0)
    return Formulas(
        tuple(names),
        scale,
        spreads,
        limits,
        kept,
        sums,
        shrinkages,
        held_out_error=(errors + 1e-20) / (actual**2 @ weights + 1e-20),
        fitness_curve=spreads**2 @ curves / (spreads @ spreads),
        evaluations=sum(each.evaluations for each in evolved),
        cpu_seconds=seconds + sum(each.cpu_seconds for each in evolved) + time.thread_time() - began,
    )
