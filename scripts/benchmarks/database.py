"""Importing photos that have landmarks, beside only decoding them and writing their pixels; and reading back."""

import os
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
import zarr
from PIL import Image

from faceage_dist.database.store import Database
from faceage_dist.workflows.databases import import_photos
from scripts.benchmarks.measure import Row, seconds
from tests.generated_faces import write_people

BLOCK = 64


def decode_and_write(photos: list[Path], out: Path) -> None:
    """The peer: Pillow, and one Zarr array with its default codecs for each block of photos."""
    for start in range(0, len(photos), BLOCK):
        pixels = [np.asarray(Image.open(photo).convert("RGB")).ravel() for photo in photos[start : start + BLOCK]]
        zarr.create_array(out / str(start), data=np.concatenate(pixels), chunks=(1 << 20,))


def measure(name: str, source: Path, scratch: Path, repeats: int) -> list[Row]:
    photos = sorted((source / "images").iterdir())
    outputs = (scratch / f"{name}-{number}" for number in count())
    ours = seconds(lambda: import_photos(source, next(outputs), ray=False, workers=1), repeats)
    peer = seconds(lambda: decode_and_write(photos, next(outputs)), repeats)
    db, what, each = scratch / f"{name}-0", f"{len(photos):,} {name} photos", 1000 / len(photos)
    scattered = np.random.default_rng(0).permutation(len(photos))[:200]
    return [
        Row(
            f"import {what} and fit their models",
            ours * each,
            "ms a photo",
            "Pillow and Zarr",
            peer * each,
            ours / peer,
            "at most 3x the time",
        ),
        Row(f"import the {what} again", seconds(lambda: import_photos(source, db)) * each, "ms a photo"),
        Row(f"open {what} and read the catalog", seconds(lambda: Database.open(db).catalog.person) * 1000, "ms"),
        Row(
            f"read scattered textures of {what}",
            seconds(lambda: Database.open(db).textures(scattered)) * 1000 / len(scattered),
            "ms each",
        ),
    ]


def run(quick: bool) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        sources = {"generated": write_people(Path(scratch, "people"), 10 if quick else 200, (4, 10, 20, 35, 50))}
        if not quick and (data := os.environ.get("FACEAGE_TEST_DATA")):
            sources["FG-NET"] = Path(data, "fgnet")
        return [row for name, source in sources.items() for row in measure(name, source, Path(scratch), 2)]
