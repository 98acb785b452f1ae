"""Evolve one formula for each component of a target, and believe each only as far as it predicts unseen people."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from deap.gp import PrimitiveTree

from faceage_dist.evolve.gp.cases import Cases, training_cases
from faceage_dist.evolve.gp.kernels import ADD, CONSTANT, MUL, VARIABLE
from faceage_dist.evolve.gp.search import Run, evolve_sum
from faceage_dist.evolve.gp.shrinkage import FEWEST_PEOPLE, support
from faceage_dist.evolve.gp.sums import Sum
from faceage_dist.evolve.gp.terms import Term, deap_nodes, substituted, text
from faceage_dist.runtime.executor import Executor
from faceage_dist.settings import GPSettings

GENERATIONS_SHOWN = (0, 100, 200)


@dataclass(frozen=True)
class Formulas:
    """k formulas over d variables. The sums read variables times `input_scale`, and give targets over `spreads`."""

    names: tuple[str, ...]
    input_scale: float  # a power of ten
    spreads: np.ndarray  # (k,)
    limits: np.ndarray  # (2, k) the examples' range
    generations_kept: tuple[int, ...]
    sums: Sequence[Sequence[Sum]]  # by generation kept, then by component
    shrinkages: np.ndarray  # (generations kept, k)
    held_out_error: np.ndarray  # (k,) as a share of the error of predicting no change
    fitness_curve: np.ndarray  # (generations + 1,) lowest training error so far, as such a share
    evaluations: int = 0
    nodes_scored: int = 0
    cpu_seconds: float = 0.0

    @property
    def shrinkage(self) -> np.ndarray:
        """(k,) the factor on each formula: 0 where it did not predict people left out."""
        return self.shrinkages[-1]

    def predict(self, inputs: np.ndarray, generation: int | None = None) -> np.ndarray:
        """(d,) -> (k,) or (m, d) -> (m, k): the formulas' values, kept within the examples' range, then shrunk."""
        stage = -1 if generation is None else self.generations_kept.index(generation)
        columns = _columns(np.atleast_2d(inputs), self.input_scale)
        values = np.reshape([each(columns) for each in self.sums[stage]], (-1, columns.shape[1])).T * self.spreads
        values = values.clip(*self.limits) * self.shrinkages[stage]
        return values if np.ndim(inputs) == 2 else values[0]

    @property
    def trees(self) -> list[PrimitiveTree]:
        """Each formula in the units of the inputs and targets, before it is clamped and shrunk."""
        trees = []
        for constant, parts in map(self._parts, range(len(self.spreads))):
            products = (_times(weight, term) for weight, term in parts)
            whole = reduce(lambda left, right: Term(ADD, (left, right)), products, Term(CONSTANT, value=constant))
            trees.append(PrimitiveTree(deap_nodes(whole, self.names)))
        return trees

    def describe(self) -> list[dict[str, Any]]:
        descriptions = []
        for component in range(len(self.spreads)):
            constant, parts = self._parts(component)
            products = (f"{'-' if w < 0 else '+'} {abs(w):.4g} * {text(term, self.names)}" for w, term in parts)
            descriptions.append(
                {
                    "formula": " ".join([f"{constant:.4g}", *products]),
                    "evolved_terms": sum(term.symbol != VARIABLE for _, term in parts),
                    "shrinkage": float(self.shrinkage[component]),
                    "held_out_error": float(self.held_out_error[component]),
                }
            )
        return descriptions

    def _parts(self, component: int) -> tuple[float, list[tuple[float, Term]]]:
        """The constant, and each weight with its term: the evolved terms first, then the variables."""
        total, spread = self.sums[-1][component], self.spreads[component]
        variables = [Term(VARIABLE, value=column) for column in range(len(self.names))]
        scaled = [_times(self.input_scale, variable) for variable in variables]
        parts, slopes = [], total.slopes.copy()
        for weight, term in zip(total.weights, total.terms, strict=True):
            if term.symbol == VARIABLE:
                slopes[int(term.value)] += weight
            else:
                parts.append((weight, substituted(term, scaled)))
        parts += [part for part in zip(slopes * self.input_scale, variables, strict=True) if part[0]]
        return total.constant * spread, [(weight * spread, term) for weight, term in parts]


def _times(factor: float, term: Term) -> Term:
    return term if factor == 1 else Term(MUL, (Term(CONSTANT, value=factor), term))


def _columns(inputs: np.ndarray, scale: float) -> np.ndarray:
    return (inputs * scale).T.astype(np.float32, order="C")


def _root_mean_square(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each column; 1 for a column of zeros."""
    result = np.sqrt(weights @ values**2)
    return np.where(result > 1e-30, result, 1)


@dataclass(frozen=True)
class _Problem:
    everyone: Cases
    folds: list[tuple[Cases, np.ndarray]]  # the cases trained on, and a mask of those left out
    settings: GPSettings
    kept: tuple[int, ...]


@dataclass(frozen=True)
class _Component:
    run: Run  # on everyone
    held_out: np.ndarray  # (1 + generations kept, n): the linear part's predictions, then the whole sums'
    evaluations: int
    nodes_scored: int
    cpu_seconds: float


def _evolve_component(problem: _Problem, item: tuple[int, list[int]]) -> _Component:
    """Evolve the formula without each fold of people, to predict that fold, and then on everyone."""
    began = time.thread_time()
    component, seeds = item
    held_out = np.empty((1 + len(problem.kept), len(problem.everyone.weights)))
    runs = []
    for (cases, left_out), seed in zip(problem.folds, seeds[1:], strict=True):
        known, unseen = cases.targets[component], problem.everyone.columns[:, left_out]
        run = evolve_sum(cases, component, problem.settings, problem.kept, seed)
        predicted = np.clip([total(unseen) for total in (run.linear, *run.sums)], known.min(), known.max())
        # Around a fixed mean, a fold's own mean runs against that of the people left out, and says nothing.
        held_out[:, left_out] = predicted - known @ cases.weights
        runs.append(run)
    runs.append(evolve_sum(problem.everyone, component, problem.settings, problem.kept, seeds[0], runs))
    work = sum(run.evaluations for run in runs), sum(run.nodes_scored for run in runs)
    return _Component(runs[-1], held_out, *work, time.thread_time() - began)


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

    columns, targets = _columns(inputs, scale), np.ascontiguousarray((targets / spreads).T)
    kept = (*(shown for shown in GENERATIONS_SHOWN if shown < settings.generations), settings.generations)
    random = np.random.default_rng(seed)
    fold_of = (random.permutation(len(identities)) % settings.folds)[people]
    folds = [
        (training_cases(columns[:, rows], targets[:, rows], people[rows], weights[rows]), ~rows)
        for rows in fold_of != np.unique(fold_of)[:, None]
    ]
    problem = _Problem(training_cases(columns, targets, people, weights), folds, settings, kept)
    items = enumerate(random.integers(2**63, size=(components, 1 + len(folds))).tolist())
    seconds = time.thread_time() - began
    evolved = list(executor.map(_evolve_component, executor.share(problem), items))

    began = time.thread_time()
    actual = targets - (targets @ weights)[:, None]
    held_out = np.stack([each.held_out for each in evolved], axis=1)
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
    return Formulas(
        tuple(names),
        scale,
        spreads,
        limits,
        kept,
        sums,
        shrinkages,
        held_out_error=(errors + 1e-20) / (actual**2 @ weights + 1e-20),
        fitness_curve=np.average([each.run.errors for each in evolved], axis=0, weights=spreads**2),
        evaluations=sum(each.evaluations for each in evolved),
        nodes_scored=sum(each.nodes_scored for each in evolved),
        cpu_seconds=seconds + sum(each.cpu_seconds for each in evolved) + time.thread_time() - began,
    )
