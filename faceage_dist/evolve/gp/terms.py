"""Expression trees outside the population: their values, their text, and their DEAP form."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from deap import gp

from faceage_dist.evolve.gp.forest import Forest
from faceage_dist.evolve.gp.functions import ADD, SUB, VARIABLE, apply

NAMES = ("add", "sub", "mul", "div", "sqrt", "log", "abs", "square", "cube")
TEXTS = ("({} + {})", "({} - {})", "({} * {})", "({} / {})", "sqrt({})", "log({})", "abs({})", "square({})", "cube({})")
PRIMITIVES = [gp.Primitive(name, [object] * text.count("{}"), object) for name, text in zip(NAMES, TEXTS, strict=True)]


class Term(NamedTuple):
    symbol: int
    children: tuple["Term", ...] = ()
    value: float = 0  # a constant's value, or a variable's column


def term_at(forest: Forest, row: int) -> Term:
    left, right, constant, symbol, _, _ = forest.nodes[row].item()
    if symbol >= VARIABLE:
        return Term(symbol, value=row - 1 if symbol == VARIABLE else constant)
    return Term(symbol, tuple(term_at(forest, child) for child in (left, right) if child))


def size(term: Term) -> int:
    return 1 + sum(map(size, term.children))


def summands(term: Term) -> list[Term]:
    if term.symbol in (ADD, SUB):
        return [part for child in term.children for part in summands(child)]
    return [term]


def evaluate(term: Term, columns: np.ndarray) -> np.ndarray:
    """The term's value on each case. `columns` is float32, (variables, cases)."""
    if term.symbol == VARIABLE:
        return columns[int(term.value)].copy()  # Ray's arrays are read-only, which numba would compile anew for
    values = np.full(columns.shape[1], term.value, np.float32)
    if term.children:
        arguments = [evaluate(child, columns) for child in term.children]
        apply(term.symbol, arguments[0], arguments[-1], values)
    return values


def substituted(term: Term, variables: Sequence[Term]) -> Term:
    if term.symbol == VARIABLE:
        return variables[int(term.value)]
    return term._replace(children=tuple(substituted(child, variables) for child in term.children))


def text(term: Term, names: Sequence[str]) -> str:
    if term.children:
        return TEXTS[term.symbol].format(*(text(child, names) for child in term.children))
    return names[int(term.value)] if term.symbol == VARIABLE else f"{term.value:.4g}"


def deap_nodes(term: Term, names: Sequence[str]) -> Iterator[gp.Primitive | gp.Terminal]:
    if term.children:
        yield PRIMITIVES[term.symbol]
        for child in term.children:
            yield from deap_nodes(child, names)
    elif term.symbol == VARIABLE:
        yield gp.Terminal(names[int(term.value)], True, object)
    else:
        yield gp.Terminal(float(term.value), False, object)
