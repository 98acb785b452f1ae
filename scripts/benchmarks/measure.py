"""What every benchmark reports, and how it times."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    work: str
    ours: float
    unit: str
    peer: str = ""
    peer_value: float | None = None
    ratio: float | None = None
    target: str = ""


def seconds(work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.process_time) -> float:
    """The least of `repeats` timings: noise only ever adds. CPU time, unless another clock is given."""
    timings = []
    for _ in range(repeats):
        started = clock()
        work()
        timings.append(clock() - started)
    return min(timings)
