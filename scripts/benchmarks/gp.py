"""Genetic programming beside pyoperon and stock DEAP. FACEAGE_BENCHMARK_DB names a database for real local models."""

import os
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from deap import algorithms, base, creator, gp, tools

from faceage_dist.evolve.formulas import evolve_formulas
from faceage_dist.evolve.gp.cases import training_cases
from faceage_dist.evolve.gp.forest import MAX_SIZE
from faceage_dist.evolve.gp.generations import NEW_TREE_DEPTH
from faceage_dist.evolve.gp.search import evolve_sum
from faceage_dist.runtime.executor import InProcess
from faceage_dist.runtime.progress import say
from faceage_dist.settings import GPSettings, Settings, make_settings
from scripts.benchmarks.measure import Row, seconds
from tests.evolve.stock_deap import primitive_set, variable_names

PAPER = make_settings({"preset": "paper"}).gp
# Each side runs with each (population, generations); pyoperon both with and without its fitting of coefficients.
BUDGETS = (50, 1), (100, 2), (100, 5), (100, 10), (200, 10), (200, 20), (500, 20), (500, 50), (1000, 50), (1000, 100)
PLANTED: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "x0 x1 + 2 x2": lambda x: x[0] * x[1] + 2 * x[2],
    "x0^2 - 2 sqrt(abs(x1)) + x2 x3": lambda x: x[0] ** 2 - 2 * np.sqrt(abs(x[1])) + x[2] * x[3],
    "x0 log(abs(x1)) + x2": lambda x: x[0] * np.log(abs(x[1])) + x[2],
    "x0 / (1 + x1^2)": lambda x: x[0] / (1 + x[1] ** 2),
    "x0 x1 x2 - abs(x3)": lambda x: x[0] * x[1] * x[2] - abs(x[3]),
}


@dataclass(frozen=True)
class Problem:
    inputs: np.ndarray
    targets: np.ndarray
    people: np.ndarray
    weights: np.ndarray
    unseen_inputs: np.ndarray
    unseen_targets: np.ndarray


def planted(law: Callable[[np.ndarray], np.ndarray], seed: int, cases: int = 150, variables: int = 8) -> Problem:
    """The law with noise of a tenth of its spread."""
    generator = np.random.default_rng(seed)
    inputs = generator.uniform(-2, 2, (cases + 500, variables))
    targets = law(inputs.T)[:, None]
    targets += generator.normal(0, targets.std() / 10, targets.shape) - targets[:cases].mean()
    return Problem(inputs[:cases], targets[:cases], np.arange(cases), np.ones(cases), inputs[cases:], targets[cases:])


def local_models(location: str, count: int) -> Iterator[list[Problem]]:
    """The shape and texture models of aging some of the database's children, with a quarter of the people unseen."""
    from faceage_dist.aging.method import Task
    from faceage_dist.aging.subject import subject_from_row
    from faceage_dist.database.store import Database
    from faceage_dist.models.morphable import fit_local_models

    database, settings = Database.open(location), Settings()
    children = np.flatnonzero((database.catalog.age >= 3) & (database.catalog.age <= 15))
    for row in np.random.default_rng(0).choice(children, count, replace=False):
        subject = subject_from_row(database, int(row))
        task = Task(subject, subject.age + 12, database, settings, InProcess())
        pairs = task.examples(task.group, settings.examples.pairs, alike=True)[1][0]
        seen = np.unique(pairs.people, return_inverse=True)[1] % 4 > 0
        problems = []
        for codes in task.encoding.deviations:
            firsts, seconds = codes[pairs.firsts], codes[pairs.seconds]
            models = fit_local_models(firsts[seen], seconds[seen], pairs.weights[seen], settings.examples.modes)
            alphas, deltas = models.before.project(firsts), models.aging.project(seconds - firsts)
            alphas, deltas = alphas / alphas[seen].std(), deltas / deltas[seen].std()
            known = alphas[seen], deltas[seen], pairs.people[seen], pairs.weights[seen]
            problems.append(Problem(*known, alphas[~seen], deltas[~seen]))
        yield problems


def operon(population: int, generations: int, **options: Any) -> Any:
    from pyoperon.sklearn import SymbolicRegressor

    return SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,sqrtabs,logabs,abs,square,constant,variable",
        population_size=population,
        generations=generations,
        max_evaluations=10**9,
        random_state=1,
        **options,
    )


def stock_deap(
    inputs: np.ndarray, target: np.ndarray, settings: GPSettings, generations: int, max_size: int = MAX_SIZE
) -> tuple[float, int, float]:
    """DEAP's simple algorithm on NumPy columns: seconds, individuals evaluated, and their mean size."""
    primitives, columns, sizes = primitive_set(inputs.shape[1]), list(inputs.T), []
    if not hasattr(creator, "Formula"):
        creator.create("FormulaFitness", base.Fitness, weights=(1.0,))
        creator.create("Formula", gp.PrimitiveTree, fitness=creator.FormulaFitness)

    def fitness(tree: gp.PrimitiveTree) -> tuple[float]:
        sizes.append(len(tree))
        return (1 / (1 + np.mean((gp.compile(tree, primitives)(*columns) - target) ** 2)),)

    def mutate(tree: gp.PrimitiveTree) -> tuple[gp.PrimitiveTree]:
        if random.random() * mutation_rate < settings.node_mutation_rate:
            return gp.mutNodeReplacement(tree, primitives)
        return gp.mutUniform(tree, lambda pset, type_: gp.genGrow(pset, 0, 2), primitives)

    mutation_rate = settings.node_mutation_rate + settings.subtree_mutation_rate
    toolbox = base.Toolbox()
    toolbox.register("evaluate", fitness)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", mutate)
    # Tournaments whatever the settings say: DEAP's roulette takes quadratic time, which would flatter us.
    toolbox.register("select", tools.selTournament, tournsize=settings.tournament_size)
    for operator in ("mate", "mutate"):
        toolbox.decorate(operator, gp.staticLimit(lambda t: len(t) > max_size or t.height > settings.max_depth, False))
    random.seed(1)
    began = time.process_time()
    trees = [creator.Formula(gp.genHalfAndHalf(primitives, 1, NEW_TREE_DEPTH)) for _ in range(settings.population)]
    algorithms.eaSimple(trees, toolbox, settings.crossover_rate, min(1, mutation_rate), generations, verbose=False)
    return time.process_time() - began, len(sizes), float(np.mean(sizes))


def noisy_examples(cases: int, variables: int, components: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Examples that no small formula fits, so that trees keep growing."""
    generator = np.random.default_rng(0)
    inputs = generator.normal(size=(cases, variables))
    targets = inputs @ generator.normal(size=(variables, components)) / variables**0.5
    targets += generator.normal(size=targets.shape)
    return inputs, (targets - targets.mean(axis=0)) / targets.std(axis=0)


def deap_seconds_per_generation(cases: int, variables: int, settings: GPSettings, generations: int = 20) -> float:
    """Stock DEAP's time for one generation of one population. A component has `settings.folds + 1` populations."""
    inputs, targets = noisy_examples(cases, variables)
    return stock_deap(inputs, targets[:, 0], settings, generations)[0] / (generations + 1)


def throughput(settings: GPSettings, quick: bool) -> Iterator[Row]:
    """22 cases of 10 variables. No tree of a peer may be larger than ours are on average."""
    inputs, targets = noisy_examples(22, 10, 2 if quick else 6)
    cases = training_cases(np.float32(inputs.T), np.ascontiguousarray(targets.T), np.arange(22), np.ones(22))

    def evolve() -> list[Any]:
        return [evolve_sum(cases, k, settings, [settings.generations], k) for k in range(targets.shape[1])]

    runs = evolve()
    evaluations = sum(run.evaluations for run in runs)
    ours, size = evaluations / seconds(evolve), sum(run.nodes_scored for run in runs) / evaluations
    work = f"GP, {settings.selection} selection, trees of {size:.1f} nodes"

    peer = operon(settings.population, settings.generations, max_length=int(size))
    spent = seconds(lambda: peer.fit(inputs, targets[:, 0]))
    rate, peer_size = peer.stats_["evaluation_count"] / spent, np.mean([i.Genotype.Length for i in peer.individuals_])
    yield Row(work, ours, "individuals/s", f"pyoperon, {peer_size:.1f} nodes", rate, ours / rate, "8x")
    spent, count, peer_size = stock_deap(inputs, targets[:, 0], settings, 10 if quick else 50, int(size))
    yield Row(
        work, ours, "individuals/s", f"stock DEAP, {peer_size:.1f} nodes", count / spent, ours * spent / count, "100x"
    )


def our_predictions(problem: Problem, population: int, generations: int) -> np.ndarray:
    known = problem.inputs, problem.targets, problem.people, problem.weights, variable_names(problem.inputs.shape[1])
    settings = GPSettings(population=population, generations=generations)
    formulas = evolve_formulas(*known, settings, np.random.SeedSequence(1), InProcess())
    return formulas.predict(problem.unseen_inputs)


def operon_predictions(problem: Problem, population: int, generations: int, iterations: int) -> np.ndarray:
    """Kept within the examples' range, as ours are."""
    peer = operon(population, generations, optimizer_iterations=iterations)
    columns = [peer.fit(problem.inputs, target).predict(problem.unseen_inputs) for target in problem.targets.T]
    return np.nan_to_num(np.transpose(columns)).clip(problem.targets.min(axis=0), problem.targets.max(axis=0))


def trial(problems: list[Problem], predict: Callable[..., np.ndarray], *budget: int) -> tuple[float, float]:
    """The mean held-out error, as a share of that of predicting zero, and the seconds that all the problems took."""
    began = time.process_time()
    errors = [np.mean((predict(p, *budget) - p.unseen_targets) ** 2) / np.mean(p.unseen_targets**2) for p in problems]
    return float(np.mean(errors)), time.process_time() - began


def race(work: str, problems: list[Problem], rungs: int) -> Row:
    """Each side's time to come within 5% of the best held-out error that pyoperon reaches with any budget."""
    budgets = [(*budget, 0) for budget in BUDGETS[:rungs]] + [(*budget, 3) for budget in BUDGETS[: rungs - 3]]
    theirs = {budget: trial(problems, operon_predictions, *budget) for budget in budgets}
    goal = 1.05 * min(theirs.values())[0]
    _, peer_error, quickest = min((spent, error, budget) for budget, (error, spent) in theirs.items() if error <= goal)
    for budget in BUDGETS:
        if (error := trial(problems, our_predictions, *budget)[0]) <= goal:
            break
    peer_time = seconds(lambda: trial(problems, operon_predictions, *quickest))
    spent = seconds(lambda: trial(problems, our_predictions, *budget))
    work = f"GP to pyoperon's held-out error, {work}: {error:.3f}"
    return Row(work, spent, "s", f"pyoperon: {peer_error:.3f}", peer_time, peer_time / spent * (error <= goal), "2x")


def run(quick: bool) -> list[Row]:
    selections = PAPER, PAPER.model_copy(update={"selection": "tournament"})
    rows = [row for settings in selections for row in throughput(settings, quick)]
    for name, law in PLANTED.items():
        rows.append(race(name, [planted(law, seed) for seed in range(2 if quick else 5)], 8 if quick else 10))
    if location := os.environ.get("FACEAGE_BENCHMARK_DB"):
        for part, *problems in zip(("shape", "texture"), *local_models(location, 2 if quick else 6), strict=True):
            rows.append(race(f"local {part} models", problems, 5 if quick else 7))
    else:
        say("FACEAGE_BENCHMARK_DB is not set, so GP is not timed on real local models.")
    return rows
