"""What every benchmark reports, and how it times."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

# A child inherits the peak of the process that forked it, so a small one stands in between.
_WATCHER = """import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print("\\n", time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"""


@dataclass(frozen=True)
class Row:
    HEADINGS: ClassVar = ("work", "ours", "unit", "peer", "peer's", "ratio", "target")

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


@dataclass(frozen=True)
class Usage:
    """Of a process and the children that it waited for."""

    wall_seconds: float
    cpu_seconds: float
    peak_mebibytes: float
    """The resident size of the largest of them, with the files that it has mapped."""
    printed: str


def python(*arguments: object, cwd: Path | None = None, **environment: str) -> Usage:
    """Run Python afresh with these arguments."""
    command = [sys.executable, "-c", _WATCHER, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command[3:]} failed:\n{done.stderr}")
    printed, _, figures = done.stdout.rstrip().rpartition("\n")
    wall, cpu, peak = map(float, figures.split())
    return Usage(wall, cpu, peak, printed)


def faceage(*arguments: object, cwd: Path | None = None, **environment: str) -> Usage:
    return python("-m", "faceage_dist", *arguments, cwd=cwd, **environment)
