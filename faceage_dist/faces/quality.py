"""How well a photo shows its skin."""

import cv2
import numpy as np

from faceage_dist.faces.regions import ACROSS, BARE_SKIN, DOWN, EYE_OPENINGS, SKIN, ellipses, grown
from faceage_dist.faces.tone import BLACK

SHARPNESS, ROUGHNESS, CLUTTER, GLASSES = range(4)
_EYES = grown(EYE_OPENINGS, 2)
_BRIDGE = (np.abs(ACROSS) < 5) & (DOWN > -6) & (DOWN < 8)
_OPEN_SKIN = SKIN & (ellipses(0, -28, 32, 12) | (DOWN > 6) & (np.abs(ACROSS) < 42))


def photo_quality(texture: np.ndarray) -> tuple[float, float, float, float]:
    """Of a texture with its mask: sharpness of the eyes, fine relief of the skin, share of skin hidden, glasses."""
    brightness = cv2.log(cv2.cvtColor(texture, cv2.COLOR_RGBA2GRAY) + np.float32(BLACK))
    fine, coarse = cv2.GaussianBlur(brightness, (5, 5), 0.8), cv2.GaussianBlur(brightness, (11, 11), 2)
    sharpness = np.abs(brightness - fine)[_EYES].mean() / (np.abs(fine - coarse)[_EYES].mean() + 1e-3)
    relief = np.abs(brightness - coarse)[_OPEN_SKIN]
    hidden = (np.abs(coarse - brightness[BARE_SKIN].mean()) > 0.55) | (texture[..., 3] == 0)
    # Frames cross the bridge of the nose, which has no level edge of its own.
    glasses = np.abs(np.diff(fine[_BRIDGE].reshape(-1, 10).mean(axis=1))).max()
    return sharpness, np.minimum(relief, 0.06).mean(), hidden[_OPEN_SKIN].mean() + (relief > 0.2).mean() * 5, glasses
