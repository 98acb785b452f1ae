"""Erasing people."""

from faceage_dist.database.catalog import person_key, read_catalog
from faceage_dist.database.revisions import Part, Revision, change, tidy
from faceage_dist.database.segments import Segment, write_part
from faceage_dist.runtime.storage import Folder


def erase_people(folder: Folder, people: frozenset[str]) -> int:
    """Rewrite the segments that hold them, then delete all that earlier revisions left. Returns their photo count."""
    erased: set[str] = set()

    def edit(base: Revision) -> list[Part]:
        parts = []
        for part in base.parts:
            theirs = {row.digest for row in read_catalog(folder, part) if person_key(row) in people}
            erased.update(theirs)
            if not theirs:
                parts.append(part)
            elif len(theirs) < part.rows:
                kept = [record for record in Segment(folder, part).records() if record.row.digest not in theirs]
                parts.append(write_part(folder, base, kept))
        return parts

    change(folder, edit, erase=True)
    tidy(folder)
    return len(erased)
