"""One run of evolution: a population looks for the term that the sum lacks, and starts afresh when it has found one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faceage_dist.evolve.gp import kernels
from faceage_dist.evolve.gp.cases import Cases
from faceage_dist.evolve.gp.kernels import CHAMPION, CROWNED, MAX_SIZE, NOTHING, Goal, Population, Rules
from faceage_dist.evolve.gp.sums import NODE_COST, Fit, Sum, linear_fit, scoring_rows, with_terms
from faceage_dist.evolve.gp.terms import size, term_at
from faceage_dist.settings import GPSettings

# Rows are padded, with cases of no weight, to whole passes of the vectorised loops.
LANES = 32
# The share of a node's cost that tournaments charge for it.
PARSIMONY = 0.05


@dataclass(frozen=True)
class Run:
    linear: Sum
    sums: list[Sum]  # at each generation kept
    errors: np.ndarray  # (generations + 1,)
    evaluations: int
    nodes_scored: int


def breeding_rules(settings: GPSettings, variables: int) -> Rules:
    tournament = settings.tournament_size if settings.selection == "tournament" else 0
    rates = settings.crossover_rate, settings.node_mutation_rate, settings.subtree_mutation_rate
    return Rules(variables, settings.max_depth, tournament, *map(float, rates))


def empty_population(columns: np.ndarray, count: int, seed: int) -> Population:
    variables, cases = columns.shape
    # Two generations that share nothing, a champion and a child in the making. Rows never used cost no memory.
    capacity = 1 + variables + (2 * count + 4) * MAX_SIZE
    trees = Population(
        nodes=np.empty((capacity, 6), np.int32),
        values=np.empty((capacity, -(-cases // LANES) * LANES), np.float32),
        freed=np.empty(capacity, np.int32),
        state=np.array([seed, 1 + variables, 0, 0, 0, 0, 0], np.int64),
        roots=np.zeros((2, count), np.int32),
        gains=np.zeros((2, count)),
        seen=np.zeros(4 * count, np.int32),
        mates=np.zeros(count, np.int32),
        scratch=np.zeros(2 * MAX_SIZE, np.int32),
    )
    # These rows are never freed. The first stands in for the members and the champion until there are any.
    trees.nodes[NOTHING] = kernels.CONSTANT, 0, 0, 0, -1, count + 2
    trees.nodes[1 : 1 + variables] = kernels.VARIABLE, 0, 0, 1, 0, 1
    trees.values[: 1 + variables] = 0
    trees.values[1 : 1 + variables, :cases] = columns
    return trees


def next_goal(cases: Cases, component: int, fit: Fit, trees: Population) -> Goal:
    count, width = cases.counts[component], trees.values.shape[1]
    charges = np.exp(np.arange(MAX_SIZE + 1) * (NODE_COST / max(1, count - len(fit.sum.terms))))
    return Goal(scoring_rows(cases, fit, width), fit.error, charges, PARSIMONY * NODE_COST * fit.error / count)


def evolve_sum(
    cases: Cases, component: int, settings: GPSettings, kept: Sequence[int], seed: int, rivals: Sequence[Run] = ()
) -> Run:
    """Evolve a formula for a target of about unit variance.

    At each of the `kept` generations the sum is offered the terms that the `rivals` had by then, and noted down.
    """
    rules = breeding_rules(settings, len(cases.columns))
    trees = empty_population(cases.columns, settings.population, seed)
    fit = linear_fit(cases, component)
    goal = next_goal(cases, component, fit, trees)
    linear, sums, errors = fit.sum, [], np.empty(kept[-1] + 1)
    done, start, bar = 0, True, goal.error
    for stage, generation in enumerate(kept):
        while done <= generation:
            done += kernels.advance(trees, rules, goal, bar, start, errors[done : generation + 1])
            start = False
            if trees.state[CROWNED]:
                champion = int(trees.state[CHAMPION])
                term = term_at(trees, champion)
                better = with_terms(cases, component, fit, [term])
                start = better is not fit
                if start:
                    fit, goal = better, next_goal(cases, component, better, trees)
                    bar = goal.error
                else:
                    error = goal.error - kernels.gain(trees.values[champion], goal.rows)
                    bar = 0.99 * error * goal.charges[size(term)]
        sums.append(with_terms(cases, component, fit, [term for run in rivals for term in run.sums[stage].terms]).sum)
    evaluations, nodes_scored = trees.state[[kernels.EVALUATIONS, kernels.NODES_SCORED]].tolist()
    return Run(linear, sums, np.minimum.accumulate(errors.clip(0)), evaluations, nodes_scored)
