"""Segments: the arrays of a few hundred photos, written once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceage_dist.database.catalog import CatalogRow, read_catalog, write_catalog
from faceage_dist.database.revisions import SEGMENTS, Part, Revision
from faceage_dist.runtime.arrays import DamagedData, StoredArray, write_arrays
from faceage_dist.runtime.storage import Folder

# The shape of one photo's row in format 1. `ends` says where its share of `photos` and of `points` stops.
ROW_SHAPES = {"ends": (2,), "face_points": (68, 2), "geometry": (87, 2), "textures": (208, 160, 4)}


@dataclass(frozen=True)
class Record:
    """All that is stored of one photo."""

    row: CatalogRow
    photo: bytes
    """The file as it was imported."""
    points: np.ndarray
    """(n, 2) as they were imported; none if they were not."""
    face_points: np.ndarray
    geometry: np.ndarray
    texture: np.ndarray


def write_part(folder: Folder, base: Revision, records: Sequence[Record]) -> Part:
    name = base.new_part_name()
    arrays: dict[str, np.ndarray] = {
        "photos": np.frombuffer(b"".join(record.photo for record in records), np.uint8),
        "points": np.concatenate([record.points for record in records], dtype=np.float64),
        "ends": np.cumsum([(len(record.photo), len(record.points)) for record in records], axis=0, dtype=np.int64),
        "face_points": np.array([record.face_points for record in records], np.float64),
        "geometry": np.array([record.geometry for record in records], np.float32),
        "textures": np.array([record.texture for record in records], np.uint8),
    }
    write_arrays(folder / SEGMENTS / name, arrays, chunk_rows={"textures": 1})
    return Part(name, write_catalog(folder, base, [record.row for record in records]), len(records))


@dataclass(frozen=True)
class Segment:
    database: Folder
    part: Part

    @cached_property
    def _arrays(self) -> dict[str, StoredArray]:
        folder = self.database / SEGMENTS / self.part.segment
        return {name: StoredArray(folder / name) for name in ("photos", "points", *ROW_SHAPES)}

    def array(self, name: str) -> StoredArray:
        array = self._arrays[name]
        if name in ROW_SHAPES:
            expected = (self.part.rows, *ROW_SHAPES[name])
        else:
            expected = (self._bounds[-1, 0],) if name == "photos" else (self._bounds[-1, 1], 2)
        if array.shape != expected:
            raise DamagedData(f"{array.folder} is damaged: it has the shape {array.shape}")
        return array

    @cached_property
    def _bounds(self) -> np.ndarray:
        return np.concatenate([[[0, 0]], self.array("ends")[:]])

    def photo(self, row: int) -> bytes:
        return self.array("photos")[slice(*self._bounds[row : row + 2, 0])].tobytes()

    def points(self, row: int) -> np.ndarray:
        return self.array("points")[slice(*self._bounds[row : row + 2, 1])]

    def records(self) -> list[Record]:
        """Everything in it, with every checksum verified."""
        photos = np.split(self.array("photos")[:], self._bounds[1:-1, 0])
        points = np.split(self.array("points")[:], self._bounds[1:-1, 1])
        arrays = [self.array(name)[:] for name in ("face_points", "geometry", "textures")]
        rows = read_catalog(self.database, self.part)
        return list(map(Record, rows, (photo.tobytes() for photo in photos), points, *arrays))
