"""Faces side by side, each over its caption."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from faceage_dist.faces.markup import BETWEEN_PUPILS, transform

_HEAD = np.array([[-105, -125], [105, 135]]) + BETWEEN_PUPILS


def head_window(shape: tuple[int, ...], to_photo: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns of a photo around its head."""
    centre = transform(to_photo, _HEAD.mean(axis=0))
    reach = (_HEAD[1] - _HEAD[0]) / 2 * np.hypot(*to_photo[0, :2])
    low, high = (np.clip(edge, 0, shape[1::-1]).astype(int) for edge in (centre - reach, centre + reach))
    return np.s_[low[1] : high[1], low[0] : high[0]]


def scaled_to(pixels: np.ndarray, height: int) -> np.ndarray:
    width = max(round(pixels.shape[1] * height / len(pixels)), 1)
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if height < len(pixels) else cv2.INTER_CUBIC)


def captioned(pixels: np.ndarray, caption: str) -> np.ndarray:
    height, width = pixels.shape[:2]
    band = max(height // 11, 14)
    tile = Image.new("RGB", (width, height + band), "white")
    tile.paste(Image.fromarray(pixels))
    font = ImageFont.load_default(band * 0.62)
    ImageDraw.Draw(tile).text((width / 2, height + band / 2), caption, "black", font, anchor="mm")
    return np.array(tile)


def strip(pictures: Sequence[np.ndarray], captions: Sequence[str], height: int = 400) -> np.ndarray:
    tiles = [captioned(scaled_to(pixels, height), caption) for pixels, caption in zip(pictures, captions, strict=True)]
    return np.concatenate(tiles, axis=1)
