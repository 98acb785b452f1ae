"""Random numbers for compiled code. Each run has its own, in the field `random` of its state."""

import numpy as np

from faceage_dist.evolve.gp.compiling import inlined


@inlined
def below(state: np.record, limit: int) -> int:
    """A random integer, from the high bits of Knuth's 64-bit congruential generator."""
    state.random = state.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64((state.random >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32))  # type: ignore[return-value]


@inlined
def uniform(state: np.record) -> float:
    return below(state, np.int64(2**32)) * 2.0**-32
