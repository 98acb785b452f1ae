"""Building the appearance model beside menpofit, whose time runs from decoded, cropped photos to its PCAs.

Both models have as many pixels and modes. Our side is timed doing the same work, and in the two ways that the product
does it, of which one is less work and one much more.

FG-NET is found through FACEAGE_TEST_DATA. menpofit needs older libraries, so uv installs it in a temporary environment.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np

from faceage_dist.database.estimators import LINEAR, described
from faceage_dist.database.store import Database
from faceage_dist.database.writing import Entry, add_entries
from faceage_dist.faces.face import decompose
from faceage_dist.faces.landmark_files import read_points
from faceage_dist.faces.markup import CANVAS, REFERENCE, face_mask, with_head
from faceage_dist.faces.photo import Photo, read_photo
from faceage_dist.models.appearance import PART_MODES, AppearanceModel, appearance_features, fit_appearance_model
from faceage_dist.models.features import Features, stacked
from faceage_dist.runtime.threads import single_threaded
from faceage_dist.warp.piecewise import rasterise, triangulate
from scripts.benchmarks.measure import Row, seconds

PEER = ["menpofit==0.7.1", "numpy<2", "scipy<1.14", "opencv-python-headless<4.11", "setuptools"]


def build(photos: list[Photo], points: np.ndarray) -> AppearanceModel:
    faces = map(decompose, photos, points)
    return fit_appearance_model(stacked(appearance_features(face.geometry, face.texture, face.grey) for face in faces))


def build_like_menpofit(photos: list[Photo], points: np.ndarray) -> AppearanceModel:
    """Only the face is warped, bilinearly and at the model's size. The product has no such route."""
    left, top, width, height = (side // 2 for side in cv2.boundingRect(face_mask().view(np.uint8)))
    box = rasterise(REFERENCE / 2 - 0.25 - [left, top], triangulate(REFERENCE), (height + 1, width + 1))
    small = np.zeros((CANVAS[0] // 2, CANVAS[1] // 2, 3), np.uint8)

    def features(photo: Photo, own: np.ndarray) -> Features:
        face = cv2.remap(photo.pixels, box.map_from(with_head(own)), None, cv2.INTER_LINEAR)
        small[top : top + height + 1, left : left + width + 1] = face
        return appearance_features(own, small, photo.grey)

    return fit_appearance_model(stacked(map(features, photos, points)))


def build_from_database(database: Database) -> AppearanceModel:
    blocks = list(described(database, np.arange(len(database)), LINEAR))
    return fit_appearance_model({name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]})


def menpofit_seconds(photos: list[Photo], points: np.ndarray, pixels: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        python, given = f"{folder}/env/bin/python", f"{folder}/given.npz"
        subprocess.run(["uv", "venv", "-q", "--no-project", "-p", "3.11", f"{folder}/env"], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "-p", python, *PEER], check=True)
        pictures = {f"photo{number}": photo.pixels for number, photo in enumerate(photos)}
        np.savez(given, points=points, pixels=pixels, modes=PART_MODES, **pictures)
        peer = Path(__file__).parents[1] / "menpofit_peer.py"
        return float(subprocess.check_output([python, "-W", "ignore", peer, given]))


def run(quick: bool) -> list[Row]:
    if not (data := os.environ.get("FACEAGE_TEST_DATA")):
        raise SystemExit("the appearance benchmark needs FACEAGE_TEST_DATA: the folder that holds fgnet/")
    single_threaded()
    paths = sorted(Path(data, "fgnet/images").glob("*.JPG"))[:: 5 if quick else 1]
    photos = [read_photo(path) for path in paths]
    points = np.array([read_points(Path(data, f"fgnet/points/{path.stem.lower()}.pts")) for path in paths])
    peer = menpofit_seconds(photos, points, len(build(photos[:5], points[:5]).parts["i1"].mean))
    with tempfile.TemporaryDirectory() as folder:
        entries = [Entry(path.read_bytes(), path.name, own, age=0) for path, own in zip(paths, points, strict=True)]
        database = add_entries(folder, "fgnet", entries)
        timings = {
            "from photos, read as menpofit reads them": seconds(lambda: build_like_menpofit(photos, points)),
            "from a database, whose import did the warps": seconds(lambda: build_from_database(database)),
            "from photos, as on import: the whole head, 11 times the pixels": seconds(lambda: build(photos, points)),
        }
    return [
        Row(f"appearance model of {len(photos)} FG-NET photos, {start}", ours, "s", "menpofit", peer, peer / ours, "5x")
        for start, ours in timings.items()
    ]
