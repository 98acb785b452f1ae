"""Colour for grey textures, from the mean colour texture of their ethnic group."""

import cv2
import numpy as np

from faceage_dist.database.store import Database
from faceage_dist.faces.markup import face_mask

_SAMPLE = 100


def colour_texture(grey: np.ndarray, mean_colour: np.ndarray) -> np.ndarray:
    """Hue and saturation of `mean_colour`, with the grey texture's own value, equalised to the mean's histogram."""
    coloured = cv2.cvtColor(mean_colour, cv2.COLOR_RGB2HSV_FULL)
    value, inside = grey.max(axis=2), face_mask()
    counts = np.bincount(value[inside], minlength=256)
    ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
    coloured[..., 2] = np.quantile(coloured[..., 2][inside], ranks).astype(np.uint8)[value]
    return cv2.cvtColor(coloured, cv2.COLOR_HSV2RGB_FULL)


def in_colour(database: Database, left_out: frozenset[str], texture: np.ndarray, ethnicity: str) -> np.ndarray:
    """A grey `texture` coloured as its group is (everyone, if unknown). It stays grey in an all-grey database."""
    catalog = database.catalog
    tag, rows = database.rows_without(left_out)
    rows = rows[~catalog.grey[rows]]
    if not len(rows):
        return texture
    peers = rows[catalog.ethnicity[rows] == ethnicity] if ethnicity else rows[:0]
    name, rows = (f"colour-{tag}-{peers[0]}", peers) if len(peers) else (f"colour-{tag}", rows)

    def compute() -> dict[str, np.ndarray]:
        return {"mean": database.textures(sample(database, rows, _SAMPLE))[..., :3].mean(axis=0).astype(np.uint8)}

    return colour_texture(texture, database.cached(name, compute)["mean"])


def sample(database: Database, rows: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of `rows`, chosen by their content, so the same whatever else is stored."""
    return np.sort(rows[np.argsort(database.catalog.digest[rows])[:count]])
