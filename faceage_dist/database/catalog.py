"""Who is in each photo: one row of text a photo, stored apart from the arrays so that labels can change cheaply."""

import hashlib
import json
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from faceage_dist.database.labels import comparable_id
from faceage_dist.database.revisions import CATALOGS, Part, Revision
from faceage_dist.runtime.arrays import DamagedData, read_array, write_arrays
from faceage_dist.runtime.storage import Folder

FOLDS = 8
LABELS = ("subject", "age", "gender", "ethnicity")


class CatalogRow(NamedTuple):
    """The stored columns, in order. What is not known is empty."""

    source: str
    name: str
    subject: str = ""
    age: str = ""
    gender: str = ""
    ethnicity: str = ""
    fields: str = "{}"
    """Free metadata, as a JSON object."""
    grey: str = ""
    digest: str = ""
    """Of the pixels."""
    file_digest: str = ""
    points_digest: str = ""
    """Of the landmark file, if one came with the photo."""
    points_origin: str = ""
    """"given", "detected", or "paired": detected, beside given points of a markup that is learned from such pairs."""

    @property
    def labels(self) -> dict[str, str]:
        """The known labels and the free metadata."""
        return json.loads(self.fields) | {key: getattr(self, key) for key in LABELS if getattr(self, key)}

    def labelled(self, labels: dict[str, str]) -> "CatalogRow":
        fields = json.dumps({key: text for key, text in labels.items() if key not in LABELS}, ensure_ascii=False)
        return self._replace(fields=fields, **{key: labels.get(key, "") for key in LABELS})


def file_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def format_age(age: float | None) -> str:
    return "" if age is None or np.isnan(age) else np.format_float_positional(float(age), trim="-")


def write_catalog(folder: Folder, base: Revision, rows: Sequence[CatalogRow]) -> str:
    name = base.new_part_name()
    write_arrays(folder / CATALOGS / name, {"rows": np.array(rows, object)}, attributes={"columns": CatalogRow._fields})
    return name


def read_catalog(folder: Folder, part: Part) -> list[CatalogRow]:
    table = read_array(folder / CATALOGS / part.catalog, "rows")
    if table.shape != (part.rows, len(CatalogRow._fields)):
        raise DamagedData(f"{folder / CATALOGS / part.catalog} is damaged: it has the shape {table.shape}")
    return list(map(CatalogRow._make, table.tolist()))


def person_key(row: CatalogRow) -> str:
    """The key "source/subject". A photo without a subject is a person of its own."""
    return f"{row.source}/{row.subject or 'photo-' + row.digest[:12]}"


def names_of(row: CatalogRow) -> list[str]:
    """What a user may call the person in a photo."""
    subject = comparable_id(person_key(row).partition("/")[2])
    names = [subject] if row.subject else [subject, row.name, row.name.rpartition("/")[2]]
    return [*names, *(f"{row.source}/{name}" for name in names)]


def fold_of(person: str) -> int:
    return zlib.crc32(person.encode()) % FOLDS


def columns_of(rows: Sequence[CatalogRow]) -> dict[str, np.ndarray]:
    """The arrays of a `Catalog`."""
    people = [person_key(row) for row in rows]
    texts = ("source", "name", "gender", "ethnicity", "digest", "points_origin")
    return {column: np.array([getattr(row, column) for row in rows], str) for column in texts} | {
        "person": np.array(people, str),
        "fold": np.array(list(map(fold_of, people)), np.int8),
        "age": np.array([float(row.age or "nan") for row in rows], float),
        "grey": np.array([bool(row.grey) for row in rows], bool),
    }


@dataclass(frozen=True, eq=False)
class Catalog:
    """The catalog by column: each is an array with one value a photo."""

    read_rows: Callable[[], list[CatalogRow]]
    source: np.ndarray
    name: np.ndarray
    gender: np.ndarray
    ethnicity: np.ndarray
    digest: np.ndarray
    points_origin: np.ndarray
    person: np.ndarray
    fold: np.ndarray
    age: np.ndarray
    """NaN where it is unknown."""
    grey: np.ndarray

    def __len__(self) -> int:
        return len(self.age)

    @cached_property
    def rows(self) -> list[CatalogRow]:
        """About 1 KB a photo in each process that asks, whereas the columns are shared."""
        return self.read_rows()

    @cached_property
    def fields(self) -> list[dict[str, str]]:
        return [json.loads(row.fields) for row in self.read_rows()]
