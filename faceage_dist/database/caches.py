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
from contextlib import suppress
from importlib.metadata import version
from weakref import WeakValueDictionary

import google_crc32c
import numpy as np

from faceage_dist.database.revisions import CACHES, Revision, newest
from faceage_dist.runtime.storage import Folder

Arrays = dict[str, np.ndarray]

MEMORY_BYTES = 1 << 30
MEMORY_ENTRIES = 256
_ALIGNMENT = 64

_remembered: OrderedDict[tuple[str, str, str], Arrays] = OrderedDict()
_fitting: WeakValueDictionary[tuple[str, str, str], threading.RLock] = WeakValueDictionary()
_guard = threading.Lock()


def cached(folder: Folder, revision: Revision, name: str, compute: Callable[[], Mapping[str, np.ndarray]]) -> Arrays:
    """The read-only arrays of `compute()`, from memory or from the database if they are there."""
    key = (folder.url, revision.name, name)
    with _guard:
        fitting = _fitting.setdefault(key, threading.RLock())
    with fitting:
        arrays = _remembered.get(key)
        if arrays is None:
            arrays = _stored(folder, revision, name, compute)
        with _guard:
            is_new = key not in _remembered
            _remembered[key] = arrays
            _remembered.move_to_end(key)
            while is_new and len(_remembered) > 1 and _over_budget():
                _remembered.popitem(last=False)
    return dict(arrays)


def _over_budget() -> bool:
    held = sum(array.nbytes for arrays in _remembered.values() for array in arrays.values())
    return held > MEMORY_BYTES or len(_remembered) > MEMORY_ENTRIES


def _stored(folder: Folder, revision: Revision, name: str, compute: Callable[[], Mapping[str, np.ndarray]]) -> Arrays:
    caches = folder / CACHES / revision.name
    checksum = hashlib.sha256(f"{version('faceage')} {name}".encode()).hexdigest()[:12]
    file = f"{re.sub('[^A-Za-z0-9]+', '-', name)[:80]}-{checksum}"
    with suppress(OSError):
        try:
            return _unpack(_load(caches, file))
        except ValueError:
            caches.delete(file)
    data = _pack(compute())
    with suppress(OSError):  # a database that is read-only or full still works
        caches.create(file, data)  # never replaced: another machine may have it mapped
        if newest(folder).erased > revision.number:  # someone in it was removed while this was being fitted
            caches.delete()
    return _unpack(data)


def _load(folder: Folder, name: str) -> bytes | mmap.mmap:
    """Mapped where it can be, so that the processes of one machine share one copy."""
    if folder.path is None:
        return folder.read(name)
    with (folder.path / name).open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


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
