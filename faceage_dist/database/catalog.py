"""Who is in each photo: one row of text a photo, stored apart from the arrays so that labels can change cheaply."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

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


def fold_of(person: str) -> int:
    return zlib.crc32(person.encode()) % FOLDS


@dataclass(frozen=True, eq=False)
class Catalog:
    """The catalog by column: each is an array with one value a photo."""

    rows: Sequence[CatalogRow]

    def __len__(self) -> int:
        return len(self.rows)

    def _text(self, column: str) -> np.ndarray:
        return np.array([getattr(row, column) for row in self.rows], str)

    @cached_property
    def person(self) -> np.ndarray:
        return np.array([person_key(row) for row in self.rows], str)

    @cached_property
    def fold(self) -> np.ndarray:
        return np.array([fold_of(person) for person in self.person.tolist()], int)

    @cached_property
    def age(self) -> np.ndarray:
        """NaN where it is unknown."""
        return np.array([float(row.age or "nan") for row in self.rows], float)

    @cached_property
    def grey(self) -> np.ndarray:
        return np.array([bool(row.grey) for row in self.rows], bool)

    @cached_property
    def fields(self) -> list[dict[str, str]]:
        return [json.loads(row.fields) for row in self.rows]

    source = cached_property(lambda self: self._text("source"))
    name = cached_property(lambda self: self._text("name"))
    gender = cached_property(lambda self: self._text("gender"))
    ethnicity = cached_property(lambda self: self._text("ethnicity"))
    digest = cached_property(lambda self: self._text("digest"))
