"""Random trees, crossover and mutation, compiled."""

import numpy as np

from faceage_dist.evolve.gp.chance import below, uniform
from faceage_dist.evolve.gp.compiling import inlined, inner, pasted
from faceage_dist.evolve.gp.forest import MAX_SIZE, NOTHING, Forest, new_node
from faceage_dist.evolve.gp.functions import ABS, ADD, CONSTANT, CUBE, DIV, LOG, MUL, SQRT, SQUARE, SUB, VARIABLE

CROSSOVER, SUBTREE_MUTATION, NODE_MUTATION = range(3)
# New trees favour products, since the sum that they join already adds.
FUNCTION_DRAW = np.array([ADD, ADD, SUB, SUB, *[MUL] * 6, DIV, DIV, SQRT, LOG, ABS, SQUARE, CUBE])
CONSTANT_SHARE = 0.15


@inlined
def new_constant(forest: Forest, value: float) -> int:
    row = new_node(forest, np.int64(CONSTANT), np.int64(NOTHING), np.int64(NOTHING))
    forest.nodes[row].constant = value
    return row


@inlined
def random_leaf(forest: Forest) -> int:
    if uniform(forest.state) < CONSTANT_SHARE:
        return new_constant(forest, 4 * uniform(forest.state) - 2)
    return 1 + below(forest.state, forest.state.variables)


@inner
def random_tree(forest: Forest, depth: int, full: bool) -> int:
    """Koza's full or grow method. `unfinished` holds the symbol and the finished left child of each open function."""
    unfinished, state, level = forest.state.unfinished, forest.state, 0
    while True:
        while level < depth and (full or level == 0 or uniform(state) < 0.5):
            unfinished[level, 0], unfinished[level, 1] = FUNCTION_DRAW[below(state, len(FUNCTION_DRAW))], NOTHING
            level += 1
        node = random_leaf(forest)
        while level:
            symbol, left = np.int64(unfinished[level - 1, 0]), np.int64(unfinished[level - 1, 1])
            if symbol < SQRT and left == NOTHING:
                unfinished[level - 1, 1] = node
                break
            node = new_node(forest, symbol, left if left else node, node if left else NOTHING)
            level -= 1
        if level == 0:
            return node


@inlined
def random_point(forest: Forest, root: int) -> tuple[int, int]:
    """A node of the tree, each as likely, and its depth. `state.path` gets the way down, as 2 * row + side."""
    nodes, row, depth = forest.nodes, np.uint32(root), 0
    index = below(forest.state, np.int64(nodes[row].size))
    while index:
        left, right = nodes[row].left, nodes[row].right
        side = index > nodes[left].size
        forest.state.path[depth] = 2 * row + side
        index -= 1 + side * nodes[left].size
        row = right if side else left
        depth += 1
    return np.int64(row), depth  # type: ignore[return-value]


@pasted
def mutated_node(forest: Forest, row: int) -> int:
    """Another function of as many arguments, a nudged constant, or another leaf."""
    node, state = forest.nodes[row], forest.state
    if node.symbol == CONSTANT and uniform(state) < 0.8:
        return new_constant(forest, node.constant + (2 * uniform(state) - 1) ** 3)
    if node.symbol >= VARIABLE:
        return random_leaf(forest)
    first, count = (ADD, SQRT) if node.symbol < SQRT else (SQRT, VARIABLE - SQRT)
    other = first + (node.symbol - first + 1 + below(state, count - 1)) % count
    return new_node(forest, other, np.int64(node.left), np.int64(node.right))


@inner
def varied(forest: Forest, operator: int, root: int, father: int, max_depth: int) -> int:
    """The tree with a random subtree replaced: by one of `father`'s, by a new one, or by itself with another top."""
    nodes, path = forest.nodes, forest.state.path
    graft = random_point(forest, father)[0] if operator == CROSSOVER else NOTHING
    point, depth = random_point(forest, root)
    height_left, size_left = max_depth - depth, MAX_SIZE - nodes[root].size + nodes[point].size
    if operator == SUBTREE_MUTATION:
        graft = random_tree(forest, min(below(forest.state, 3), height_left), np.bool_(False))
    elif operator == NODE_MUTATION:
        graft = mutated_node(forest, point)
    while nodes[graft].height > height_left or nodes[graft].size > size_left:
        graft = np.int64(nodes[graft].left)
    if graft == point:
        return root
    for level in range(depth - 1, -1, -1):
        above, side = nodes[path[level] >> 1], path[level] & 1
        left, right = (above.left if side else graft), (graft if side else above.right)
        graft = new_node(forest, np.int64(above.symbol), left, right)
    return graft
