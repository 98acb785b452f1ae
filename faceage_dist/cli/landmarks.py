"""`faceage landmarks`."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from faceage_dist.cli.common import Json, emit, for_each_photo
from faceage_dist.errors import InputError


def landmarks(
    photos: Annotated[list[str], typer.Argument(metavar="PHOTO...")],
    out: Annotated[str | None, typer.Option(help="The folder to write to; by default landmarks.")] = None,
    face: Annotated[int | None, typer.Option(min=1, help="Which of several faces, from 1 at the left.")] = None,
    points: Annotated[str | None, typer.Option(help="Draw this landmark file instead of detecting.")] = None,
    as_json: Json = False,
) -> None:
    """Write each photo's landmarks, to check or correct. A numbered overlay shows them; --points takes them back.

    Example: faceage landmarks me.jpg
    """
    from faceage_dist.workflows.landmarks import write_landmarks

    if points and len(photos) > 1:
        raise InputError("--points belongs to one face: give one photo")
    for stem, count in Counter(Path(photo).stem for photo in set(photos)).items():
        if count > 1:
            raise InputError(f"{count} photos would be written to {stem}.pts; give them different --out folders")
    write = partial(write_landmarks, out=out or "landmarks", face=face, points=points, keep_others=not out)
    rows, status = for_each_photo(photos, write)
    lines = [f"{row['photo']}: {row['points']}, {row['overlay']}" for row in rows if "error" not in row]
    emit(as_json, rows, "\n".join(lines))
    raise typer.Exit(status)
