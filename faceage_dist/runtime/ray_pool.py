"""The executor on Ray: a pool of actors, each fed one item at a time by a thread of the driver.

One item an actor means that a death is laid at the right item's door, and that no item waits behind a slow one.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from queue import Empty, PriorityQueue
from typing import Any
from weakref import finalize

import ray
from ray.exceptions import GetTimeoutError, RayError, RayTaskError

from faceage_dist.errors import FaceageError
from faceage_dist.runtime.executor import Item, Result
from faceage_dist.runtime.ray_worker import Expectations, Raised, Worker

ATTEMPTS = 3
ITEMS_AHEAD = 8  # for each worker: the others stay busy while the oldest item takes this many times the usual
PATIENCE = 120.0  # seconds without any worker
POLL = 0.2


@dataclass(frozen=True)
class Shared:
    key: int
    reference: Any


@dataclass(order=True)
class Task:
    number: int  # the oldest goes first, so a retry jumps the queue
    function: Callable[[Any, Any], Any] = field(compare=False)
    shared: Shared = field(compare=False)
    item: Any = field(compare=False)
    outcome: Future[Any] = field(compare=False, default_factory=Future)
    deaths: int = field(compare=False, default=0)
    abandoned: bool = field(compare=False, default=False)


class Crashed(FaceageError):
    """An item killed every worker that tried it."""


class PoolClosed(Exception):
    """Ends a feeding thread."""


class RayPool:
    def __init__(self, workers: int, cpus_each: int, expected: Expectations, patience: float = PATIENCE) -> None:
        self.workers = workers
        self._actor_class = ray.remote(num_cpus=cpus_each, scheduling_strategy="SPREAD")(Worker)
        self._expected = expected
        self._patience = patience
        self._numbers = count()
        self._queue: PriorityQueue[Task] = PriorityQueue()
        self._live_keys: set[int] = set()
        self._ready: set[int] = set()
        self._failure: BaseException | None = None
        self._closed = False
        self._feeders = [threading.Thread(target=self._keep_actor, args=(n,), daemon=True) for n in range(workers)]
        for feeder in self._feeders:
            feeder.start()

    def await_workers(self, wanted: int) -> None:
        """Wait until `wanted` actors have passed their checks. After a long wait, any will do."""
        deadline = time.monotonic() + self._patience
        while not self._failure and len(self._ready) < wanted and time.monotonic() < deadline:
            time.sleep(0.02)
        if self._failure:
            raise self._failure
        if not self._ready:
            raise FaceageError(
                f"No worker could start in {self._patience:.0f} s: the cluster has no free CPU. "
                "Wait for its other work to end, or add a node."
            )

    def close(self) -> None:
        self._closed = True
        for _ in self._feeders:  # wakes those that wait for work
            self._queue.put(Task(-1, max, Shared(-1, None), None, abandoned=True))
        deadline = time.monotonic() + 5  # killing an actor blocks if the head is gone
        for feeder in self._feeders:
            feeder.join(max(0, deadline - time.monotonic()))

    def share(self, value: Any) -> Shared:
        handle = Shared(next(self._numbers), ray.put(value))
        self._live_keys.add(handle.key)
        finalize(handle, self._live_keys.discard, handle.key)
        return handle

    def map(
        self,
        function: Callable[[Any, Item], Result],
        shared: Any,
        items: Iterable[Item],
        on_crash: Callable[[Item, str], Result] | None = None,
    ) -> Iterator[Result]:
        handle = shared if isinstance(shared, Shared) else self.share(shared)
        tasks: deque[Task] = deque()
        try:
            for item in items:
                tasks.append(Task(next(self._numbers), function, handle, item))
                self._queue.put(tasks[-1])
                while tasks and (len(tasks) >= ITEMS_AHEAD * self.workers or tasks[0].outcome.done()):
                    yield self._result(tasks.popleft(), on_crash)
            while tasks:
                yield self._result(tasks.popleft(), on_crash)
        finally:
            for task in tasks:
                task.abandoned = True

    def _result(self, task: Task, on_crash: Callable[[Any, str], Result] | None) -> Result:
        while not wait([task.outcome], POLL).done:
            self.await_workers(1)
        try:
            return task.outcome.result()
        except Crashed as crash:
            if on_crash is None:
                raise
            return on_crash(task.item, str(crash))

    def _keep_actor(self, slot: int) -> None:
        """Keep one actor at work, and replace it when it dies. A replacement waits for a CPU holding no item."""
        failed_starts = 0
        try:
            while failed_starts < ATTEMPTS:
                actor = self._actor_class.remote()
                try:
                    failed_starts += 1
                    self._get(actor.prepare.remote(self._expected))
                    failed_starts = 0
                    self._ready.add(slot)
                    self._feed(actor)
                except RayError as error:
                    last_words = str(error)
                finally:
                    self._ready.discard(slot)
                    ray.kill(actor)
            raise FaceageError(f"Workers die as they start. Is faceage installed on every node? {last_words}")
        except PoolClosed:
            pass
        except Exception as error:
            self._failure = error

    def _feed(self, actor: Any) -> None:
        while not self._closed:
            with suppress(Empty):
                self._attempt(actor, self._queue.get(timeout=POLL))
        raise PoolClosed

    def _attempt(self, actor: Any, task: Task) -> None:
        if task.abandoned:
            return
        started = False
        try:
            if task.deaths:  # an actor that was dead already must not count against the item
                self._get(actor.ping.remote())
            started = True
            shared = task.shared
            call = actor.run.remote(task.function, shared.key, [shared.reference], self._live_keys.copy(), task.item)
            task.outcome.set_result(self._get(call))
        except RayTaskError as error:
            error.cause.add_note(str(error))
            task.outcome.set_exception(error.cause)
        except RayError as error:
            task.deaths += started
            if task.deaths < ATTEMPTS:
                self._queue.put(task)
            else:
                reason = f"its worker process died {ATTEMPTS} times, of a crash or for lack of memory"
                task.outcome.set_exception(Crashed(f"Gave up on an item: {reason} ({type(error).__name__})."))
            raise
        except PoolClosed:
            raise
        except Exception as error:
            task.outcome.set_exception(error)

    def _get(self, call: Any) -> Any:
        while not self._closed:
            with suppress(GetTimeoutError):
                answer = ray.get(call, timeout=POLL)
                if isinstance(answer, Raised):
                    raise answer.error()
                return answer
        raise PoolClosed
