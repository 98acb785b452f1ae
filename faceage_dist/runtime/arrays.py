"""Write-once Zarr arrays, each a single shard of checksummed chunks of rows.

Any Zarr 3 reader opens them. Zarr describes each array, but its shard is packed and unpacked here, because Zarr
turns a missing chunk into zeros and spends up to a millisecond on each chunk.
"""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import google_crc32c
import numpy as np
from numcodecs import VLenUTF8, Zstd

from faceage_dist.errors import FaceageError
from faceage_dist.runtime.storage import Folder

CHUNK_BYTES = 1 << 18
METADATA = "zarr.json"


class DamagedData(FaceageError):
    """Stored data is missing or fails its checksum."""


def write_group(folder: Folder, attributes: Mapping[str, Any] | None = None) -> None:
    """Mark `folder` as a Zarr group."""
    document = {"zarr_format": 3, "node_type": "group", "attributes": dict(attributes or {})}
    folder.write(METADATA, json.dumps(document).encode())


def write_arrays(
    folder: Folder,
    arrays: Mapping[str, np.ndarray],
    chunk_rows: Mapping[str, int] | None = None,
    attributes: Mapping[str, Any] | None = None,
) -> None:
    """Write a group of arrays of numbers or text, of one or more dimensions.

    A chunk is the least that can be read: `chunk_rows[name]` rows, or else about 256 KiB.
    """
    import zarr
    from zarr.codecs import Crc32cCodec, ZstdCodec

    for name, values in arrays.items():
        row_shape = tuple(max(1, side) for side in values.shape[1:])
        rows = (chunk_rows or {}).get(name, CHUNK_BYTES // (values.itemsize * math.prod(row_shape)))
        rows = max(1, min(rows, len(values)))
        files: dict[str, Any] = {}
        zarr.create_array(
            files,
            shape=values.shape,
            dtype=str if values.dtype.kind in "UTO" else values.dtype,
            chunks=(rows, *row_shape),
            shards=(rows * max(1, math.ceil(len(values) / rows)), *row_shape),
            compressors=[ZstdCodec(level=1), Crc32cCodec()],
            chunk_key_encoding={"name": "default", "separator": "."},
        )
        if values.size:
            folder.write(f"{name}/{_shard_name(values.ndim)}", _packed(values, rows))
        folder.write(f"{name}/{METADATA}", files[METADATA].to_bytes())
    write_group(folder, attributes)


def _shard_name(dimensions: int) -> str:
    return "c" + ".0" * dimensions


def _packed(values: np.ndarray, rows: int) -> bytes:
    """Chunks of `rows` rows, the last one padded, followed by the offset and length of each."""
    is_text = values.dtype.kind in "UTO"
    values = np.ascontiguousarray(values, object if is_text else values.dtype.newbyteorder("<"))
    chunks = []
    for start in range(0, len(values), rows):
        chunk = values[start : start + rows]
        if len(chunk) < rows:
            padding = np.full((rows - len(chunk), *chunk.shape[1:]), "" if is_text else 0, chunk.dtype)
            chunk = np.concatenate([chunk, padding])
        chunks.append(_signed(Zstd(level=1).encode(VLenUTF8().encode(chunk.ravel()) if is_text else chunk)))
    lengths = np.array([len(chunk) for chunk in chunks])
    index = np.column_stack([lengths.cumsum() - lengths, lengths]).astype("<u8")
    return b"".join([*chunks, _signed(index.tobytes())])


def _signed(content: bytes) -> bytes:
    return content + google_crc32c.value(content).to_bytes(4, "little")


def _verified(data: bytes) -> bytes:
    content = data[:-4]
    if not content or google_crc32c.value(content) != int.from_bytes(data[-4:], "little"):
        raise ValueError("wrong checksum")
    return content


@dataclass(frozen=True)
class StoredArray:
    """An array that `write_arrays` wrote, read by rows: `array[3]` or `array[2:5]`."""

    folder: Folder

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            raise DamagedData(f"{error.filename} is missing") from None
        except (ValueError, LookupError, TypeError, ArithmeticError, RuntimeError) as error:
            raise DamagedData(f"{self.folder} is damaged: {error}") from None

    @cached_property
    def _layout(self) -> tuple[tuple[int, ...], np.dtype, int]:
        with self._reading():
            document = json.loads(self.folder.read(METADATA))
            shape = tuple(map(int, document["shape"]))
            dtype = np.dtype(object if document["data_type"] == "string" else document["data_type"])
            rows = int(document["codecs"][0]["configuration"]["chunk_shape"][0])
            if rows < 1 or min(shape) < 0:
                raise ValueError("impossible shape")
            return shape, dtype, rows

    @property
    def shape(self) -> tuple[int, ...]:
        return self._layout[0]

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def _shard(self) -> str:
        return _shard_name(len(self.shape))

    @cached_property
    def _index(self) -> np.ndarray:
        """The offset and length of each chunk, from the end of the shard."""
        chunks = math.ceil(len(self) / self._layout[2])
        return np.frombuffer(_verified(self.folder.read(self._shard, -(16 * chunks + 4))), "<u8").reshape(-1, 2)

    def _chunk(self, number: int) -> np.ndarray:
        shape, dtype, rows = self._layout
        with self._reading():
            content = Zstd().decode(_verified(self.folder.read(self._shard, *self._index[number].tolist())))
            values = VLenUTF8().decode(content) if dtype.kind == "O" else np.frombuffer(content, dtype)
            return values.reshape(rows, *shape[1:])

    def __getitem__(self, rows: int | slice) -> np.ndarray:
        """Text comes back as an array of `str` objects."""
        shape, dtype, step = self._layout
        if not isinstance(rows, slice):
            number, place = divmod(range(len(self))[rows], step)
            return self._chunk(number)[place].copy()
        if 0 in shape:
            return np.empty(shape, dtype)[rows]
        start, stop, _ = rows.indices(len(self))
        chunks = [self._chunk(number) for number in range(start // step, math.ceil(stop / step))]
        return np.concatenate([np.empty((0, *shape[1:]), dtype), *chunks])[start % step :][: max(0, stop - start)]


def read_array(folder: Folder, name: str) -> np.ndarray:
    return StoredArray(folder / name)[:]
