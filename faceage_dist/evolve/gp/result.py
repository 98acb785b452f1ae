"""Evolved formulas as their user gets them: predictions, DEAP trees and text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from deap.gp import PrimitiveTree

from faceage_dist.evolve.gp.functions import ADD, CONSTANT, MUL, VARIABLE
from faceage_dist.evolve.gp.sums import Sum
from faceage_dist.evolve.gp.terms import Term, deap_nodes, substituted, text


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
    cpu_seconds: float = 0.0

    @property
    def shrinkage(self) -> np.ndarray:
        """(k,) the factor on each formula: 0 where it did not predict people left out."""
        return self.shrinkages[-1]

    def predict(self, inputs: np.ndarray, generation: int | None = None) -> np.ndarray:
        """(d,) -> (k,) or (m, d) -> (m, k): the formulas' values, kept within the examples' range, then shrunk."""
        stage = -1 if generation is None else self.generations_kept.index(generation)
        columns = as_columns(np.atleast_2d(inputs), self.input_scale)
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


def as_columns(inputs: np.ndarray, scale: float) -> np.ndarray:
    return (inputs * scale).T.astype(np.float32, order="C")
