"""Choose where work runs: on threads, on an embedded Ray, or on a cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from faceage_dist.errors import InputError
from faceage_dist.runtime.executor import Executor, InProcess
from faceage_dist.runtime.progress import say
from faceage_dist.runtime.threads import single_threaded, usable_cores

JOB_CLUSTER = "FACEAGE_JOB_CLUSTER"  # set in a submitted job, to the address of the cluster that runs it


@contextmanager
def open_executor(
    ray: bool, address: str | None = None, workers: int | None = None, visible: Sequence[str] = ()
) -> Iterator[Executor]:
    """An executor with `workers` workers, by default one a core.

    It is the cluster at `address` ("auto": the one that this machine is part of) or that of the submitted job that
    we are in; otherwise an embedded Ray if `ray`, and threads if not. Each worker must see the `visible` locations.
    """
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be at least 1, not {workers}.")
    single_threaded()
    address = address or os.environ.get(JOB_CLUSTER)
    if not (ray or address):
        yield InProcess(workers or usable_cores())
        return
    from faceage_dist.runtime.ray_session import ray_pool

    with ray_pool(address, workers, visible) as pool:
        yield pool


@contextmanager
def open_when_needed(address: str | None, workers: int | None) -> Iterator[Executor]:
    """A Ray pool that starts at its first use, for work that may turn out to have nothing for it."""
    with ExitStack() as stack:
        pool = cache(lambda: stack.enter_context(open_executor(True, address, workers)))
        yield _Deferred(pool)
        if not pool.cache_info().misses:
            say("These settings evolve nothing, so Ray was not used.")


@dataclass(frozen=True)
class _Deferred:
    pool: Callable[[], Executor]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.pool(), name)
