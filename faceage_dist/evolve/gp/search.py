"""One run of evolution: a population looks for the term that the sum lacks, and starts afresh when it has found one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from faceage_dist.evolve.gp.cases import Cases
from faceage_dist.evolve.gp.generations import CHAMPION, Goal, Population, Rules, advance, empty_population, gain
from faceage_dist.evolve.gp.ridge import scoring_rows
from faceage_dist.evolve.gp.sums import NODE_COST, Fit, Sum, fit_sum, with_terms
from faceage_dist.evolve.gp.terms import size, term_at
from faceage_dist.settings import GPSettings

# The share of a node's cost that tournaments charge for it.
PARSIMONY = 0.05


class Run(NamedTuple):
    linear: Sum
    sums: list[Sum]  # at each generation kept
    errors: np.ndarray  # (generations + 1,) the lowest in each
    evaluations: int
    nodes_scored: int


def breeding_rules(settings: GPSettings) -> Rules:
    tournament = settings.tournament_size if settings.selection == "tournament" else 0
    rates = settings.crossover_rate, settings.node_mutation_rate, settings.subtree_mutation_rate
    return Rules(settings.max_depth, tournament, *map(float, rates))


def next_goal(cases: Cases, component: int, fit: Fit, trees: Population) -> Goal:
    count, directions = cases.counts[component], len(cases.basis.axes) + len(fit.sum.terms)
    # `gain` takes the residual and the constant, and then four rows at a time.
    rows = np.zeros((2 + (directions + 2) // 4 * 4, trees.forest.values.shape[1]), np.float32)
    scoring_rows(cases.basis, fit.values, fit.beliefs, rows)
    node_cost = NODE_COST / max(1, count - len(fit.sum.terms))
    return Goal(rows, fit.error, node_cost, PARSIMONY * NODE_COST * fit.error / count)


def evolve_sum(
    cases: Cases, component: int, settings: GPSettings, kept: Sequence[int], seed: int, rivals: Sequence[Run] = ()
) -> Run:
    """Evolve a formula for a target of about unit variance.

    At each of the `kept` generations the sum is offered the terms that the `rivals` had by then, and noted down.
    """
    rules, trees = breeding_rules(settings), empty_population(cases.columns, settings.population, seed)
    fit = fit_sum(cases, component)
    linear, sums, errors = fit.sum, [], np.empty(kept[-1] + 1)
    done, evaluations, nodes_scored, start = 0, 0, 0, True
    for stage, generation in enumerate(kept):
        while done <= generation:
            if start:
                goal = next_goal(cases, component, fit, trees)
                bar = goal.error
            ran, crowned, scored, nodes = advance(trees, rules, goal, bar, start, errors[done : generation + 1])
            done, evaluations, nodes_scored, start = done + ran, evaluations + scored, nodes_scored + nodes, False
            if crowned:
                champion = int(trees.roots[CHAMPION])
                term = term_at(trees.forest, champion)
                better = with_terms(cases, component, fit, [term])
                fit, start = better, better is not fit
                # If it was turned down, the next must be clearly better.
                error = goal.error - gain(trees.forest.values[champion], goal.rows)
                bar = 0.99 * error * np.exp(goal.node_cost * size(term))
        offered = [term for run in rivals for term in run.sums[stage].terms]
        sums.append((with_terms(cases, component, fit, offered) if offered else fit).sum)
    return Run(linear, sums, errors, evaluations, nodes_scored)
