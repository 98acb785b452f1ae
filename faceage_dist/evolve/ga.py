"""A genetic algorithm on DEAP that minimises an error over real genes in [-1, 1]."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np
from deap import algorithms, base, tools

from faceage_dist.runtime.executor import Executor
from faceage_dist.runtime.progress import progress

CROSSOVER_RATE = 0.7
MUTATION_RATE = 0.9
MUTATED_SHARE = 0.05
MUTATION_SPREAD = 0.5
TOURNAMENT_SIZE = 3

Error = Callable[[np.ndarray], float]


@dataclass(frozen=True)
class Evolved:
    genes: np.ndarray
    fitness_curve: np.ndarray
    """The least error so far: of the starting genes, then after each generation."""
    evaluations: int
    cpu_seconds: float


class Fitness(base.Fitness):
    weights = (-1.0,)


@dataclass(eq=False)
class Individual:
    """Operators replace `genes` and never write into it, so that clones can share it."""

    genes: np.ndarray
    fitness: Fitness


def evolve_genes(
    error: Error,
    start: np.ndarray,
    generations: int,
    population: int,
    seed: np.random.SeedSequence | int,
    executor: Executor,
    label: str = "Evolving",
) -> Evolved:
    """The best genes found, never worse than `start`. `error` is pure and picklable; NaN counts as the worst."""
    started = time.thread_time()
    toolbox = _toolbox(np.random.default_rng(seed))
    toolbox.register("map", _map_in_chunks, executor)
    shared = executor.share(error)
    evaluations, scoring_seconds = 0, 0.0

    def score(individuals: list[Individual]) -> None:
        nonlocal evaluations, scoring_seconds
        new = [individual for individual in individuals if not individual.fitness.valid]
        waiting_since = time.thread_time()
        for individual, (value, seconds) in zip(new, toolbox.map(shared, new), strict=True):
            individual.fitness.values = (value if np.isfinite(value) else np.inf,)
            scoring_seconds += seconds
        # Workers time themselves, and one of them may be this thread.
        scoring_seconds -= time.thread_time() - waiting_since
        evaluations += len(new)

    best = Individual(start, Fitness())
    score([best])
    individuals, curve = [best], [best.fitness.values[0]]
    for _ in progress(range(generations), generations, label):
        parents = toolbox.select(individuals, population - 1)
        individuals = [best, *toolbox.vary(parents, toolbox, CROSSOVER_RATE, MUTATION_RATE)]
        score(individuals)
        best = tools.selBest(individuals, 1)[0]
        curve.append(best.fitness.values[0])
    return Evolved(best.genes, np.array(curve), evaluations, time.thread_time() - started + scoring_seconds)


def _toolbox(generator: np.random.Generator) -> base.Toolbox:
    # DEAP draws from the global `random`, which any thread may advance. Its operators get a private one instead.
    private: dict[str, Any] = {"random": random.Random(generator.bytes(16))}
    for operator in (tools.selRandom, tools.selTournament, algorithms.varAnd):
        private[operator.__name__] = FunctionType(operator.__code__, operator.__globals__ | private)
    toolbox = base.Toolbox()
    toolbox.register("clone", lambda parent: Individual(parent.genes, Fitness(parent.fitness.values)))
    toolbox.register("select", private["selTournament"], tournsize=TOURNAMENT_SIZE, fit_attr="fitness")
    toolbox.register("vary", private["varAnd"])
    toolbox.register("mate", partial(_cross, generator))
    toolbox.register("mutate", partial(_mutate, generator))
    return toolbox


def _cross(generator: np.random.Generator, first: Individual, second: Individual) -> tuple[Individual, Individual]:
    """Two-point crossover. DEAP's own corrupts arrays."""
    swapped = slice(*sorted(generator.integers(len(first.genes) + 1) for _ in range(2)))
    one, other = first.genes.copy(), second.genes.copy()
    one[swapped], other[swapped] = second.genes[swapped], first.genes[swapped]
    first.genes, second.genes = one, other
    return first, second


def _mutate(generator: np.random.Generator, individual: Individual) -> tuple[Individual]:
    genes = individual.genes.copy()
    chosen = generator.integers(len(genes), size=max(1, round(MUTATED_SHARE * len(genes))))
    genes[chosen] = (genes[chosen] + generator.normal(0, MUTATION_SPREAD, len(chosen))).clip(-1, 1)
    individual.genes = genes
    return (individual,)


def _map_in_chunks(executor: Executor, error: Any, individuals: list[Individual]) -> list[tuple[float, float]]:
    """One chunk of plain genes for each worker: a single evaluation costs less than sending it."""
    if not individuals:
        return []
    genes = np.array([individual.genes for individual in individuals])
    chunks = np.array_split(genes, min(executor.workers, len(genes)))
    return [scored for chunk in executor.map(_score_chunk, error, chunks) for scored in chunk]


def _score_chunk(error: Error, chunk: np.ndarray) -> list[tuple[float, float]]:
    """The error of each row, and its share of the CPU time."""
    started = time.thread_time()
    errors = [error(genes) for genes in chunk]
    seconds = (time.thread_time() - started) / len(chunk)
    return [(value, seconds) for value in errors]
