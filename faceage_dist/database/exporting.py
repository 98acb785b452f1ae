"""Write a database out as photos, landmark files and a manifest that imports again."""

import re
from collections.abc import Iterator

from faceage_dist.database.catalog import LABELS
from faceage_dist.database.segments import Record
from faceage_dist.database.sources import MANIFEST
from faceage_dist.database.store import Database
from faceage_dist.errors import InputError
from faceage_dist.faces.landmark_files import format_pts
from faceage_dist.runtime.progress import progress
from faceage_dist.runtime.storage import Folder
from faceage_dist.runtime.tables import format_table


def export(database: Database, out: Folder) -> None:
    if out.list() or (out.path and out.path.is_file()):
        raise InputError(f"{out}: this already holds files; export to a new folder")
    manifest = [_write(out, *named) for named in progress(_named(database), len(database), "Exporting")]
    columns = dict.fromkeys(["photo", "points", "source", *LABELS, *(column for row in manifest for column in row)])
    # Last, so that an unfinished export has none. Excel reads accents only after a byte-order mark.
    out.write(MANIFEST, format_table(manifest, list(columns)).encode("utf-8-sig"))


def _named(database: Database) -> Iterator[tuple[str, Record]]:
    """Each record with a safe file name of its own."""
    taken = set()
    for index, record in enumerate(database.records()):
        name = re.sub(r"[^\w.-]", "_", record.row.name.rpartition("/")[2])[-55:].lstrip(".-") or "photo"
        while name.casefold() in taken:
            name = f"{index}-{name}"
        taken.add(name.casefold())
        yield name, record


def _write(out: Folder, name: str, record: Record) -> dict[str, str]:
    """Write a photo and its points, and return their row of the manifest."""
    files = {"photo": f"photos/{name}", "points": f"points/{name}.pts"}
    out.write(files["photo"], record.photo)
    out.write(files["points"], format_pts(record.points if len(record.points) else record.face_points).encode())
    return record.row.labels | files | {"source": record.row.source}
