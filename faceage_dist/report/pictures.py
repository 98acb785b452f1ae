"""Heads cut out of photos, and pictures as URLs that a page holds."""

import base64
import io

import cv2
import numpy as np
from PIL import ExifTags, Image

from faceage_dist.database.store import Database
from faceage_dist.faces.markup import BETWEEN_PUPILS, FACE_POINTS, REFERENCE, similarity, transform
from faceage_dist.faces.photo import SYNTHETIC_TAG

_HEAD = np.array([[-105, -125], [105, 135]]) + BETWEEN_PUPILS

Window = tuple[slice, slice]


def head_window(shape: tuple[int, ...], to_photo: np.ndarray) -> Window:
    """The rows and columns of a photo around its head."""
    centre = transform(to_photo, _HEAD.mean(axis=0))
    reach = (_HEAD[1] - _HEAD[0]) / 2 * np.hypot(*to_photo[0, :2])
    low, high = (np.clip(edge, 0, shape[1::-1]).astype(int) for edge in (centre - reach, centre + reach))
    return np.s_[low[1] : high[1], low[0] : high[0]]


def head_of(pixels: np.ndarray, face_points: np.ndarray) -> np.ndarray:
    return pixels[head_window(pixels.shape, similarity(REFERENCE[:FACE_POINTS], face_points))]


def scaled_to(pixels: np.ndarray, height: int) -> np.ndarray:
    # Averaging is far quicker by halves than by any other factor.
    while len(pixels) >= 2 * height and pixels.shape[1] > 1:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    size = max(round(pixels.shape[1] * height / len(pixels)), 1), height
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if height < len(pixels) else cv2.INTER_CUBIC)


def data_url(pixels: np.ndarray, height: int, *, synthetic: bool = True, compact: bool = False) -> str:
    """At most `height` pixels high. A JPEG is quick to make; a `compact` WebP is half the size."""
    image, exif = Image.fromarray(scaled_to(pixels, min(height, len(pixels)))), Image.Exif()
    if synthetic:
        exif[ExifTags.Base.ImageDescription] = SYNTHETIC_TAG
    kind, quality = ("webp", 60) if compact else ("jpeg", 88)
    file = io.BytesIO()
    image.save(file, kind, quality=quality, method=2, exif=exif)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def database_head(database: Database, row: int, height: int) -> str:
    return data_url(head_of(database.photo(row).pixels, database.face_points(row)), height, synthetic=database.invented)
