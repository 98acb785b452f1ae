"""Hair that greys with age, or gets its colour back, strand for strand."""

import cv2
import numpy as np

from faceage_dist.faces.face import Face
from faceage_dist.faces.hair import find_hair
from faceage_dist.faces.regions import BARE_SKIN, EYEBROWS, ramp
from faceage_dist.faces.tone import BLACK, apply_tone, blur, blur_within, log_colour

_FIRST_GREY, _ALL_GREY = 32, 85


def greyness(age: float) -> float:
    return float(ramp(age, _FIRST_GREY, _ALL_GREY))


def recolour_hair(pixels: np.ndarray, face: Face, source_age: float, target_age: float, strength: float) -> np.ndarray:
    before, after = greyness(source_age), greyness(target_age)
    share = min(strength * abs(after - before) / max(1 - before if after > before else before, 0.2), 1)
    if share < 0.01:
        return pixels
    hair = find_hair(pixels, face)
    if not hair.matte.any():
        return pixels
    spots = np.argwhere(hair.matte > 0)[:, ::-1] @ hair.to_photo[:, :2].T + hair.to_photo[:, 2]
    scale = float(np.hypot(*face.to_photo[0, :2]))
    low, high = (np.clip(edge, 0, pixels.shape[1::-1]).astype(int) for edge in (spots.min(0) - 12 * scale, spots.max(0) + 12 * scale))
    window = np.s_[low[1] : high[1], low[0] : high[0]]
    if (high - low).min() < 2:
        return pixels
    coarse = cv2.warpAffine(hair.matte, hair.to_photo - np.c_[np.zeros((2, 2)), low], (high - low).tolist())
    logs = log_colour(pixels[window])
    matte = _matte(logs, coarse, scale)

    brightness = np.ascontiguousarray(logs[..., 0])
    own = np.array(cv2.mean(logs, (coarse > 0.5 * coarse.max()).view(np.uint8))[:3], np.float32)
    texture = log_colour(face.texture)
    skin = texture[BARE_SKIN].mean(axis=0)
    change = np.zeros_like(logs)
    if after > before:
        # Grey hair takes the colour of the light, of which the skin's cast is the only witness.
        grey = np.float32([np.log(0.85 * np.exp(skin[0]) + 25), 0, 0])
        if not face.grey:
            grey[1:] = np.clip(skin[1:] - np.float32([0.27, -0.14]), -0.3, 0.3) * 0.4 + np.float32([0.04, -0.04])
        shading = blur_within(brightness, matte, 2.5 * scale)
        lift = max(grey[0] - own[0], 0)
        # Lifting dark hair as a whole would blow out its sheen and its strands, so both are compressed.
        change[..., 0] = lift - min(lift, 1) * (0.5 * (shading - own[0]) + 0.25 * (brightness - shading))
        change[..., 0] = np.minimum(change[..., 0], np.maximum(np.log(225 + BLACK) - brightness, 0))
        change[..., 1:] = (grey[1:] - logs[..., 1:]) * min(1.25, 1 / share)
    else:
        young = min(np.percentile(texture[..., 0][EYEBROWS], 15), skin[0] - 0.9)
        if own[0] > young and own[1] < 0.6 * skin[1] + 0.02:
            change[:] = [young - own[0], *(np.zeros(2) if face.grey else 0.7 * skin[1:] - own[1:])]
    recoloured = pixels.copy()
    changed = apply_tone(pixels[window], change * np.float32(share))
    recoloured[window] = cv2.blendLinear(changed, pixels[window], matte, 1 - matte)
    return recoloured


def _matte(logs: np.ndarray, coarse: np.ndarray, scale: float) -> np.ndarray:
    """Near the coarse outline, how far each pixel's colour lies from that outside toward that inside."""
    edge, colours = blur(coarse, 2 * scale), cv2.exp(logs[..., 0])
    inside, outside = (blur_within(colours, region, 5 * scale) for region in (edge > 0.9 * coarse.max(), edge < 0.05))
    contrast = inside - outside
    mixed = np.clip(((colours - outside) * contrast + 100 * edge) / (contrast**2 + 100), 0, 1)
    core = ramp(edge, 0.8, 1)
    return (core + (1 - core) * mixed**2 * ramp(edge, 0.02, 0.6)).astype(np.float32)
