"""Write a database out as photos, landmark files and a manifest that imports again."""

import re

from faceage_dist.database.catalog import LABELS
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
    manifest, taken = [], set()
    for index, row in enumerate(progress(database.catalog.rows, len(database), "Exporting")):
        name = re.sub(r"[^\w.-]", "_", row.name.rpartition("/")[2])[-55:].lstrip(".-") or "photo"
        while name.casefold() in taken:
            name = f"{index}-{name}"
        taken.add(name.casefold())
        files = {"photo": f"photos/{name}", "points": f"points/{name}.pts"}
        points = database.original_points(index)
        out.write(files["photo"], database.photo_file(index))
        out.write(files["points"], format_pts(points if len(points) else database.face_points(index)).encode())
        manifest.append(row.labels | files | {"source": row.source})
    columns = dict.fromkeys(["photo", "points", "source", *LABELS, *(column for row in manifest for column in row)])
    # Last, so that an unfinished export has none. Excel reads accents only after a byte-order mark.
    out.write(MANIFEST, format_table(manifest, list(columns)).encode("utf-8-sig"))
