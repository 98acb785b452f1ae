"""Who breeds, compiled. `members` is an array of `generations.MEMBER`, and each gets a `mate`."""

import numpy as np

from faceage_dist.evolve.gp.chance import below, uniform
from faceage_dist.evolve.gp.compiling import inlined, pasted


@pasted
def by_tournaments(state: np.record, members: np.ndarray, size: int) -> None:
    for place in range(len(members)):
        winner, best = 0, -np.inf
        for _ in range(size):
            rival = below(state, len(members))
            merit = members[rival].merit
            winner, best = (rival if merit > best else winner), max(merit, best)
        members[place].mate = winner


@pasted
def in_proportion(state: np.record, members: np.ndarray) -> None:
    """To their gains, by stochastic universal sampling."""
    total, count = 0.0, len(members)
    for place in range(count):
        total += members[place].gain + 1e-12
    chosen, reached, offset = 0, members[0].gain + 1e-12, uniform(state)
    for place in range(count):
        while reached < (place + offset) * total / count and chosen < count - 1:
            chosen += 1
            reached += members[chosen].gain + 1e-12
        members[place].mate = chosen


@inlined
def is_repeat(seen: np.ndarray, gain: float) -> bool:
    """Trees of equal gain are one formula in effect. Only the first may breed, which keeps the population diverse."""
    digits = (np.float32(gain).view(np.int32) >> 8) + 1
    slot = (digits * 0x9E3779B1 & 0xFFFFFFFF) * len(seen) >> 32
    repeat, seen[slot] = seen[slot] == digits, digits
    return repeat
