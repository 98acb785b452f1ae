"""Build, inspect and change databases. Each job returns what `faceage db` prints with --json.

The imports are inside the functions so that `db info` loads no picture library.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from faceage_dist.database.checking import damaged_parts
from faceage_dist.database.coverage import coverage
from faceage_dist.database.removal import erase_people
from faceage_dist.database.revisions import FORMAT, change, check_destination, leftovers, tidy
from faceage_dist.database.store import Database, Location
from faceage_dist.errors import InputError
from faceage_dist.runtime.storage import Folder

# From about here on, starting Ray costs less than threads lose to the interpreter lock.
LARGE_IMPORT = 5000


def open_database(location: Location | Database | None) -> Database:
    if isinstance(location, Database):
        return location
    if location is None:
        from faceage_dist.workflows.starter import starter_database

        return starter_database()
    return Database.open(location)


def import_photos(
    source: str | Path,
    db: Location,
    metadata: str | Path | None = None,
    *,
    source_name: str | None = None,
    ray: bool | None = None,
    address: str | None = None,
    workers: int | None = None,
) -> dict[str, Any]:
    """Add the new photos of a folder, a zip or a manifest to `db`, which is created if need be.

    Files that can't be used are listed under "skipped". Large imports run on Ray unless `ray` is False.
    """
    from faceage_dist.database.importing import Tally, import_pending, plan
    from faceage_dist.database.metadata import with_metadata
    from faceage_dist.database.sources import open_source
    from faceage_dist.database.writing import Writer
    from faceage_dist.runtime.pool import open_executor
    from faceage_dist.runtime.threads import usable_cores
    from faceage_dist.workflows.preparation import prepare

    folder, tally = Folder.at(db), Tally()
    before = check_destination(folder)
    if before and before.invented:
        raise InputError(f"{folder}: this database is of invented people; import real photos into a new one")
    with open_source(source, source_name) as candidates:
        if not candidates:
            raise InputError(f"{source}: there are no photos in it")
        candidates, unmatched = with_metadata(candidates, metadata) if metadata else (candidates, [])
        pending, updates = plan(candidates, Database(folder, before).read_rows() if before else (), tally)
        writer = Writer(folder)
        tally.relabelled = writer.relabel(updates)
        if pending:
            with open_executor(len(pending) >= LARGE_IMPORT if ray is None else ray, address, workers) as executor:
                import_pending(writer, pending, executor, tally)
    tally.skipped.sort(key=lambda skipped: skipped["file"])
    if len(tally.skipped) == len(candidates):
        reasons = "".join(f"\n  {skipped['file']}: {skipped['reason']}" for skipped in tally.skipped[:10])
        raise InputError(f"{source}: none of its {len(candidates)} photos can be used:{reasons}")
    tidy(folder)
    database = Database.open(folder)
    if tally.points["paired"]:
        _ = database.conversions  # learned now, so that a read-only copy has them
    prepare(database, min(workers or usable_cores(), usable_cores()))
    return {
        "database": database.location,
        "revision": database.revision,
        "photos": len(database),
        "subjects": len(set(database.catalog.person.tolist())),
        "without_age": int(np.isnan(database.catalog.age).sum()),
        "layouts": dict(Counter(candidate.layout or "other" for candidate in candidates if not candidate.problem)),
        **vars(tally),
        "points": dict(tally.points),
        "unmatched_metadata": unmatched,
    }


def describe_database(db: Location | None) -> dict[str, Any]:
    """How many photos and people there are, by age and by source, gender and group."""
    database = open_database(db)
    about = {"database": database.location, "format": FORMAT, "revision": database.revision}
    return about | {"invented": database.invented} | coverage(database.catalog)


def check_database(db: Location, drop_damaged: bool = False) -> dict[str, Any]:
    """Verify every stored byte. Once damaged parts are dropped, importing their photos again restores them."""
    database = Database.open(db)
    damaged = damaged_parts(database)
    if drop_damaged:
        change(database.folder, lambda base: [part for part in base.parts if part not in damaged])
        tidy(database.folder)
    return {
        "database": database.location,
        "ok": not damaged,
        "photos": len(database),
        "problems": [{"photos": part.rows, "reason": reason} for part, reason in damaged.items()],
        "dropped": sum(part.rows for part in damaged) if drop_damaged else 0,
        "leftovers": leftovers(database.folder),
    }


def export_database(db: Location, out: Location) -> dict[str, Any]:
    """Write the original photos, their points and manifest.csv to the new folder `out`."""
    from faceage_dist.database.exporting import export

    database, folder = Database.open(db), Folder.at(out)
    export(database, folder)
    return {"database": database.location, "photos": len(database), "out": folder.url}


def remove_subjects(db: Location, subjects: Sequence[str]) -> dict[str, Any]:
    """Erase these people's photos and labels, and everything that was fitted on them."""
    database = Database.open(db)
    tidy(database.folder)  # finishes a removal that was killed after its commit
    people = frozenset(map(database.find_person, subjects))
    removed = erase_people(database.folder, people)
    left = len(Database.open(db))
    return {"database": database.location, "removed": sorted(people), "removed_photos": removed, "photos": left}
