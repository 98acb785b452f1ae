"""Who breeds, compiled."""

import numpy as np

from faceage_dist.evolve.gp.chance import below, uniform
from faceage_dist.evolve.gp.compiling import inlined, pasted


@pasted
def by_tournaments(state: np.record, merits: np.ndarray, size: int, mates: np.ndarray) -> None:
    for slot in range(len(mates)):
        winner, best = 0, -np.inf
        for _ in range(size):
            rival = below(state, len(merits))
            winner, best = (rival if merits[rival] > best else winner), max(merits[rival], best)
        mates[slot] = winner


@pasted
def in_proportion(state: np.record, merits: np.ndarray, mates: np.ndarray) -> None:
    """Stochastic universal sampling."""
    total, count = 0.0, len(mates)
    for merit in merits:
        total += merit + 1e-12
    member, reached, offset = 0, merits[0] + 1e-12, uniform(state)
    for slot in range(count):
        while reached < (slot + offset) * total / count and member < count - 1:
            member += 1
            reached += merits[member] + 1e-12
        mates[slot] = member


@inlined
def is_repeat(seen: np.ndarray, gain: float) -> bool:
    """Trees of equal gain are one formula in effect. Only the first may breed, which keeps the population diverse."""
    digits = (np.float32(gain).view(np.int32) >> 8) + 1
    slot = (digits * 0x9E3779B1 & 0xFFFFFFFF) * len(seen) >> 32
    repeat, seen[slot] = seen[slot] == digits, digits
    return repeat
