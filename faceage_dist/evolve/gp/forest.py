"""The table of nodes that holds a population's trees.

Trees share their subtrees, and each node keeps its value on every case. A child is new only on the path from the
changed node to the root, so only that path is built and evaluated. Nodes never change, and come after their children.
"""

from typing import NamedTuple

import numpy as np

from faceage_dist.evolve.gp.compiling import inlined, kernel, pasted
from faceage_dist.evolve.gp.functions import CONSTANT, VARIABLE, apply

MAX_SIZE = 63
# A missing child is row NOTHING. Variable j is row j + 1.
NOTHING = 0
# Values are padded, with cases of no weight, to whole passes of the vectorised loops.
LANES = 32

# Rows are unsigned, which spares each look-up the check for a negative index.
NODE = np.dtype(
    [("left", "u4"), ("right", "u4"), ("constant", "f4"), ("symbol", "i1"), ("size", "i1"), ("height", "i1")],
    align=True,
)
STATE = np.dtype(
    [
        ("random", "u8"),  # for `chance`
        ("variables", "i8"),
        ("used", "i8"),  # how many rows hold nodes,
        ("evaluated", "i8"),  # how many of them have their values,
        ("kept", "i8"),  # and how many the last clearing left
        ("path", "u4", MAX_SIZE),  # scratch for `variation`
        ("unfinished", "u4", (MAX_SIZE, 2)),
    ]
)


class Forest(NamedTuple):
    nodes: np.ndarray  # (capacity,) NODE
    values: np.ndarray  # (capacity, cases) float32
    places: np.ndarray  # (capacity,) uint32: scratch for `keep_only`
    state: np.record  # STATE


def new_forest(columns: np.ndarray, room: int, seed: int) -> Forest:
    """Just the variables, whose values are `columns` (d, n), and `room` for more nodes, which is free until used."""
    variables, cases = columns.shape
    capacity = 1 + variables + room
    nodes, values = np.empty(capacity, NODE), np.empty((capacity, -(-cases // LANES) * LANES), np.float32)
    forest = Forest(nodes, values, np.empty(capacity, np.uint32), np.empty(1, STATE)[0])
    _plant(forest, columns, seed)
    return forest


@kernel
def _plant(forest: Forest, columns: np.ndarray, seed: int) -> None:
    variables, cases = columns.shape
    for row in range(1 + variables):
        node = forest.nodes[row]
        node.symbol, node.left, node.right = VARIABLE, NOTHING, NOTHING
        node.size, node.height = (0, -1) if row == NOTHING else (1, 0)
        for case in range(forest.values.shape[1]):
            forest.values[row, case] = columns[row - 1, case] if row != NOTHING and case < cases else 0
    state = forest.state
    state.random, state.variables = seed, variables
    state.used = state.evaluated = state.kept = 1 + variables


@inlined
def new_node(forest: Forest, symbol: int, left: int, right: int) -> int:
    nodes, row = forest.nodes, forest.state.used
    forest.state.used += 1
    node, first, second = nodes[np.uint32(row)], nodes[np.uint32(left)], nodes[np.uint32(right)]
    size, height = 1 + first.size + second.size, 1 + max(first.height, second.height)
    node.symbol, node.left, node.right, node.size, node.height = symbol, left, right, size, height
    return row


@pasted
def evaluate_new(forest: Forest) -> None:
    values, state = forest.values, forest.state
    for row in range(np.uint32(state.evaluated), np.uint32(state.used)):
        node = forest.nodes[row]
        if node.symbol == CONSTANT:
            for case in range(values.shape[1]):
                values[row, case] = node.constant
        else:
            apply(np.int64(node.symbol), values[node.left], values[node.right], values[row])
    state.evaluated = state.used


@pasted
def keep_only(forest: Forest, roots: np.ndarray) -> None:
    """Drop the nodes that no tree of `roots` uses, close the gaps, and renumber `roots`."""
    nodes, values, places, state = forest
    first = 1 + state.variables
    for row in range(state.used):
        places[row] = 0
    for root in roots:
        places[root] = 1
    for row in range(state.used - 1, first - 1, -1):
        places[nodes[row].left] |= places[row]
        places[nodes[row].right] |= places[row]
    for row in range(first):
        places[row] = row
    kept = first
    for row in range(first, state.used):
        if places[row]:
            places[row], nodes[kept] = kept, nodes[row]
            nodes[kept].left, nodes[kept].right = places[nodes[row].left], places[nodes[row].right]
            for case in range(values.shape[1]):
                values[kept, case] = values[row, case]
            kept += 1
    for member in range(len(roots)):
        roots[member] = places[roots[member]]
    state.used = state.evaluated = state.kept = kept
