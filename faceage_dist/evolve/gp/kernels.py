"""The compiled generation loop: selection, variation and evaluation.

A population is a table of nodes in which trees share their subtrees, and each node keeps its value on every case.
A child is new only on the path from the changed node to the root, so only that path is built and evaluated.

The kernels share one file because numba's disk cache notices changes to the calling kernel's file alone.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

ADD, SUB, MUL, DIV, SQRT, LOG, ABS, SQUARE, CUBE, VARIABLE, CONSTANT = range(11)
# Columns of the node table. A missing child is row NOTHING; variable j is row j + 1.
SYMBOL, LEFT, RIGHT, SIZE, HEIGHT, USERS = range(6)
NOTHING = 0
# Entries of the state vector.
RANDOM, FRESH, FREED, CHAMPION, CROWNED, EVALUATIONS, NODES_SCORED = range(7)

MAX_SIZE = 63
NEW_TREE_DEPTH = 3
# New trees favour products, since the sum that they join already adds.
FUNCTION_DRAW = np.array([ADD, ADD, SUB, SUB, *[MUL] * 6, DIV, DIV, SQRT, LOG, ABS, SQUARE, CUBE])
CONSTANT_SHARE = 0.15
PATIENCE = 2
TINY, HUGE, ONE = np.float32(1e-3), np.float32(1e6), np.float32(1)

# Nothing here allocates, so arrays are passed without reference counting, which would cost more than the work.
OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
kernel = njit(cache=True, **OPTIONS)
inner = njit(no_cpython_wrapper=True, **OPTIONS)
inlined = njit(no_cpython_wrapper=True, forceinline=True, **OPTIONS)
# Each compiled function compiles all that it calls again, so those with one caller are pasted into it instead.
pasted = njit(inline="always", **OPTIONS)


class Population(NamedTuple):
    nodes: np.ndarray  # (capacity, 6) int32
    values: np.ndarray  # (capacity, cases) float32
    freed: np.ndarray  # (capacity,) int32: a stack of reusable rows
    state: np.ndarray  # (7,) int64
    roots: np.ndarray  # (2, population) int32: this generation, and its parents
    gains: np.ndarray  # (2, population) float64: by how much each tree lowers the error
    seen: np.ndarray  # (4 * population,) int32: a hash table of this generation's gains
    mates: np.ndarray  # (population,) int32
    scratch: np.ndarray  # (2 * MAX_SIZE,) int32


class Rules(NamedTuple):
    variables: int
    max_depth: int
    tournament_size: int  # 0 selects in proportion to fitness
    crossover_rate: float
    node_mutation_rate: float
    subtree_mutation_rate: float


class Goal(NamedTuple):
    """What a new term is scored against. `rows` come from `sums.scoring_rows`."""

    rows: np.ndarray  # (4 * r, cases) float32
    error: float
    charges: np.ndarray  # (MAX_SIZE + 1,) factor on the error, by size of tree
    parsimony: float


@inlined
def bounded(value: np.float32) -> np.float32:
    value = value if value < HUGE else HUGE
    return value if value > -HUGE else -HUGE


@inlined
def logarithm(value: np.float32) -> np.float32:
    """A series on the mantissa, good to float32: the library call would keep the loop from being vectorised."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32(bits - 0x3F3504F3) >> 23
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    ratio = (mantissa - ONE) / (mantissa + ONE)
    square = ratio * ratio
    series = np.float32(2) + square * (np.float32(2 / 3) + square * (np.float32(2 / 5) + square * np.float32(2 / 7)))
    return np.float32(np.int32(exponent)) * np.float32(0.6931471805599453) + ratio * series


@kernel
def apply(symbol: int, a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """One protected function on every case. Those of one argument ignore `b`."""
    cases = len(out)
    if symbol <= SUB:
        sign = ONE if symbol == ADD else -ONE
        for i in range(cases):
            out[i] = a[i] + sign * b[i]
    elif symbol == MUL:
        for i in range(cases):
            out[i] = bounded(a[i] * b[i])
    elif symbol == DIV:
        for i in range(cases):
            quotient = bounded(a[i] / b[i])
            out[i] = quotient if abs(b[i]) > TINY else ONE
    elif symbol == SQRT:
        for i in range(cases):
            out[i] = np.sqrt(abs(a[i]))
    elif symbol == LOG:
        for i in range(cases):
            out[i] = logarithm(abs(a[i]) if abs(a[i]) > TINY else TINY)
    else:
        for i in range(cases):
            value = a[i]
            power = bounded(value * value * (value if symbol == CUBE else ONE))
            out[i] = abs(value) if symbol == ABS else power


@inlined
def uniform(state: np.ndarray) -> float:
    """In [0, 1), from the high bits of Knuth's 64-bit congruential generator."""
    word = np.uint64(state[RANDOM]) * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    state[RANDOM] = word
    return np.int64(word >> np.uint64(32)) * 2.0**-32


@inlined
def below(state: np.ndarray, limit: int) -> int:
    return int(uniform(state) * limit)


@inlined
def new_node(trees: Population, symbol: int, left: int, right: int) -> int:
    nodes, state = trees.nodes, trees.state
    if state[FREED]:
        state[FREED] -= 1
        node = trees.freed[state[FREED]]
    else:
        node = state[FRESH]
        state[FRESH] += 1
    nodes[node, SYMBOL], nodes[node, LEFT], nodes[node, RIGHT], nodes[node, USERS] = symbol, left, right, 0
    nodes[node, SIZE] = 1 + nodes[left, SIZE] + nodes[right, SIZE]
    nodes[node, HEIGHT] = 1 + max(nodes[left, HEIGHT], nodes[right, HEIGHT])
    nodes[left, USERS] += 1
    nodes[right, USERS] += 1
    return node


@inner
def new_function(trees: Population, symbol: int, left: int, right: int) -> int:
    node = new_node(trees, symbol, left, right)
    apply(symbol, trees.values[left], trees.values[right], trees.values[node])
    return node


@inner
def new_constant(trees: Population, value: float) -> int:
    node = new_node(trees, np.int64(CONSTANT), np.int64(NOTHING), np.int64(NOTHING))
    for i in range(trees.values.shape[1]):
        trees.values[node, i] = value
    return node


@inner
def release(trees: Population, root: int) -> None:
    """Give up one use of a tree, and free the nodes that nothing else uses."""
    nodes, freed = trees.nodes, trees.freed
    visited = end = trees.state[FREED]
    nodes[root, USERS] -= 1
    freed[end] = root
    end += nodes[root, USERS] == 0
    while visited < end:
        for side in range(LEFT, RIGHT + 1):
            child = nodes[freed[visited], side]
            nodes[child, USERS] -= 1
            freed[end] = child
            end += nodes[child, USERS] == 0
        visited += 1
    trees.state[FREED] = end


@inner
def random_leaf(trees: Population, variables: int) -> int:
    if uniform(trees.state) < CONSTANT_SHARE:
        return new_constant(trees, 4 * uniform(trees.state) - 2)
    return 1 + below(trees.state, variables)


@inner
def random_tree(trees: Population, variables: int, depth: int, full: bool) -> int:
    """Koza's full or grow method. The stack holds (symbol, finished left child) for each open function."""
    stack, state, level = trees.scratch, trees.state, 0
    while True:
        while level < depth and (full or level == 0 or uniform(state) < 0.5):
            stack[2 * level] = FUNCTION_DRAW[below(state, len(FUNCTION_DRAW))]
            stack[2 * level + 1] = NOTHING
            level += 1
        node = random_leaf(trees, variables)
        while level:
            symbol, left = np.int64(stack[2 * level - 2]), np.int64(stack[2 * level - 1])
            if symbol < SQRT and left == NOTHING:
                stack[2 * level - 1] = node
                break
            node = new_function(trees, symbol, left if left else node, node if left else NOTHING)
            level -= 1
        if level == 0:
            return node


@inlined
def random_point(trees: Population, root: int) -> tuple[int, int]:
    """A node of the tree, each as likely, and its depth. The way down, as 2 * node + side, ends the scratch array."""
    nodes, node, depth = trees.nodes, root, 0
    index = below(trees.state, nodes[root, SIZE])
    while index:
        on_left = nodes[nodes[node, LEFT], SIZE]
        side = np.int64(index > on_left)
        trees.scratch[MAX_SIZE + depth] = 2 * node + side
        index -= 1 + side * on_left
        node = np.int64(nodes[node, LEFT + side])  # type: ignore[assignment]
        depth += 1
    return node, depth


@pasted
def mutated_node(trees: Population, variables: int, node: int) -> int:
    """Another function of as many arguments, a nudged constant, or another leaf."""
    symbol, state = trees.nodes[node, SYMBOL], trees.state
    if symbol == CONSTANT and uniform(state) < 0.8:
        return new_constant(trees, trees.values[node, 0] + (2 * uniform(state) - 1) ** 3)
    if symbol >= VARIABLE:
        return random_leaf(trees, variables)
    first, count = (ADD, SQRT) if symbol < SQRT else (SQRT, VARIABLE - SQRT)
    other = first + (symbol - first + 1 + below(state, count - 1)) % count
    return new_function(trees, other, np.int64(trees.nodes[node, LEFT]), np.int64(trees.nodes[node, RIGHT]))


@inner
def varied(trees: Population, rules: Rules, root: int, father: int, whole_subtree: bool) -> int:
    """Subtree crossover with `father`; without one, subtree or node mutation. The child takes over a use of `root`."""
    nodes = trees.nodes
    graft = random_point(trees, father)[0] if father else NOTHING
    point, depth = random_point(trees, root)
    height_left, size_left = rules.max_depth - depth, MAX_SIZE - nodes[root, SIZE] + nodes[point, SIZE]
    if not father:
        if whole_subtree:
            graft = random_tree(trees, rules.variables, min(below(trees.state, 3), height_left), np.bool_(False))
        else:
            graft = mutated_node(trees, rules.variables, point)
    offered = graft
    nodes[offered, USERS] += 1
    while nodes[graft, HEIGHT] > height_left or nodes[graft, SIZE] > size_left:
        graft = np.int64(nodes[graft, LEFT])
    if graft == point:
        graft, depth = root, 0
    for level in range(depth - 1, -1, -1):
        above, side = trees.scratch[MAX_SIZE + level] >> 1, trees.scratch[MAX_SIZE + level] & 1
        left, right = (nodes[above, LEFT] if side else graft), (graft if side else nodes[above, RIGHT])
        graft = new_function(trees, np.int64(nodes[above, SYMBOL]), left, right)
    nodes[graft, USERS] += 1
    release(trees, offered)
    release(trees, root)
    return graft


@njit(cache=True, fastmath={"reassoc", "contract"}, **OPTIONS)
def gain(values: np.ndarray, rows: np.ndarray) -> float:
    """The fall in weighted squared error when a term with these values joins the sum, and all weights are refitted."""
    power = along = mean = np.float32(0)
    for i in range(len(values)):
        power += rows[0, i] * values[i] * values[i]
        mean += rows[0, i] * values[i]
        along += rows[1, i] * values[i]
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


@inlined
def fitness(trees: Population, goal: Goal, member: int) -> float:
    return trees.gains[1, member] - goal.parsimony * trees.nodes[trees.roots[1, member], SIZE]


@inner
def select(trees: Population, rules: Rules, goal: Goal) -> None:
    """Fill the mating pool from the parents, by tournaments or by stochastic universal sampling."""
    count = len(trees.mates)
    if rules.tournament_size:
        for slot in range(count):
            winner, best = 0, -np.inf
            for _ in range(rules.tournament_size):
                rival = below(trees.state, count)
                merit = fitness(trees, goal, rival)
                winner, best = (rival if merit > best else winner), max(merit, best)
            trees.mates[slot] = winner
        return
    total = 0.0
    for member in range(count):
        total += trees.gains[1, member] + 1e-12
    member, reached, offset = 0, trees.gains[1, 0] + 1e-12, uniform(trees.state)
    for slot in range(count):
        while reached < (slot + offset) * total / count and member < count - 1:
            member += 1
            reached += trees.gains[1, member] + 1e-12
        trees.mates[slot] = member


@inlined
def is_repeat(seen: np.ndarray, gain: float) -> bool:
    """Trees of equal gain are one formula in effect. Only the first may breed, which keeps the population diverse."""
    digits = (np.float32(gain).view(np.int32) >> 8) + 1
    slot = (digits * 0x9E3779B1 & 0xFFFFFFFF) * len(seen) >> 32
    repeat, seen[slot] = seen[slot] == digits, digits
    return repeat


@pasted
def founder(trees: Population, rules: Rules, member: int) -> int:
    """A member of a first generation: ramped half-and-half, or, for one in three, a mutant of the last champion."""
    ancestor = trees.state[CHAMPION]
    if ancestor and member % 3 == 0:
        trees.nodes[ancestor, USERS] += 1
        return varied(trees, rules, ancestor, np.int64(NOTHING), member % 2 == 0)
    root = random_tree(trees, rules.variables, 1 + member // 6 % min(NEW_TREE_DEPTH, rules.max_depth), member % 2 == 0)
    trees.nodes[root, USERS] += 1
    return root


@pasted
def offspring(trees: Population, rules: Rules, mother: int) -> int:
    state, child = trees.state, mother
    trees.nodes[child, USERS] += 1
    if uniform(state) < rules.crossover_rate:
        father = np.int64(trees.roots[1, trees.mates[below(state, len(trees.mates))]])
        child = varied(trees, rules, child, father, np.bool_(True))
    if uniform(state) < rules.subtree_mutation_rate:
        child = varied(trees, rules, child, np.int64(NOTHING), np.bool_(True))
    if uniform(state) < rules.node_mutation_rate:
        child = varied(trees, rules, child, np.int64(NOTHING), np.bool_(False))
    return child


@kernel
def advance(trees: Population, rules: Rules, goal: Goal, bar: float, start: bool, errors: np.ndarray) -> int:
    """Run a generation for each entry of `errors`, which gets its lowest error, and return how many ran.

    With `start`, the first is a new population. The tree whose charged error is furthest below `bar` is crowned
    champion; the run ends early once a new champion has stood for PATIENCE generations.
    """
    nodes, state, roots, gains = trees.nodes, trees.state, trees.roots, trees.gains
    count, crowned_at, elite = len(trees.mates), 0, 0
    state[CROWNED] = False
    for generation in range(len(errors)):
        first = start and generation == 0
        for member in range(count):
            roots[1, member], gains[1, member] = roots[0, member], gains[0, member]
            elite = member if member == 0 or gains[1, member] > gains[1, elite] else elite
        select(trees, rules, goal)
        best = 0.0
        for slot in range(len(trees.seen)):
            trees.seen[slot] = 0
        for member in range(count):
            parent = trees.mates[member] if member else elite
            child = np.int64(roots[1, parent])
            if first:
                child = founder(trees, rules, member)
            elif member:
                child = offspring(trees, rules, child)
            else:
                nodes[child, USERS] += 1
            roots[0, member] = child
            if first or child != roots[1, parent]:
                gains[0, member] = gain(trees.values[child], goal.rows)
                state[EVALUATIONS] += 1
                state[NODES_SCORED] += nodes[child, SIZE]
                charged = (goal.error - gains[0, member]) * goal.charges[nodes[child, SIZE]]
                if charged < bar:
                    nodes[child, USERS] += 1
                    release(trees, state[CHAMPION])
                    state[CHAMPION], state[CROWNED], bar, crowned_at = child, True, charged, generation
            else:
                gains[0, member] = gains[1, parent]
            best = max(best, gains[0, member])
            if is_repeat(trees.seen, gains[0, member]):
                gains[0, member] = 0
        for member in range(count):
            release(trees, np.int64(roots[1, member]))
        errors[generation] = goal.error - best
        if state[CROWNED] and generation - crowned_at >= PATIENCE:
            return generation + 1
    return len(errors)
