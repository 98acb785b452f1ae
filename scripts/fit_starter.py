"""Fit the starter database's statistics to a database of real photos with ages, genders and ethnic groups.

    python -m scripts.fit_starter DATABASE

The shipped file was fitted to FG-NET and half of UTKFace.
"""

import argparse
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from faceage_dist.database.estimators import estimator
from faceage_dist.database.starter.statistics import AGES, FILE, GENDERS, GROUPS, TONE_STEP, WINDOW, ZOOM, Statistics
from faceage_dist.database.store import Database
from faceage_dist.database.sums import band_summary, cells_of
from faceage_dist.faces.face import sample_texture
from faceage_dist.faces.markup import FACE_POINTS, REFERENCE, face_mask, with_head
from faceage_dist.faces.quality import GLASSES, HIDDEN, SHARPNESS
from faceage_dist.faces.regions import BARE_SKIN, HAIR_MAY_FALL, SKIN, grown, ramp, soft
from faceage_dist.faces.tone import blur_within, fold, log_colour, symmetric
from faceage_dist.models.ages import growth
from faceage_dist.models.morphable import mouth_gap, shape_vectors
from faceage_dist.models.pca import fit_pca
from faceage_dist.runtime.progress import progress

PHOTOS_A_CELL = 50
BASIS, MODES = 20, 12
NOISE = 3.0
"""The variance between people, on the scale of `likeness`: the larger, the more a thin cell borrows from others."""


def windowed(mask: np.ndarray) -> np.ndarray:
    return cv2.resize(mask.astype(np.float32), None, fx=ZOOM, fy=ZOOM)[WINDOW]


def shrunk(picture: np.ndarray, times: int) -> np.ndarray:
    return cv2.resize(picture, None, fx=1 / times, fy=1 / times, interpolation=cv2.INTER_AREA)


_BARE, _SKIN, _HAIR_MAY_FALL = windowed(BARE_SKIN) > 0.5, windowed(SKIN), windowed(HAIR_MAY_FALL)
_INNER = shrunk(fold(windowed(soft(grown(face_mask(), -7), 3))), 2)[..., None] / 2


def clearest_rows(database: Database) -> np.ndarray:
    """In each cell of age, gender and group, the sharp, frontal colour photos without glasses: one a person."""
    catalog, bands = database.catalog, cells_of(database).band
    summaries = [band_summary(database, band) for band in np.unique(bands[bands >= 0])]
    rows, quality = (np.concatenate([summary[key] for summary in summaries]) for key in ("rows", "quality"))
    geometry = database.geometry[rows]
    turn = np.abs(geometry - REFERENCE - symmetric(geometry)).mean(axis=(1, 2))
    gap = geometry[:, 61, 1] - geometry[:, 64, 1]  # between the middles of the lips
    faults = np.column_stack([-quality[:, SHARPNESS], quality[:, HIDDEN], quality[:, GLASSES], turn, gap])
    rows = rows[np.argsort(faults / (faults.std(axis=0) + 1e-9) @ [1, 0.4, 1.5, 1, 0.5], kind="stable")]
    cells: dict[tuple[str, str, int], dict[str, int]] = {}
    for row in rows[~catalog.grey[rows] & (catalog.gender[rows] != "") & (catalog.age[rows] <= AGES[-1] + 10)]:
        cell = cells.setdefault((catalog.gender[row], catalog.ethnicity[row], bands[row] // 2), {})
        cell.setdefault(catalog.person[row], row)
    best = (list(cell.values())[: min(PHOTOS_A_CELL, int(np.ceil(0.6 * len(cell))))] for cell in cells.values())
    return np.sort(np.concatenate(list(best)))


def measure(texture: np.ndarray, covered: np.ndarray) -> dict[str, np.ndarray]:
    """Of one photo's WINDOW: its skin colour, its tone, and the structure tensor of its fine relief."""
    logs = log_colour(texture)
    skin = logs[_BARE].mean(axis=0)
    tone = logs - skin
    brightness = np.ascontiguousarray(tone[..., 0])
    hair = ramp(cv2.erode(cv2.GaussianBlur(brightness, (0, 0), 2), np.ones((7, 7))), -0.3, -0.6) * _HAIR_MAY_FALL
    tone += (np.array([-0.15, 0, 0], np.float32) - tone) * hair[..., None]
    bare = _SKIN * covered * (1 - hair)
    relief = np.clip(brightness - blur_within(brightness, bare, 2 * ZOOM), -0.15, 0.15)
    down, across = np.gradient(cv2.GaussianBlur(relief, (0, 0), 0.8))
    layers = [relief**2, np.ones_like(relief), down**2 - across**2, -2 * across * down]
    tensor = shrunk(cv2.merge([layer * bare**4 for layer in layers]), 4)
    tensor[:, tensor.shape[1] // 2 :, 3] *= -1  # a mirror turns the slope of a crease
    return {"skin": skin, "tone": (fold(tone) / 2).astype(np.float16), "tensor": fold(tensor)}


def measure_rows(database: Database, rows: np.ndarray) -> dict[str, np.ndarray]:
    measured = []
    for row in progress(rows, len(rows), "Measuring photos"):
        texture, covered = sample_texture(database.photo(row).pixels, with_head(database.face_points(row)), ZOOM)
        measured.append(measure(texture[WINDOW], covered[WINDOW]))
    return {name: np.array([each[name] for each in measured]) for name in measured[0]}


def likeness(first: list[np.ndarray], second: list[np.ndarray]) -> np.ndarray:
    """The covariance of a Gaussian process over (gender, group, age, gap of the lips, source)."""
    gender, group, source = (first[column][:, None] == second[column] for column in (0, 1, 4))
    # Growth alone would put 60 and 85 as close as 1 and 3.
    stages = [growth(labels[2]) + labels[2] / 60 for labels in (first, second)]
    near = np.exp(-0.5 * ((stages[0][:, None] - stages[1]) / 0.9) ** 2)
    by_age = near * (2 + 0.4 * gender + 0.15 * group + 0.03 * gender * group)
    return 100 + by_age + 0.3 * gender + 0.5 * group + 0.5 * source + np.outer(first[3], second[3])


def creasing(tensors: np.ndarray, ages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where old skin has more fine relief than young skin, and which way that runs."""
    old, young = (tensors[chosen].mean(axis=0) for chosen in (ages >= 60, (ages >= 10) & (ages < 30)))
    seen = old[..., 1]
    old, young = (tensor / (tensor[..., 1:2] + 1e-3) for tensor in (old, young))
    gained = np.maximum(old[..., 0] - 0.6 * young[..., 0], 0) * ramp(seen, 0.1, 0.8)
    return np.minimum(gained / np.quantile(gained, 0.98), 1), (old - 0.5 * young)[..., 2:] * seen[..., None]


def fit(database: Database, rows: np.ndarray, measured: dict[str, np.ndarray]) -> Statistics:
    catalog, shapes = database.catalog, shape_vectors(database.geometry[rows])
    gaps = mouth_gap(shapes)
    parted = np.tanh(np.maximum(gaps - np.quantile(gaps, 0.2), 0) / 5)
    photos = [catalog.gender[rows], catalog.ethnicity[rows], catalog.age[rows], parted, catalog.source[rows]]
    # The averages are those of closed mouths, as the largest source photographs them.
    sources, counts = np.unique(photos[4], return_counts=True)
    cells = [
        np.array(column)
        for column in zip(*product(GENDERS, GROUPS, AGES, [0], sources[[counts.argmax()]]), strict=True)
    ]
    inverse = np.linalg.inv(likeness(photos, photos) + NOISE * np.eye(len(rows)))
    shares, inverse = (likeness(cells, photos) @ inverse).astype(np.float32), inverse.astype(np.float32)

    def averaged(values: np.ndarray) -> np.ndarray:
        return np.tensordot(shares, values, 1).reshape(len(GENDERS), len(GROUPS), len(AGES), *values.shape[1:])

    def modes(values: np.ndarray) -> np.ndarray:
        """Of what the labels don't explain."""
        flat = values.reshape(len(rows), -1)
        sketch = flat @ (flat.T @ np.random.default_rng(0).standard_normal((len(rows), 16 * MODES), np.float32))
        span = np.linalg.qr(flat.T @ np.linalg.qr(sketch)[0])[0]
        pca = fit_pca(NOISE * inverse @ (flat @ span), MODES)
        return ((pca.components * np.sqrt(pca.variances)[:, None]) @ span.T).reshape(-1, *values.shape[1:])

    tones, tensors = measured["tone"].astype(np.float32), measured["tensor"]
    means = averaged(tones)
    weights, sizes, basis = np.linalg.svd(means.reshape(len(shares), -1), full_matrices=False)
    scale = np.sqrt(len(shares))
    basis = (basis * sizes[:, None] / scale)[:BASIS].reshape(-1, *tones.shape[1:])
    roughening, grain = creasing(tensors, photos[2])
    return Statistics(
        shapes=averaged(shapes.reshape(-1, FACE_POINTS, 2)).astype(np.float32),
        shape_modes=modes(shapes.reshape(-1, FACE_POINTS, 2)).astype(np.float32),
        skins=averaged(measured["skin"]).mean(axis=2),
        tone_basis=np.rint(basis / TONE_STEP).astype(np.int16),
        tone_weights=(weights[:, :BASIS] * scale).reshape(*means.shape[:3], -1),
        tone_modes=np.rint(modes(np.array([shrunk(tone, 2) * _INNER for tone in tones])) / TONE_STEP).astype(np.int16),
        roughening=roughening,
        grain=grain,
        largest_shares=np.abs(shares).max(axis=1).reshape(means.shape[:3]),
        estimator=dict(estimator(database).arrays),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database")
    parser.add_argument("--out", type=Path, default=FILE)
    arguments = parser.parse_args()
    database = Database.open(arguments.database)
    rows = clearest_rows(database)
    fit(database, rows, measure_rows(database, rows)).save(arguments.out)
    print(f"{arguments.out}: {arguments.out.stat().st_size / 1e6:.1f} MB from {len(rows)} of {len(database)} photos")


if __name__ == "__main__":
    main()
