"""What runs inside each actor, and what an actor must find on its machine before it gets work."""

import os
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ray

from faceage_dist.errors import FaceageError, InputError
from faceage_dist.runtime.nodes import forwarded_settings
from faceage_dist.runtime.storage import Folder
from faceage_dist.runtime.threads import single_threaded

WITNESSES = 20


@dataclass(frozen=True)
class Expectations:
    """The driver's view of the world, which each worker has to share."""

    version: str
    directory: str
    settings: dict[str, str]
    places: dict[str, "Place"]

    @classmethod
    def here(cls, visible: Sequence[str]) -> "Expectations":
        places = {location: Place.at(location) for location in visible}
        return cls(version("faceage"), str(Path.cwd()), forwarded_settings(), places)


@dataclass(frozen=True)
class Place:
    """A location as the driver sees it. Its contents tell it from an empty namesake on another machine."""

    folder: Folder
    contents: list[str]

    @classmethod
    def at(cls, location: str) -> "Place":
        folder = Folder.at(location)
        if folder.path and not folder.exists():  # an output that is still to be made
            return cls(Folder.at(next(filter(Path.exists, folder.path.parents))), [])
        return cls(folder, folder.list()[:WITNESSES])

    def is_visible(self) -> bool:
        try:
            if self.contents:  # any will do: others may be deleting some meanwhile
                return any(map(self.folder.exists, self.contents))
            return self.folder.exists() or self.folder.path is None
        except (OSError, FaceageError):
            return False


@dataclass(frozen=True)
class Raised:
    """A FaceageError in transit. Pickling the error itself would call its constructor with the wrong arguments."""

    kind: type[FaceageError]
    arguments: tuple[Any, ...]
    attributes: dict[str, Any]

    @classmethod
    def of(cls, error: FaceageError) -> "Raised":
        return cls(type(error), error.args, vars(error))

    def error(self) -> FaceageError:
        error = self.kind.__new__(self.kind, *self.arguments)
        vars(error).update(self.attributes)
        return error


class Worker:
    def __init__(self) -> None:
        self._shared: dict[int, Any] = {}

    def prepare(self, expected: Expectations) -> Raised | None:
        os.environ.update(expected.settings)
        single_threaded()
        with suppress(OSError):  # it matters only to relative paths, and the caller has those checked
            os.chdir(expected.directory)
        worker = f"The worker on {socket.gethostname()} ({ray.util.get_node_ip_address()})"
        if (found := version("faceage")) != expected.version:
            message = f"{worker} has faceage {found}, but this is {expected.version}. Install one version everywhere."
            return Raised.of(InputError(message))
        for location, place in expected.places.items():
            if not place.is_visible():
                message = f"{worker} can't see {location}. Put it on storage that all nodes share, or at an s3:// URL."
                return Raised.of(InputError(message))
        return None

    def ping(self) -> None:
        pass

    def run(self, function: Callable[[Any, Any], Any], key: int, boxed: list[Any], live: set[int], item: Any) -> Any:
        """`boxed` holds the shared value's reference: in a list, Ray doesn't fetch and unpickle it for every call."""
        self._shared = {held: value for held, value in self._shared.items() if held in live}
        if key not in self._shared:
            self._shared[key] = ray.get(boxed[0])
        try:
            return function(self._shared[key], item)
        except FaceageError as error:
            return Raised.of(error)
