"""Revisions: numbered files, each of which lists the parts that make up the database.

The locking rule: parts are written once, under names that no other writer uses, and count only when a revision lists
them. Revision n + 1 is created exclusively, so of the writers that started from n one wins, and the others start
again. Revision files are never deleted.
"""

import hashlib
import json
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property

from faceage_dist.errors import InputError
from faceage_dist.runtime.arrays import DamagedData, write_group
from faceage_dist.runtime.storage import Folder

FORMAT = 1
REVISIONS, SEGMENTS, CATALOGS, CACHES = "revisions", "segments", "catalogs", "caches"

_OLD_CACHES_KEPT = 2  # a run that started before an import is still reading them
_PART_NAME = re.compile(r"([0-9]+)-[0-9a-f]{16}")


@dataclass(frozen=True)
class Part:
    """Some photos: the names of the folders that hold their arrays and their catalog."""

    segment: str
    catalog: str
    rows: int


@dataclass(frozen=True)
class Revision:
    number: int
    parts: tuple[Part, ...]
    erased: int
    """The number of the last revision that removed a person. Earlier ones can't be read."""
    invented: bool
    nonce: str

    @cached_property
    def name(self) -> str:
        """Its number and checksum, which no other revision of any database shares."""
        checksum = hashlib.sha256(json.dumps(self.document(), sort_keys=True).encode())
        return f"{self.number}-{checksum.hexdigest()[:16]}"

    def document(self) -> dict[str, object]:
        """As `asdict` gives, which takes ten times as long."""
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "parts": list(map(vars, self.parts))
        }

    def new_part_name(self) -> str:
        """A name for something that the next revision will list."""
        return f"{self.number + 1}-{secrets.token_hex(8)}"


def _file(number: int) -> str:
    return f"{REVISIONS}/{number:08d}.json"


def number_of(name: str) -> int | None:
    """The revision that a part, a cache or a revision's name belongs to."""
    match = _PART_NAME.fullmatch(name)
    return int(match[1]) if match else None


def read_revision(folder: Folder, number: int) -> Revision:
    try:
        document = json.loads(folder.read(_file(number)))
        if (version := document.pop("format")) != FORMAT:
            raise InputError(
                f"{folder}: the database has format {version}, and this faceage reads format {FORMAT}; upgrade faceage"
            )
        name = document.pop("name")
        revision = Revision(**document | {"parts": tuple(Part(**part) for part in document["parts"])})
        names = [text for part in revision.parts for text in (part.segment, part.catalog)]
        if revision.name != name or revision.number != number or None in map(number_of, names):
            raise ValueError("wrong checksum")
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise DamagedData(f"{folder}/{_file(number)} is damaged: {error}") from None
    return revision


def find_newest(folder: Folder) -> Revision | None:
    numbers = [int(name[:8]) for name in (folder / REVISIONS).list() if re.fullmatch(r"[0-9]{8}\.json", name)]
    return read_revision(folder, max(numbers)) if numbers else None


def newest(folder: Folder) -> Revision:
    if revision := find_newest(folder):
        return revision
    found = "this is not a faceage database" if folder.exists() else "there is no database here"
    raise InputError(f"{folder}: {found}; make one with `faceage db import`")


def _commit(folder: Folder, revision: Revision) -> bool:
    data = json.dumps({"format": FORMAT, "name": revision.name, **revision.document()}).encode()
    # A request that was repeated after a lost reply finds its own file.
    return folder.create(_file(revision.number), data) or folder.read(_file(revision.number)) == data


def check_destination(folder: Folder) -> Revision | None:
    """The newest revision, or None where a new database may be made. Anything else is refused."""
    occupied = set(folder.list()) - {REVISIONS} or (folder.path and folder.path.is_file())
    revision = find_newest(folder)
    if occupied and not revision:
        raise InputError(f"{folder}: this holds other files and is not a faceage database; choose a new folder")
    return revision


def create_database(folder: Folder, invented: bool) -> None:
    """Start an empty database, unless there is one."""
    if not check_destination(folder):
        _commit(folder, Revision(0, (), 0, invented, secrets.token_hex(8)))
    for group in (folder, folder / SEGMENTS, folder / CATALOGS):
        if not group.exists("zarr.json"):
            write_group(group)


def change(folder: Folder, edit: Callable[[Revision], list[Part]], erase: bool = False) -> None:
    """Commit the parts that `edit` makes of the newest revision. It is called again if another writer comes first."""
    while True:
        base = newest(folder)
        try:
            parts = tuple(edit(base))
        except (DamagedData, FileNotFoundError):
            if newest(folder) == base:  # otherwise the winner's tidying took files from under us
                raise
        else:
            number = base.number + 1
            erased = number if erase else base.erased
            changed = replace(base, number=number, parts=parts, erased=erased, nonce=secrets.token_hex(8))
            if parts == base.parts or _commit(folder, changed):
                return
        tidy(folder)


def leftovers(folder: Folder) -> list[str]:
    """The folders that no reader needs: of lost races and killed writers, from before a removal, and old caches."""
    head = newest(folder)
    found = []
    for kind, field in ((SEGMENTS, "segment"), (CATALOGS, "catalog")):
        listed = {getattr(part, field) for part in head.parts}
        for name in (folder / kind).list():
            number = number_of(name)
            if name in listed or number is None or number > head.number:  # the last may still be committed
                continue
            if number <= head.erased or all(name != getattr(p, field) for p in read_revision(folder, number).parts):
                found.append(f"{kind}/{name}")
    numbered = sorted((number, name) for name in (folder / CACHES).list() if (number := number_of(name)) is not None)
    older = [name for number, name in numbered if head.erased <= number < head.number]
    unwanted = [name for number, name in numbered if number < head.erased] + older[:-_OLD_CACHES_KEPT]
    return found + [f"{CACHES}/{name}" for name in unwanted]


def tidy(folder: Folder) -> None:
    for name in leftovers(folder):
        folder.delete(name)
