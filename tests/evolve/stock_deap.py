"""The protected functions in plain NumPy, as a DEAP primitive set: the oracle for the compiled ones, and their peer."""

import operator
import random
from functools import partial

import numpy as np
from deap import gp


def bounded(values):
    return np.clip(values, -1e6, 1e6)


def divide(a, b):
    safe = np.abs(b) > 1e-3
    return np.where(safe, bounded(a / np.where(safe, b, 1)), 1)


BINARY = {"add": operator.add, "sub": operator.sub, "mul": lambda a, b: bounded(a * b), "div": divide}
UNARY = {
    "sqrt": lambda a: np.sqrt(np.abs(a)),
    "log": lambda a: np.log(np.maximum(np.abs(a), 1e-3)),
    "abs": np.abs,
    "square": lambda a: bounded(a * a),
    "cube": lambda a: bounded(a * a * a),
}
CONSTANT = partial(random.uniform, -2, 2)


def variable_names(count):
    return [f"x{column}" for column in range(count)]


def primitive_set(variables):
    primitives = gp.PrimitiveSet("formula", variables, prefix="x")
    for arity, functions in ((2, BINARY), (1, UNARY)):
        for name, function in functions.items():
            primitives.addPrimitive(function, arity, name)
    primitives.addEphemeralConstant("constant", CONSTANT)
    return primitives


def deap_values(tree, inputs):
    """DEAP's own evaluation of a tree on (n, d) inputs."""
    return np.broadcast_to(gp.compile(tree, primitive_set(inputs.shape[1]))(*inputs.T), len(inputs))
