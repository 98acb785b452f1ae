"""Importing photos that have landmarks, beside only decoding them and writing their pixels; and reading back."""

import os
import tempfile
from itertools import count
from pathlib import Path
from unittest.mock import patch

import numpy as np
import zarr
from PIL import Image
from zarr.codecs import ZstdCodec

from faceage_dist.database.store import Database
from faceage_dist.faces.markup import CANVAS
from faceage_dist.workflows.databases import import_photos
from scripts.benchmarks.measure import Row, seconds
from tests.generated_faces import write_people

BLOCK = 64


def decode_and_write(photos: list[Path], out: Path, crop: tuple[int, int, int, int] | None) -> None:
    """The peer: Pillow, then a Zarr array for each block of photos, compressed as ours are."""
    for start in range(0, len(photos), BLOCK):
        images = [Image.open(photo).convert("RGB").crop(crop) for photo in photos[start : start + BLOCK]]
        pixels = np.concatenate([np.asarray(image).ravel() for image in images])
        zarr.create_array(out / str(start), data=pixels, chunks=(1 << 20,), compressors=ZstdCodec(level=1))


def measure(name: str, source: Path, scratch: Path, repeats: int) -> list[Row]:
    photos = sorted((source / "images").iterdir())
    outputs = (scratch / f"{name}-{number}" for number in count())
    db, what, each = scratch / f"{name}-0", f"{len(photos):,} {name} photos", 1000 / len(photos)

    def importing() -> float:
        return seconds(lambda: import_photos(source, next(outputs), ray=False, workers=1), repeats) * each

    fitted = importing()
    with patch("faceage_dist.workflows.preparation.prepare"):
        alone = importing()
    whole, cropped = (
        seconds(lambda crop=crop: decode_and_write(photos, next(outputs), crop), repeats) * each
        for crop in (None, (0, 0, *CANVAS[::-1]))
    )
    ratios = [
        (f"import {what}", alone, "decode, write the pixels", whole, "at most 3x the time"),
        (f"import {what}", alone, "decode, write a texture's worth", cropped, "at most 3x the time"),
        (f"import {what} and fit their models", fitted, "decode, write the pixels", whole, ""),
    ]
    scattered = np.random.default_rng(0).permutation(len(photos))[:200]
    return [
        *(Row(work, ours, "ms a photo", peer, its, ours / its, target) for work, ours, peer, its, target in ratios),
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
