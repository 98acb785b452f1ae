"""Finding damage."""

from faceage_dist.database.catalog import file_digest
from faceage_dist.database.revisions import Part
from faceage_dist.database.store import Database
from faceage_dist.runtime.arrays import DamagedData
from faceage_dist.runtime.progress import progress


def damaged_parts(database: Database) -> dict[Part, str]:
    """Read every stored byte. Gives each part that fails a checksum, or whose photos are not its catalog's, and why."""
    damaged = {}
    for segment in progress(database.segments, len(database.segments), "Checking"):
        try:
            for record in segment.records():
                if file_digest(record.photo) != record.row.file_digest:
                    raise DamagedData(
                        f"segment {segment.part.segment} holds another photo in place of {record.row.name}"
                    )
        except DamagedData as error:
            damaged[segment.part] = str(error)
    return damaged
