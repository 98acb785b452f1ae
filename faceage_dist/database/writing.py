"""Adding photos to a database and changing their labels, safely beside other writers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from faceage_dist.database.catalog import CatalogRow, format_age, read_catalog, write_catalog
from faceage_dist.database.labels import comparable_id, parse_ethnicity, parse_gender
from faceage_dist.database.records import make_record
from faceage_dist.database.revisions import Part, Revision, change, create_database, tidy
from faceage_dist.database.segments import Record, Segment, write_part
from faceage_dist.database.store import Database, Location
from faceage_dist.faces.photo import decode_photo
from faceage_dist.runtime.storage import Folder

Item = TypeVar("Item")

SEGMENT_ROWS = 512
SEGMENT_BYTES = 128 << 20


def blocks(items: Iterable[Item], size: Callable[[Item], int], max_items: int, max_bytes: int) -> Iterator[list[Item]]:
    block, held = [], 0
    for item in items:
        block.append(item)
        held += size(item)
        if len(block) >= max_items or held >= max_bytes:
            yield block
            block, held = [], 0
    if block:
        yield block


def corrects(new: CatalogRow, old: CatalogRow) -> bool:
    """Whether `new` is the stored photo `old` with another landmark file."""
    return (new.source, new.name) == (old.source, old.name) and new.points_digest not in ("", old.points_digest)


class Writer:
    """Commits one segment at a time, so that a killed import keeps what it had finished."""

    def __init__(self, folder: Folder, invented: bool = False) -> None:
        self.folder = folder
        self.invented = invented
        self._parts: tuple[Part, ...] = ()
        self._rows: dict[str, tuple[Part, CatalogRow]] = {}
        self._spellings: dict[tuple[str, str], str] = {}

    def _catch_up(self, base: Revision) -> None:
        """Read the catalogs that `base` has and the last revision seen had not."""
        if base.parts[: len(self._parts)] != self._parts:
            self._parts, self._rows, self._spellings = (), {}, {}
        for part in base.parts[len(self._parts) :]:
            for row in read_catalog(self.folder, part):
                self._rows[row.digest] = (part, row)
                self._spelt(row)
        self._parts = base.parts

    def _spelt(self, row: CatalogRow) -> CatalogRow:
        """`row` with its subject as the source first spelt it: 1 joins 001."""
        return row._replace(subject=self._spellings.setdefault((row.source, comparable_id(row.subject)), row.subject))

    def add(self, records: Iterable[Record]) -> Iterator[tuple[CatalogRow, CatalogRow | None]]:
        """Store the records. Yields each one's row once it is committed, and the row that had its pixels before."""
        for block in blocks(records, lambda record: len(record.photo), SEGMENT_ROWS, SEGMENT_BYTES):
            create_database(self.folder, self.invented)
            yield from self._add(block)

    def _add(self, records: Sequence[Record]) -> list[tuple[CatalogRow, CatalogRow | None]]:
        outcomes: list[tuple[CatalogRow, CatalogRow | None]] = []

        def edit(base: Revision) -> list[Part]:
            self._catch_up(base)
            outcomes.clear()
            fresh: dict[str, Record] = {}
            corrected: dict[Part, dict[str, Record]] = {}
            for given in records:
                record, digest = replace(given, row=self._spelt(given.row)), given.row.digest
                if digest in self._rows:
                    part, old = self._rows[digest]
                    if corrects(record.row, old):
                        corrected.setdefault(part, {})[digest] = record
                    outcomes.append((record.row, old))
                else:
                    first = fresh.setdefault(digest, record)
                    outcomes.append((record.row, None if first is record else first.row))
            parts = list(base.parts)
            for part, better in corrected.items():
                kept = [better.get(old.row.digest, old) for old in Segment(self.folder, part).records()]
                parts[parts.index(part)] = write_part(self.folder, base, kept)
            return [*parts, write_part(self.folder, base, list(fresh.values()))] if fresh else parts

        change(self.folder, edit)
        return outcomes

    def relabel(self, updates: Mapping[str, Callable[[CatalogRow], CatalogRow]]) -> int:
        """Apply to each row the update that its digest has, if any. Returns how many rows changed."""
        changed: set[str] = set()

        def edit(base: Revision) -> list[Part]:
            self._catch_up(base)
            changed.clear()
            parts = []
            for part in base.parts:
                old = read_catalog(self.folder, part)
                new = [self._spelt(updates[row.digest](row)) if row.digest in updates else row for row in old]
                changed.update(row.digest for row, before in zip(new, old, strict=True) if row != before)
                parts.append(part if new == old else replace(part, catalog=write_catalog(self.folder, base, new)))
            return parts

        if updates:
            change(self.folder, edit)
        return len(changed)


@dataclass(frozen=True)
class Entry:
    """A photo file whose 68 points are known."""

    photo: bytes
    name: str
    face_points: np.ndarray
    subject: str = ""
    age: float | None = None
    gender: str = ""
    ethnicity: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)


def _entry_record(source: str, entry: Entry) -> Record:
    labels = {
        "subject": entry.subject,
        "age": format_age(entry.age),
        "gender": parse_gender(entry.gender),
        "ethnicity": parse_ethnicity(entry.ethnicity),
    }
    row = CatalogRow(source, entry.name, points_origin="given").labelled({**entry.fields, **labels})
    points = np.asarray(entry.face_points, np.float64)
    return make_record(row, entry.photo, decode_photo(entry.photo, entry.name), points, points)


def add_entries(location: Location, source: str, entries: Iterable[Entry], invented: bool = False) -> Database:
    """Add the entries that are new. `invented` marks a database that this call creates."""
    folder = Folder.at(location)
    create_database(folder, invented)
    for _ in Writer(folder).add(_entry_record(source, entry) for entry in entries):
        pass
    tidy(folder)
    return Database.open(folder)
