"""The compiled generation loop: select, vary, and score each new tree."""

from typing import NamedTuple

import numpy as np

from faceage_dist.evolve.gp.chance import below, uniform
from faceage_dist.evolve.gp.compiling import SOURCES, kernel, pasted, summing_kernel
from faceage_dist.evolve.gp.forest import MAX_SIZE, Forest, evaluate_new, keep_only, new_forest
from faceage_dist.evolve.gp.selection import by_tournaments, in_proportion, is_repeat
from faceage_dist.evolve.gp.variation import CROSSOVER, NODE_MUTATION, SUBTREE_MUTATION, random_tree, varied

NEW_TREE_DEPTH = 3
PATIENCE = 2
# The champion's place in `roots`.
CHAMPION = -1
# The forest is cleared once it has grown by this many nodes for each member.
LITTER = 48

MEMBER = np.dtype(
    [
        ("gain", "f8"),  # by how much the member's tree lowers the error
        # The rest is scratch for one generation.
        ("parent_gain", "f8"),  # the same in the generation before,
        ("merit", "f8"),  # less the charge for size,
        ("parent", "u4"),  # and that tree's root
        ("mate", "u4"),  # the member selected to breed in this place
    ]
)


class Population(NamedTuple):
    forest: Forest
    roots: np.ndarray  # (members + 1,) uint32
    members: np.ndarray  # (members,) MEMBER
    seen: np.ndarray  # (4 * members,) a hash table of this generation's gains


class Rules(NamedTuple):
    max_depth: int
    tournament_size: int  # 0 selects in proportion to fitness
    crossover_rate: float
    node_mutation_rate: float
    subtree_mutation_rate: float


class Goal(NamedTuple):
    """What a new term is scored against. `rows` come from `ridge.scoring_rows`."""

    rows: np.ndarray  # (rows, cases) float32
    error: float
    node_cost: float  # each node of the tree multiplies its error by exp(node_cost)
    parsimony: float


def empty_population(columns: np.ndarray, members: int, seed: int) -> Population:
    # Trees that share nothing, their litter, and one more generation: no child adds as many as MAX_SIZE nodes.
    forest = new_forest(columns, (members + 1) * (2 * MAX_SIZE + LITTER), seed)
    roots, seen = np.zeros(members + 1, np.uint32), np.empty(4 * members, np.int32)
    return Population(forest, roots, np.zeros(members, MEMBER), seen)


@summing_kernel
def gain(values: np.ndarray, rows: np.ndarray) -> float:
    """The fall in weighted squared error when a term with these values joins the sum, and all weights are refitted."""
    power = along = mean = np.float32(0)
    for i in range(len(values)):
        power += rows[1, i] * values[i] * values[i]
        mean += rows[1, i] * values[i]
        along += rows[0, i] * values[i]
    known = mean * mean
    for row in range(2, len(rows), 4):
        a = b = c = d = np.float32(0)
        for i in range(len(values)):
            a += rows[row, i] * values[i]
            b += rows[row + 1, i] * values[i]
            c += rows[row + 2, i] * values[i]
            d += rows[row + 3, i] * values[i]
        known += a * a + b * b + c * c + d * d
    # The margin keeps rounding from passing for a new direction.
    return float(along * along / (1.0001 * power - known + 1e-12))


@pasted
def select(trees: Population, rules: Rules, goal: Goal) -> int:
    """Make the members parents, fill the mating pool from them, and say which is the best."""
    forest, roots, members, _ = trees
    best = 0
    for place in range(len(members)):
        member = members[place]
        member.parent, member.parent_gain = roots[place], member.gain
        member.merit = member.gain - goal.parsimony * forest.nodes[member.parent].size
        best = place if member.gain > members[best].gain else best
    if rules.tournament_size:
        by_tournaments(forest.state, members, rules.tournament_size)
    else:
        in_proportion(forest.state, members)
    return best


@pasted
def founder(trees: Population, rules: Rules, place: int) -> int:
    """A member of a first generation: ramped half-and-half, or, for one in three, a mutant of the last champion."""
    champion = np.int64(trees.roots[CHAMPION])
    if champion and place % 3 == 0:
        mutation = NODE_MUTATION if place % 2 else SUBTREE_MUTATION
        return varied(trees.forest, mutation, champion, champion, rules.max_depth)
    return random_tree(trees.forest, 1 + place // 6 % min(NEW_TREE_DEPTH, rules.max_depth), place % 2 == 0)


@pasted
def offspring(trees: Population, rules: Rules, mother: int) -> int:
    forest, members, child = trees.forest, trees.members, mother
    if uniform(forest.state) < rules.crossover_rate:
        father = np.int64(members[members[below(forest.state, len(members))].mate].parent)
        child = varied(forest, np.int64(CROSSOVER), child, father, rules.max_depth)
    if uniform(forest.state) < rules.subtree_mutation_rate:
        child = varied(forest, np.int64(SUBTREE_MUTATION), child, child, rules.max_depth)
    if uniform(forest.state) < rules.node_mutation_rate:
        child = varied(forest, np.int64(NODE_MUTATION), child, child, rules.max_depth)
    return child


@kernel
def advance(
    trees: Population, rules: Rules, goal: Goal, bar: float, start: bool, errors: np.ndarray, sources: int = SOURCES
) -> tuple[int, bool, int, int]:
    """Run a generation for each entry of `errors`, which gets its lowest error.

    With `start`, the first is a new population. The tree whose charged error is furthest below `bar` is crowned
    champion; the run ends early once a new champion has stood for PATIENCE generations.
    Returns how many generations ran, whether a tree was crowned, and how many trees and nodes were scored.
    """
    forest, roots, members, seen = trees
    generation, crowned_at, evaluations, nodes_scored = 0, -1, 0, 0
    while generation < len(errors) and not 0 <= crowned_at < generation - PATIENCE:
        if forest.state.used > forest.state.kept + LITTER * len(members):
            keep_only(forest, roots)
        elite, founding, best = select(trees, rules, goal), start and generation == 0, 0.0
        for slot in range(len(seen)):
            seen[slot] = 0
        for place in range(len(members)):
            member = members[place]
            mother = members[member.mate if place else elite]
            child = np.int64(mother.parent)
            if founding:
                child = founder(trees, rules, place)
            elif place:
                child = offspring(trees, rules, child)
            evaluate_new(forest)
            roots[place], member.gain, size = child, mother.parent_gain, forest.nodes[child].size
            if founding or child != mother.parent:
                member.gain = gain(forest.values[child], goal.rows)
                evaluations, nodes_scored = evaluations + 1, nodes_scored + size
                # This lower bound on the charge spares most trees the exponential.
                if (goal.error - member.gain) * (1 + goal.node_cost * size) < bar:
                    charged = (goal.error - member.gain) * np.exp(goal.node_cost * size)
                    if charged < bar:
                        roots[CHAMPION], bar, crowned_at = child, charged, generation
            best = max(best, member.gain)
            if is_repeat(seen, member.gain):
                member.gain = 0
        errors[generation] = goal.error - best
        generation += 1
    return generation, crowned_at >= 0, evaluations, nodes_scored
