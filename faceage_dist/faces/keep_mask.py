"""A user's mask, however it was painted, as the weight with which each pixel of the photo is kept."""

import numpy as np

from faceage_dist.errors import InputError
from faceage_dist.faces.photo import Photo

_WHITE = 0.9


def keep_weights(mask: Photo, photo: Photo) -> np.ndarray:
    """(H, W) float32, from 0 to 1."""
    if mask.pixels.shape != photo.pixels.shape:
        sizes = ["x".join(map(str, picture.pixels.shape[1::-1])) for picture in (mask, photo)]
        raise InputError(f"{mask.name}: the mask is {sizes[0]} pixels, but {photo.name} is {sizes[1]}")
    if mask.opacity is not None and mask.opacity.mean() < 255 / 2:
        return _marks_on_a_layer(mask.pixels, mask.opacity / np.float32(255))
    levels = mask.pixels.max(axis=2)
    weights = levels / np.float32(1 if levels.max() == 1 else 255)
    if weights.min() > _WHITE:
        raise InputError(f"{mask.name}: the mask keeps every pixel; paint it black, and white where they must be kept")
    return weights


def _marks_on_a_layer(on_white: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    """Paint of any colour keeps. Only beside white paint does black mean what it does in an opaque mask."""
    on_black = (on_white / np.float32(255) - (1 - opacity)[..., None]).clip(0, 1)
    return on_black.max(axis=2) if on_black.min(axis=2).max() > _WHITE else opacity
