"""A database, read at one revision."""

import os
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from faceage_dist.database.catalog import Catalog, CatalogRow, columns_of, fold_of, names_of, person_key, read_catalog
from faceage_dist.database.labels import comparable_id
from faceage_dist.database.revisions import Revision, newest, number_of, read_revision
from faceage_dist.database.segments import ROW_SHAPES, Segment
from faceage_dist.errors import InputError
from faceage_dist.runtime.arrays import DamagedData
from faceage_dist.runtime.storage import Folder

if TYPE_CHECKING:
    from faceage_dist.faces.photo import Photo

Location = str | os.PathLike[str] | Folder
Item = TypeVar("Item")
Result = TypeVar("Result")

_FEW_PHOTOS = 30
_MAX_PHOTOS_TO_LEARN = 2000
_PARALLEL_REQUESTS = 16
_TEXTURES_AT_ONCE = 64


@dataclass(frozen=True)
class Database:
    """Rows are numbered in the order of their import. Later imports are not seen."""

    folder: Folder
    state: Revision
    carried: Mapping[str, dict[str, np.ndarray]] = field(default_factory=dict, compare=False, repr=False)
    """Caches that travel with it to workers."""

    @staticmethod
    def open(location: Location, revision: str | None = None) -> "Database":
        folder = Folder.at(location)
        head = newest(folder)
        if revision is None or revision == head.name:
            return Database(folder, head)
        number = number_of(revision)
        if number is None or number > head.number or (state := read_revision(folder, number)).name != revision:
            raise InputError(f"{folder}: the database has no revision {revision}; it is not the one that was used")
        _check_not_erased(folder, state, head)
        return Database(folder, state)

    def warm(self) -> "Database":
        """This revision with whatever this process has read of it before, such as its catalog."""
        return _unpickled(self.folder, self.state)

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrived, (self.folder, self.state, self.carried)

    def __hash__(self) -> int:
        return hash(self.revision)

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __bool__(self) -> bool:
        return True

    @property
    def location(self) -> str:
        return self.folder.url

    @property
    def revision(self) -> str:
        return self.state.name

    @property
    def invented(self) -> bool:
        """Whether its people don't exist."""
        return self.state.invented

    @cached_property
    def segments(self) -> list[Segment]:
        return [Segment(self.folder, part) for part in self.state.parts]

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *(part.rows for part in self.state.parts)])

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except DamagedData:
            _check_not_erased(self.folder, self.state, newest(self.folder))
            raise

    def _each(self, read: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Requests to a server overlap; reads from a disk are quicker in turn."""
        with self._reading():
            if self.folder.path:
                return list(map(read, items))
            with ThreadPoolExecutor(_PARALLEL_REQUESTS) as threads:
                return list(threads.map(read, items))

    def _read(self, row: int, read: Callable[[Segment, int], Result]) -> Result:
        if not 0 <= row < len(self):
            raise IndexError(f"no row {row} among {len(self)}")
        index = int(np.searchsorted(self._starts, row, side="right")) - 1
        with self._reading():
            return read(self.segments[index], int(row - self._starts[index]))

    def read_rows(self) -> list[CatalogRow]:
        parts = self._each(lambda part: read_catalog(self.folder, part), self.state.parts)
        return [row for rows in parts for row in rows]

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.read_rows, **self.cached("catalog", lambda: columns_of(self.read_rows())))

    @cached_property
    def geometry(self) -> np.ndarray:
        """(n, P, 2) float32, in the canvas's frame."""

        def join() -> dict[str, np.ndarray]:
            parts = self._each(lambda segment: segment.array("geometry")[:], self.segments)
            return {"geometry": np.concatenate([np.empty((0, *ROW_SHAPES["geometry"]), np.float32), *parts])}

        return self.cached("geometry", join)["geometry"]

    def textures(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """(k, H, W, 4) uint8: RGB, and 255 where the photo covers the texture."""
        textures = np.empty((len(rows), *ROW_SHAPES["textures"]), np.uint8)

        def fill(index: int) -> None:
            textures[index] = self._read(rows[index], lambda segment, row: segment.array("textures")[row])

        self._each(fill, range(len(rows)))
        return textures

    def each_texture(self, rows: Sequence[int] | np.ndarray) -> Iterator[np.ndarray]:
        """The same one by one, with few in memory."""
        for start in range(0, len(rows), _TEXTURES_AT_ONCE):
            yield from self.textures(rows[start : start + _TEXTURES_AT_ONCE])

    def photo_file(self, row: int) -> bytes:
        return self._read(row, Segment.photo)

    def photo(self, row: int) -> "Photo":
        from faceage_dist.faces.photo import decode_photo

        return decode_photo(self.photo_file(row), str(self.catalog.name[row]))

    def face_points(self, row: int) -> np.ndarray:
        """(68, 2), in the photo."""
        return self._read(row, lambda segment, row: segment.array("face_points")[row])

    def original_points(self, row: int) -> np.ndarray:
        """(n, 2) as they were imported; none if the photo came without."""
        return self._read(row, Segment.points)

    @cached_property
    def conversions(self) -> dict[int, np.ndarray]:
        """The learned markups, by their number of points."""
        paired = np.flatnonzero(self.catalog.points_origin == "paired").tolist()

        def learn() -> dict[str, np.ndarray]:
            from faceage_dist.faces.conversion import learn_conversion

            by_count = defaultdict(list)
            for row in paired:
                by_count[len(self.original_points(row))].append(row)
            learned = {}
            for count, rows in by_count.items():
                sample = rows[:: 1 + len(rows) // _MAX_PHOTOS_TO_LEARN]
                given = np.array([self.original_points(row) for row in sample])
                learned[str(count)] = learn_conversion(given, np.array([self.face_points(row) for row in sample]))
            return learned

        return {int(count): matrix for count, matrix in self.cached("conversions", learn).items()} if paired else {}

    def _people_called(self, name: str) -> list[str]:
        def index() -> dict[str, np.ndarray]:
            known = {(name, person_key(row)) for row in self.read_rows() for name in names_of(row)}
            names, people = np.array(sorted(known), str).reshape(-1, 2).T
            return {"names": names, "people": people}

        names, people = self.cached("names", index).values()
        return people[bisect_left(names, name) : bisect_right(names, name)].tolist()

    def find_person(self, text: str) -> str:
        """The key of the person that `source/id`, a bare id, or the name of a photo without a subject means."""
        source, _, subject = text.strip().partition("/")
        qualified = self._people_called(f"{source}/{comparable_id(subject)}")
        found = [person for person in qualified if person.startswith(f"{source}/")]
        found = found or self._people_called(comparable_id(text.strip()))
        if len(found) > 1:
            raise InputError(f"subject {text!r} is ambiguous in {self.location}: write one of {', '.join(found[:8])}")
        if not found:
            examples = ", ".join(list(dict.fromkeys(self.catalog.person.tolist()))[:3])
            raise InputError(f"no subject {text!r} in {self.location}; its subjects are named like {examples}")
        return found[0]

    def recognise(self, photo: "Photo") -> frozenset[str]:
        """The people of whom the database holds this very picture."""
        from faceage_dist.faces.photo import content_digest

        return frozenset(self.catalog.person[self.catalog.digest == content_digest(photo)].tolist())

    def rows_without(self, left_out: frozenset[str]) -> tuple[str, np.ndarray]:
        """A tag for the names of caches, and the rows outside the folds that the people in `left_out` fall in.

        Where that would leave few photos of known age, only the people themselves go.
        """
        catalog, folds = self.catalog, sorted({fold_of(person) for person in left_out})
        rows = np.flatnonzero(~np.isin(catalog.fold, folds))
        if folds and np.isfinite(catalog.age[rows]).sum() < _FEW_PHOTOS:
            theirs = np.isin(catalog.person, list(left_out))
            return f"without-rows-{np.flatnonzero(theirs).tolist()}", np.flatnonzero(~theirs)
        return "without-" + "".join(map(str, folds)) if folds else "all", rows

    def cached(self, name: str, compute: Callable[[], Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
        """The arrays of `compute()`, read-only, fitted once for this revision and this version of the package."""
        from faceage_dist.database.caches import cached

        return cached(self.folder, self.state, name, compute)


def _check_not_erased(folder: Folder, state: Revision, head: Revision) -> None:
    if state.number < head.erased:
        raise InputError(f"{folder}: revision {state.name} was erased when a person was removed; start again")


def _arrived(folder: Folder, state: Revision, carried: Mapping[str, dict[str, np.ndarray]]) -> Database:
    from faceage_dist.database.caches import adopt

    adopt(folder, state, carried)
    return _unpickled(folder, state)


@lru_cache(maxsize=4)
def _unpickled(folder: Folder, state: Revision) -> Database:
    """A worker keeps the catalog and the indexes that it has read, however often the database is sent to it."""
    return Database(folder, state)
