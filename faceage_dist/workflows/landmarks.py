"""Write a photo's landmarks, and an overlay to check them by."""

import re
from pathlib import Path

from faceage_dist.errors import InputError
from faceage_dist.faces.landmark_files import format_pts
from faceage_dist.faces.overlay import draw_overlay
from faceage_dist.faces.photo import content_digest, encode_picture, read_photo
from faceage_dist.runtime.outputs import output_folder, write_outputs
from faceage_dist.workflows.inputs import face_points_of
from faceage_dist.workflows.owners import Owner


def write_landmarks(
    photo: str | Path,
    out: str | Path,
    *,
    face: int | None = None,
    points: str | Path | None = None,
    keep_others: bool = False,
) -> dict[str, str]:
    """Write the 68 points, detected or converted from the file `points`; return the paths `points` and `overlay`.

    A file that the user made or corrected is never replaced, nor with `keep_others` one of another photo or face.
    From `points` that are already `out`'s file for this face, only the overlay is drawn.
    """
    folder, loaded = output_folder(out), read_photo(photo)
    found = face_points_of(loaded, points, face)
    stem = face_stem(photo, face, points)
    listing, overlay = folder / f"{stem}.pts", folder / f"{stem}.overlay.png"
    files = {overlay.name: encode_picture(draw_overlay(loaded.pixels, found), grey=False)}
    owner = Owner(content_digest(loaded), found)
    if not points or Path(points).resolve() != listing.resolve():
        files[listing.name] = format_pts(found).encode()
        changes = listing.is_file() and listing.read_bytes() != files[listing.name]
        if keep_others and changes and owner.finds_another(folder, files):
            raise InputError(f"{listing} is of another photo or face than {photo}; move it, or choose an --out")
    write_outputs(folder, files, str(owner), [photo])
    return {"points": str(listing), "overlay": str(overlay)}


def face_stem(photo: str | Path, face: int | None, points: str | Path | None) -> str:
    """The photo's name with the face's number, which a landmark file named in this way passes on."""
    stem = Path(photo).stem
    if points and re.fullmatch(rf"{re.escape(stem)}-face\d+", Path(points).stem):
        return Path(points).stem
    return f"{stem}-face{face}" if face else stem
