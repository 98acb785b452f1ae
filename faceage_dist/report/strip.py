"""Faces side by side, each over its caption."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from faceage_dist.report.pictures import scaled_to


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
