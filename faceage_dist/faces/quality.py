"""How well a photo shows its skin, and which way the lines on it run."""

import cv2
import numpy as np

from faceage_dist.faces.markup import CANVAS
from faceage_dist.faces.regions import ACROSS, BARE_SKIN, DOWN, EYE_OPENINGS, SKIN, ellipses, grown
from faceage_dist.faces.tone import BLACK

SHARPNESS, HIDDEN, GLASSES, FOREHEAD_HIDDEN, BEARD = range(5)
_EYES = grown(EYE_OPENINGS, 2)
_BRIDGE = (np.abs(ACROSS) < 5) & (DOWN > -6) & (DOWN < 8)
_FOREHEAD = SKIN & ellipses(0, -28, 34, 11)
_CHEEKS = SKIN & (ellipses(27, 12, 15, 7) | ellipses(29, 36, 12, 19))
_CHIN = SKIN & (ellipses(0, 69, 18, 7) | ellipses(0, 41, 16, 3))
_LINED = (grown(SKIN, -1) & ~grown(EYE_OPENINGS, 3) & (DOWN > -40)).astype(np.float32)


def in_cells(picture: np.ndarray) -> np.ndarray:
    """Means over the squares of the canvas in which lines are measured."""
    return cv2.resize(picture, (CANVAS[1] // 8, CANVAS[0] // 8), interpolation=cv2.INTER_AREA)


def line_field(brightness: np.ndarray) -> np.ndarray:
    """(H, W, 2): the direction of lines and edges as a doubled angle, so that it adds up, at their strength."""
    across, down = (np.clip(cv2.Sobel(brightness, -1, *order, ksize=1), -0.2, 0.2) for order in ((1, 0), (0, 1)))
    return cv2.merge([across**2 - down**2, 2 * across * down]) / (np.hypot(across, down) + 0.02)[..., None]


def photo_quality(texture: np.ndarray) -> tuple[list[float], np.ndarray]:
    """Of a texture with its mask: the measures named above, and its line field and that field's strength by cell."""
    brightness = cv2.log(cv2.cvtColor(texture, cv2.COLOR_RGBA2GRAY) + np.float32(BLACK))
    fine, coarse = cv2.GaussianBlur(brightness, (5, 5), 0.8), cv2.GaussianBlur(brightness, (11, 11), 2)
    relief = np.abs(brightness - fine)
    hidden = (np.abs(coarse - brightness[BARE_SKIN].mean()) > 0.55) | (texture[..., 3] == 0) | (relief > 0.15)
    lines = line_field(brightness - coarse) * _LINED[..., None]
    measures = [
        relief[_EYES].mean() / (np.abs(fine - coarse)[_EYES].mean() + 1e-3),
        hidden[_CHEEKS].mean(),
        # Frames cross the bridge of the nose, which has no level edge of its own.
        np.abs(np.diff(fine[_BRIDGE].reshape(-1, 10).mean(axis=1), 2)).max(),
        hidden[_FOREHEAD].mean(),
        relief[_CHIN].mean() / (relief[BARE_SKIN].mean() + 1e-3),
    ]
    return measures, in_cells(cv2.merge([lines, np.hypot(lines[..., 0], lines[..., 1])]))
