"""A batch's run folder, read back: its rows in the manifest's order, with their arrays."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from faceage_dist.errors import InputError
from faceage_dist.runtime.results import Result, Results
from faceage_dist.runtime.runs import read_pin
from faceage_dist.runtime.storage import Folder

KIND = "batch"
ROWS = "rows.jsonl"


@dataclass(frozen=True)
class BatchRow:
    """One photo at one target age. Its arrays are read when they are asked for."""

    id: str
    photo: str
    target_age: float | str
    result: Result | None

    @property
    def status(self) -> str:
        """One of "ok" and "failed", or "pending" in a run that has not finished."""
        return "pending" if self.result is None else "ok" if self.result.error is None else "failed"

    @property
    def error(self) -> str | None:
        return self.result.error if self.result else None

    @property
    def images(self) -> list[str]:
        """The PNG and then its alternatives, relative to the run's folder."""
        return self.result.files if self.result else []

    @property
    def record(self) -> dict[str, Any]:
        """The source age, and what result.json of `faceage age` says of one picture."""
        return self.result.record if self.result else {}

    def pixels(self) -> np.ndarray:
        """(H, W, 3) uint8 RGB, the size of the photo."""
        return self._array("pixels").reshape(self.record["shape"])

    def texture(self) -> np.ndarray:
        """(H, W, 3) uint8 RGB: the aged face on the reference geometry."""
        return self._array("textures")[0]

    def landmarks(self) -> np.ndarray:
        """(68, 2) x, y in the aged picture."""
        return self._array("landmarks")[0]

    def _array(self, name: str) -> np.ndarray:
        if self.result is None or self.status != "ok":
            raise InputError(f"{self.id} has no picture at {self.target_age}: {self.error or 'it is not done yet'}")
        return self.result.array(name)


def read_batch(location: str | Path | Folder) -> Iterator[BatchRow]:
    """The rows of the batch at `location`, which may be unfinished or still running."""
    folder = Folder.at(location)
    if (kind := read_pin(folder).get("kind")) != KIND:
        raise InputError(f"{folder}: this run is no batch, but {kind}")
    return listed_rows(Results(folder))


def listed_rows(results: Results) -> Iterator[BatchRow]:
    folder = results.folder
    for line in folder.read(ROWS).splitlines() if folder.exists(ROWS) else ():
        key, name, photo, target_age = json.loads(line)
        yield BatchRow(name, photo, target_age, results.get(key))
