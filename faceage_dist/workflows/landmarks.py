"""Write a photo's landmarks, and an overlay to check them by."""

import itertools
from pathlib import Path

from faceage_dist.faces.conversion import to_face_points
from faceage_dist.faces.detection import find_face_points
from faceage_dist.faces.landmark_files import format_pts, read_points
from faceage_dist.faces.overlay import draw_overlay
from faceage_dist.faces.photo import encode_picture, read_photo
from faceage_dist.runtime.storage import Folder


def write_landmarks(
    photo: str | Path, out: str | Path, *, face: int | None = None, points: str | Path | None = None
) -> dict[str, str]:
    """Write the 68 points, detected or converted from the file `points`; return the paths `points` and `overlay`.

    No file is replaced: where the photo's name is taken by other content, it is numbered (`me-2.pts`).
    """
    loaded, folder = read_photo(photo), Folder.at(out)
    found = to_face_points(read_points(points), loaded, str(points)) if points else find_face_points(loaded, face)
    contents = (format_pts(found).encode(), encode_picture(draw_overlay(loaded.pixels, found), grey=False))
    first = Path(photo).stem + (f"-face{face}" if face else "")
    stems = itertools.chain([first], (f"{first}-{number}" for number in itertools.count(2)))
    while True:
        stem = next(stems)
        files = dict(zip((f"{stem}.pts", f"{stem}.overlay.png"), contents, strict=True))
        free = all(not folder.exists(name) or folder.read(name) == data for name, data in files.items())
        if free and all(folder.create(name, data) or folder.read(name) == data for name, data in files.items()):
            return {kind: str(folder / name) for kind, name in zip(("points", "overlay"), files, strict=True)}
