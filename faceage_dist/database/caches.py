"""What is fitted on several people: kept beside the revision that it was fitted on, and made again if it is lost."""

import hashlib
import io
import json
import math
import mmap
import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from importlib.metadata import version
from typing import NamedTuple
from weakref import WeakValueDictionary

import google_crc32c
import numpy as np

from faceage_dist.database.revisions import CACHES, Revision, newest
from faceage_dist.runtime.storage import Folder

Arrays = dict[str, np.ndarray]
Compute = Callable[[], Mapping[str, np.ndarray]]

MEMORY_BYTES = 1 << 30
MEMORY_ENTRIES = 256
_ALIGNMENT = 64


class Held(NamedTuple):
    arrays: Arrays
    private_bytes: int
    """None of a mapped file or of the object store, which the processes of a machine share."""


_remembered: OrderedDict[tuple[str, str, str], Held] = OrderedDict()
_fitting: WeakValueDictionary[tuple[str, str, str], threading.RLock] = WeakValueDictionary()
_guard = threading.Lock()


def cached(folder: Folder, revision: Revision, name: str, compute: Compute) -> Arrays:
    """The read-only arrays of `compute()`, from memory or from the database if they are there."""
    key = (folder.url, revision.name, name)
    with _guard:
        if held := _remembered.get(key):
            _remembered.move_to_end(key)
            return dict(held.arrays)
        fitting = _fitting.setdefault(key, threading.RLock())
    with fitting:
        held = _remembered.get(key) or _stored(folder, revision, name, compute)
        with _guard:
            _remembered[key] = held
            while len(_remembered) > 1 and _over_budget():
                _remembered.popitem(last=False)
    return dict(held.arrays)


def unshared(folder: Folder, revision: Revision) -> dict[str, Arrays]:
    """By name, the caches of which this process holds a copy of its own."""
    with _guard:
        return {
            name: held.arrays
            for (url, held_revision, name), held in _remembered.items()
            if held.private_bytes and (url, held_revision) == (folder.url, revision.name)
        }


def adopt(folder: Folder, revision: Revision, caches: Mapping[str, Arrays]) -> None:
    """Use caches that lie in shared memory."""
    with _guard:
        _remembered.update({(folder.url, revision.name, name): Held(arrays, 0) for name, arrays in caches.items()})


def _over_budget() -> bool:
    private_bytes = sum(held.private_bytes for held in _remembered.values())
    return private_bytes > MEMORY_BYTES or len(_remembered) > MEMORY_ENTRIES


def _stored(folder: Folder, revision: Revision, name: str, compute: Compute) -> Held:
    caches = folder / CACHES / revision.name
    checksum = hashlib.sha256(f"{version('faceage')} {name}".encode()).hexdigest()[:12]
    file = f"{re.sub('[^A-Za-z0-9]+', '-', name)[:80]}-{checksum}"
    if held := _load(caches, file):
        return held
    with ExitStack() as turn:
        with suppress(OSError):  # a database that is read-only or full still works
            turn.enter_context(caches.turn(file))
        if held := _load(caches, file):
            return held
        data = _pack(compute())
        with suppress(OSError):
            caches.create(file, data)  # never replaced: another machine may have it mapped
            if newest(folder).erased > revision.number:  # someone in it was removed while this was being fitted
                caches.delete()
    return (caches.path and _load(caches, file)) or Held(_unpack(data), len(data))


def _load(folder: Folder, name: str) -> Held | None:
    """A damaged file is deleted."""
    with suppress(OSError):
        try:
            if folder.path is None:
                data = folder.read(name)
                return Held(_unpack(data), len(data))
            with (folder.path / name).open("rb") as file:
                return Held(_unpack(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)), 0)
        except ValueError:
            folder.delete(name)
    return None


def _pack(arrays: Mapping[str, np.ndarray]) -> bytes:
    """The arrays' bytes, aligned; a JSON index of them; the index's offset; a checksum."""
    packed, index = io.BytesIO(), {}
    for key, values in arrays.items():
        array = np.asarray(values)
        if array.dtype.kind not in "biufcSU":
            raise TypeError(f"{key} is neither numbers nor text")
        index[key] = (array.dtype.str, array.shape, packed.tell())
        packed.write(array.tobytes())
        packed.write(bytes(-packed.tell() % _ALIGNMENT))
    packed.write(json.dumps(index).encode() + packed.tell().to_bytes(8, "little"))
    packed.write(_checksum(packed.getbuffer()))
    return packed.getvalue()


def _checksum(data: memoryview) -> bytes:
    checksum = 0
    for start in range(0, len(data), 1 << 18):  # the library takes bytes alone, so copy a little at a time
        checksum = google_crc32c.extend(checksum, data[start : start + (1 << 18)].tobytes())
    return checksum.to_bytes(4, "little")


def _unpack(data: bytes | mmap.mmap) -> Arrays:
    if _checksum(memoryview(data)[:-4]) != data[-4:]:
        raise ValueError("wrong checksum")
    index = json.loads(data[int.from_bytes(data[-12:-4], "little") : -12])
    return {
        key: np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape)
        for key, (dtype, shape, offset) in index.items()
    }
