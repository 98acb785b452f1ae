"""Progress and notices, on stderr so that stdout holds results alone."""

import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

Item = TypeVar("Item")

_QUIET_SECONDS = 2
_LOG_EVERY_SECONDS = 10


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def progress(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """Pass `items` through. Once that takes long, show a bar with the time left, or lines where stderr is a log."""
    started = time.monotonic()
    next_report = started + _QUIET_SECONDS
    remaining = iter(items)
    for done, item in enumerate(remaining, start=1):
        yield item
        now = time.monotonic()
        if now < next_report or done >= total:
            continue
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import track

            yield from track(remaining, label, total, completed=done, console=Console(stderr=True), transient=True)
            return
        left = timedelta(seconds=round((now - started) / done * max(total - done, 0)))
        say(f"{label}: {done} of {total}, {left} left")
        next_report = now + _LOG_EVERY_SECONDS
