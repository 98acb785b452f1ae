"""Write a photo's landmarks, and an overlay to check them by."""

from pathlib import Path

from faceage_dist.faces.conversion import to_face_points
from faceage_dist.faces.detection import find_face_points
from faceage_dist.faces.landmark_files import format_pts, read_points
from faceage_dist.faces.overlay import draw_overlay
from faceage_dist.faces.photo import encode_picture, read_photo
from faceage_dist.runtime.outputs import output_folder, write_outputs


def write_landmarks(
    photo: str | Path, out: str | Path, *, face: int | None = None, points: str | Path | None = None
) -> dict[str, str]:
    """Write the 68 points, detected or converted from the file `points`; return the paths `points` and `overlay`.

    A file that the user made or corrected is never replaced. From `points` that are already `out`'s file for this
    photo, only the overlay is drawn.
    """
    folder, loaded = output_folder(out), read_photo(photo)
    found = to_face_points(read_points(points), loaded, str(points)) if points else find_face_points(loaded, face)
    stem = Path(photo).stem + (f"-face{face}" if face else "")
    listing, overlay = folder / f"{stem}.pts", folder / f"{stem}.overlay.png"
    files = {overlay.name: encode_picture(draw_overlay(loaded.pixels, found), grey=False)}
    if not points or Path(points).resolve() != listing.resolve():
        files[listing.name] = format_pts(found).encode()
    write_outputs(folder, files, [photo])
    return {"points": str(listing), "overlay": str(overlay)}
