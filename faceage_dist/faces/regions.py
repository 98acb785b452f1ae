"""Parts of the head, as masks on the canvas."""

import cv2
import numpy as np

from faceage_dist.faces.markup import (
    BETWEEN_PUPILS,
    BROWS,
    CANVAS,
    LIPS,
    MOUTH_OPENING,
    REFERENCE,
    face_mask,
    polygon_mask,
)

ACROSS, DOWN = (np.indices(CANVAS)[::-1] - BETWEEN_PUPILS[:, None, None]).astype(np.float32)
"""Each canvas pixel's place, from between the pupils."""


def ellipses(x: float, y: float, width: float, height: float) -> np.ndarray:
    """The ellipse with these semi-axes about (x, y) from between the pupils, and its mirror image."""
    return ((np.abs(ACROSS) - x) / width) ** 2 + ((DOWN - y) / height) ** 2 <= 1


def grown(mask: np.ndarray, pixels: int) -> np.ndarray:
    """`mask` widened, or narrowed where `pixels` is negative."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * abs(pixels) + 1,) * 2)
    return (cv2.dilate if pixels > 0 else cv2.erode)(mask.astype(np.uint8), disc) > 0


def soft(mask: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(mask.astype(np.float32), (0, 0), sigma)


def ramp(values: np.ndarray | float, zero: float, one: float) -> np.ndarray:
    """A smooth step from 0 at `zero` to 1 at `one`."""
    share = np.clip((values - zero) / (one - zero), 0, 1)
    return share * share * (3 - 2 * share)


EYE_OPENINGS = ellipses(24.2, 0.8, 10.5, 4.4)
EYEBROWS = grown(polygon_mask(*(REFERENCE[brow] for brow in BROWS)), 1)
MOUTH = polygon_mask(REFERENCE[LIPS])
TEETH = polygon_mask(REFERENCE[MOUTH_OPENING])
NOSTRILS = ellipses(7, 33, 8, 4)
FEATURES = grown(EYE_OPENINGS | EYEBROWS | MOUTH | NOSTRILS, 1)
BARE_SKIN = ellipses(24, 22, 15, 11) | ellipses(0, 14, 8, 14)
"""The cheeks and the nose, which hair and beards leave free."""
SKIN = grown(face_mask(), -4) & ~FEATURES
HAIR_MAY_FALL = soft(((DOWN < -14) | (np.abs(ACROSS) > 41)) & ~grown(EYEBROWS, 4), 3)
"""A weight: with a hard edge, averages would show its outline."""
BEARD = face_mask() & (52 - 0.3 * np.abs(ACROSS) < DOWN) | ellipses(0, 43, 24, 8)
INNER_FACE = soft(grown(face_mask(), -4), 3) * ramp(DOWN, -32, -18)
"""A weight: from the brows to the chin."""
