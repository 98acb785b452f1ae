"""Run pure functions somewhere. Results never depend on which executor ran them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Executor(Protocol):
    @property
    def workers(self) -> int: ...

    def share(self, value: Any) -> Any:
        """Send `value` to the workers once. The handle that comes back may be given to any number of maps."""

    def map(
        self,
        function: Callable[[Any, Item], Result],
        shared: Any,
        items: Iterable[Item],
        on_crash: Callable[[Item, str], Result] | None = None,
    ) -> Iterator[Result]:
        """`function(shared value, item)` for each item, in order, with few items in flight.

        `function` is defined at the top of a module. An item whose worker dies is retried a few times; then its
        result is `on_crash(item, reason)`, or a FaceageError without one.
        """


@dataclass(frozen=True)
class InProcess:
    """Threads of this process: the compiled kernels release the interpreter lock."""

    workers: int = 1

    def share(self, value: Any) -> Any:
        return value

    def map(
        self,
        function: Callable[[Any, Item], Result],
        shared: Any,
        items: Iterable[Item],
        on_crash: Callable[[Item, str], Result] | None = None,
    ) -> Iterator[Result]:
        if self.workers == 1:
            yield from (function(shared, item) for item in items)
            return
        threads = ThreadPoolExecutor(self.workers)
        running: deque[Future[Result]] = deque()
        try:
            for item in items:
                running.append(threads.submit(function, shared, item))
                if len(running) > 2 * self.workers:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:  # after an error or Ctrl-C, nobody wants the items that have not begun
            threads.shutdown(cancel_futures=True)
