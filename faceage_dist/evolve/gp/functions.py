"""The protected functions that trees are made of, compiled."""

import numpy as np

from faceage_dist.evolve.gp.compiling import inlined, kernel

# The symbols of nodes: functions of two arguments, then of one, then leaves.
ADD, SUB, MUL, DIV, SQRT, LOG, ABS, SQUARE, CUBE, VARIABLE, CONSTANT = range(11)
TINY, HUGE, ONE = np.float32(1e-3), np.float32(1e6), np.float32(1)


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
