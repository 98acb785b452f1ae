"""A resumable run: keyed items are done once, on any executor, and their results kept in a folder."""

import json
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from faceage_dist.errors import FaceageError, InputError
from faceage_dist.runtime.drivers import take_over
from faceage_dist.runtime.executor import Executor, Item
from faceage_dist.runtime.progress import progress, say
from faceage_dist.runtime.results import Outcome, Results
from faceage_dist.runtime.storage import UNFINISHED, Folder
from faceage_dist.settings import flatten

FORMAT = 1
PIN = "run.json"

_REPORT_SECONDS = 2
# A block is full at any of these counts of items and bytes: large pictures get more room, to keep the files few.
_FULL_BLOCK = ((500, 0), (16, 32 << 20), (1, 128 << 20))
# A block holds a quarter of the time so far, within these bounds: a kill loses little, and a long run has few files.
_BLOCK_SECONDS = (2, 120)


class Run:
    """The writing side of a run. `open_run` makes one."""

    results: Results

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._driver = take_over(folder)
        self._status: dict[str, Any] = {"state": "running"}
        self._block = 1
        self._unsaved: dict[str, Outcome] = {}

    def pending(self, keys: Iterable[str]) -> list[str]:
        """The keys that are not done yet, or that failed."""
        return [key for key in keys if key not in self.results.finished]

    def complete(
        self,
        function: Callable[[Any, Item], Outcome],
        shared: Any,
        items: Mapping[str, Item],
        executor: Executor,
        stage: str = "working",
    ) -> None:
        """Store `function(shared, item)` for each pending item. One that raises, or kills its worker, fails alone.

        A key stands for all that its result depends on, beyond what the run is pinned to. Items are looked up only
        when their turn comes.
        """
        keys = self.pending(items)
        status = self._status
        status.update(stage=stage, total=len(items), done=len(items) - len(keys), failed=0, seconds_left=None)
        self._driver.report(status)
        if not keys:
            return
        if status["done"]:
            say(f"{stage.capitalize()}: {status['done']} of {len(items)} were done before")
        outcomes = executor.map(_attempt, executor.share((function, shared)), (items[key] for key in keys), _crashed)
        try:
            self._collect(keys, progress(outcomes, len(keys), stage.capitalize()))
        finally:  # here, and not once the workers have stopped: a scheduler's SIGKILL soon follows its SIGTERM
            self._save()
        self._driver.check_owner()

    def _collect(self, keys: list[str], outcomes: Iterable[Outcome]) -> None:
        status = self._status
        started = reported = saved = time.monotonic()
        held = 0
        for number, outcome in enumerate(outcomes, start=1):
            for name, data in outcome.files.items():
                self.folder.write(name, data)
            self._unsaved[keys[number - 1]] = replace(outcome, files=dict.fromkeys(outcome.files, b""))
            held += sum(array.nbytes for array in outcome.arrays.values())
            status["done" if outcome.error is None else "failed"] += 1
            now = time.monotonic()
            due = now - saved > min(max((now - started) / 4, _BLOCK_SECONDS[0]), _BLOCK_SECONDS[1])
            if due or any(len(self._unsaved) >= items and held >= size for items, size in _FULL_BLOCK):
                self._save()
                saved, held = now, 0
            if now - reported > _REPORT_SECONDS:
                self._driver.check_owner()
                status["seconds_left"] = round((now - started) / number * (len(keys) - number))
                self._driver.report(status)
                reported = now

    def write(self, name: str, data: bytes) -> None:
        """Write a file that sums the run up, unless a newer driver has taken over."""
        self._driver.check_owner()
        self.folder.write(name, data)

    def _save(self) -> None:
        """If a signal cuts this short, the next call writes the same block again."""
        if self._unsaved:
            self.results.add(f"{self._driver.number:04d}-{self._block:06d}", self._unsaved)
            self._unsaved, self._block = {}, self._block + 1

    @contextmanager
    def _driving(self) -> Iterator[None]:
        try:
            self.results = Results(self.folder)
            self.results.remove_unfinished_blocks()
            self.results.forget_those_without_files()
            self._remove_unfinished_files()
            yield
        except BaseException as error:
            if not isinstance(error, Exception):
                say(f"Stopped. The same command resumes {self.folder}")
            with suppress(OSError):  # on a full disk this fails too, and the first error is the one to show
                self._driver.leave(self._status | {"state": "interrupted", "seconds_left": None})
            raise
        self._driver.leave(self._status | {"state": "finished", "seconds_left": 0})

    def _remove_unfinished_files(self) -> None:
        """What a killed driver was writing. A driver that is starting now may be writing its claim."""
        for path in self.folder.path.glob(f"*/{UNFINISHED}*") if self.folder.path else ():
            if path.parent != self._driver.folder.path:
                path.unlink(missing_ok=True)


@contextmanager
def open_run(location: str | Path | Folder, kind: str, pinned: Mapping[str, Any]) -> Iterator[Run]:
    """Start or resume the run at `location`. It resumes only with the same `kind`, package version and `pinned` JSON.

    However it is left, short of kill -9, what has been done is stored.
    """
    folder = Folder.at(location)
    with _exit_on_sigterm():
        try:
            _pin(folder, {"format": FORMAT, "kind": kind, "version": version("faceage"), **pinned})
            run = Run(folder)
            with run._driving():
                yield run
        except OSError as error:
            raise FaceageError(f"{error}; once that is mended, the same command resumes {folder}") from None


def read_pin(folder: Folder) -> dict[str, Any]:
    """What the run in `folder` is pinned to, with its `format`, `kind` and package `version`."""
    try:
        pin = json.loads(folder.read(PIN))
        found = pin["format"]
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder}: there is no run here") from None
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{folder / PIN}: not a faceage run, or damaged") from None
    if found != FORMAT:
        raise InputError(f"{folder}: the run has format {found}, and this faceage reads format {FORMAT}")
    return pin


def _pin(folder: Folder, pin: dict[str, Any]) -> None:
    if folder.path and folder.path.is_file():
        raise InputError(f"{folder} is a file; a run needs a new or empty folder")
    names = [name for name in folder.list() if not name.startswith(".")]
    if names and PIN not in names:
        raise InputError(f"{folder} holds other files, such as {names[0]}; a run needs a new or empty folder")
    text = json.dumps(pin, indent=1)
    if folder.create(PIN, text.encode()):
        if folder.path:
            with suppress(PermissionError):  # An empty folder that someone else owns is theirs to protect.
                folder.path.chmod(0o700)
        return
    then, now = dict(flatten(read_pin(folder))), dict(flatten(json.loads(text)))
    for key in now | then:
        if then.get(key) != now.get(key):
            raise InputError(
                f"{folder}: this run began with {key} = {then.get(key)!r:.80}, and now it is {now.get(key)!r:.80}. "
                "Results are never mixed: go back to that, or choose another folder"
            )


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    """Make a scheduler's SIGTERM unwind like Ctrl-C. Only the main thread may set a handler."""

    def stop(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _attempt(work: tuple[Callable[[Any, Item], Outcome], Any], item: Item) -> Outcome:
    function, shared = work
    try:
        return function(shared, item)
    except FaceageError as error:
        return Outcome(error=str(error))
    except Exception as error:
        return Outcome(error=f"{type(error).__name__}: {error}")


def _crashed(item: object, reason: str) -> Outcome:
    return Outcome(error=reason, crashed=True)
