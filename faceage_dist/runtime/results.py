"""The results of a run, stored in write-once blocks.

A block is the Zarr group `arrays.zarr/<block>` and the marker `records/<block>.json`. The marker is written last, and
only what a marker lists exists.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from faceage_dist.runtime.arrays import DamagedData, StoredArray, write_arrays, write_group
from faceage_dist.runtime.storage import Folder

ARRAYS = "arrays.zarr"
RECORDS = "records"


@dataclass(frozen=True)
class Outcome:
    """What one item made.

    `record` is JSON-able. A block joins the `arrays` of one name along their first axis, so their other axes must
    agree between items. `files` are named `folder/name` inside the run, and a name belongs to one key.
    """

    record: dict[str, Any] = field(default_factory=dict)
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    error: str | None = None
    crashed: bool = False


@dataclass(frozen=True)
class Result:
    """A stored Outcome. `spans` holds the rows that each of its arrays takes in the Zarr group `block`."""

    key: str
    record: dict[str, Any]
    error: str | None
    crashed: bool
    files: list[str]
    spans: dict[str, list[int]]
    block: Folder

    def array(self, name: str) -> np.ndarray:
        return StoredArray(self.block / name)[slice(*self.spans[name])]


class Results:
    """The newest result of each key. Only their places are held in memory."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.finished: set[str] = set()
        self.crashed: set[str] = set()
        self._blocks: dict[str, str] = {}
        self._read = lru_cache(maxsize=4)(self._read_marker)
        for name in (folder / RECORDS).list():
            if name.endswith(".json") and not name.startswith("."):
                self._index(name.removesuffix(".json"))

    def __iter__(self) -> Iterator[Result]:
        return self.of(list(self._blocks))

    def get(self, key: str) -> Result | None:
        return self._read(self._blocks[key])[key] if key in self._blocks else None

    def of(self, keys: Iterable[str]) -> Iterator[Result]:
        for key in keys:
            if (result := self.get(key)) is None:
                raise DamagedData(f"{self.folder}: a result is missing; run the same command again to make it anew")
            yield result

    def add(self, block: str, outcomes: Mapping[str, Outcome]) -> None:
        parts: dict[str, list[np.ndarray]] = defaultdict(list)
        lengths: dict[str, int] = defaultdict(int)
        marker = {}
        for key, outcome in outcomes.items():
            spans = {}
            for name, array in outcome.arrays.items():
                parts[name].append(array)
                spans[name] = [lengths[name], lengths[name] + len(array)]
                lengths[name] += len(array)
            marker[key] = {
                "record": outcome.record,
                "error": outcome.error,
                "crashed": outcome.crashed,
                "files": list(outcome.files),
                "spans": spans,
            }
        if parts:
            write_arrays(self.folder / ARRAYS / block, {name: np.concatenate(part) for name, part in parts.items()})
            write_group(self.folder / ARRAYS)
        # A newer driver may have closed this block, in which case the outcomes are its to make again.
        self.folder.create(f"{RECORDS}/{block}.json", json.dumps(marker).encode())
        self._index(block)

    def remove_unfinished_blocks(self) -> None:
        """Close each with an empty marker first, so that a driver that is still writing it cannot finish it."""
        markers = set((self.folder / RECORDS).list())
        for block in (self.folder / ARRAYS).list():
            unmarked = block[0].isdigit() and f"{block}.json" not in markers
            if unmarked and self.folder.create(f"{RECORDS}/{block}.json", b"{}"):
                (self.folder / ARRAYS).delete(block)

    def forget_those_without_files(self) -> None:
        """A result whose files were deleted has to be made again."""
        listing = lru_cache(maxsize=None)(lambda folder: set((self.folder / folder).list()))
        for result in self:
            if not all(name in listing(folder) for folder, _, name in (path.rpartition("/") for path in result.files)):
                self.finished.discard(result.key)

    def _index(self, block: str) -> None:
        for key, result in self._read(block).items():
            if result.error is None:
                self.finished.add(key)
            elif key in self.finished:
                continue
            self._blocks[key] = block
            if result.crashed:
                self.crashed.add(key)

    def _read_marker(self, block: str) -> dict[str, Result]:
        name = f"{RECORDS}/{block}.json"
        try:
            entries = json.loads(self.folder.read(name)).items()
            return {key: Result(key, block=self.folder / ARRAYS / block, **entry) for key, entry in entries}
        except (ValueError, TypeError, AttributeError):
            raise DamagedData(f"{self.folder / name} is damaged; delete it to have its results made again") from None
