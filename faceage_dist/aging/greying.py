"""Hair that greys with age, or gets its colour back, strand for strand."""

from dataclasses import replace

import cv2
import numpy as np

from faceage_dist.faces.face import Face
from faceage_dist.faces.hair import ACROSS, DOWN, Hair
from faceage_dist.faces.matting import Window, hair_matte, window_around
from faceage_dist.faces.regions import BARE_SKIN, EYEBROWS, ramp, soft
from faceage_dist.faces.strands import strands
from faceage_dist.faces.tone import BLACK, blur, blur_within, log_colour, mean_skin

_FIRST_BEARD, _FIRST_GREY, _ALL_GREY = 15, 28, 80
_SKIN_IN_WHITE_LIGHT = np.array([0.27, -0.14], np.float32)
_BROWN, _IVORY = np.array([[0.18, -0.13], [0.025, -0.025]])
_TEMPLES = ramp(np.hypot((np.abs(ACROSS) - 58) / 30, (DOWN + 12) / 48), 1.5, 0.3)


def greyness(age: float) -> float:
    return float(ramp(age, _FIRST_GREY, _ALL_GREY))


def recolour_hair(
    pixels: np.ndarray, face: Face, hair: Hair, source_age: float, target_age: float, strength: float, gender: str = ""
) -> np.ndarray:
    before, after = greyness(source_age), greyness(target_age)
    share = min(strength * abs(after - before) / max(1 - before if after > before else before, 0.2), 1)
    if share < 0.01:
        return pixels
    # Shadow can pass for a beard, so the evidence counts by who the subject is.
    benefit = {"male": 2.5, "female": 0}.get(gender, 1) * (source_age >= _FIRST_BEARD)
    hair = replace(hair, beard=hair.beard * min(benefit, 1 / max(float(hair.beard.max()), 0.1)))
    window = window_around(hair.scalp + hair.beard + hair.brows > 0.02, hair, pixels.shape)
    if window is None:
        return pixels
    picture = window.read(pixels)
    recolour = _greyed if after > before else _coloured
    return window.changed(pixels, picture, recolour(picture, window, hair, face, share))


def _greyed(picture: np.ndarray, window: Window, hair: Hair, face: Face, share: float) -> np.ndarray:
    coarse = log_colour(hair.colours)
    skin = mean_skin(face.texture)
    grey, scale = _grey(skin, coarse[hair.seen], face.grey), window.scale
    matte, pure = hair_matte(picture, window, hair)
    brightness = _brightness(pure)
    level, shading = _mean(brightness, matte), blur_within(brightness, matte + 1e-3, 2 * scale)
    detail = brightness - shading

    # Hair on an old print is one flat dark shape: lifted as a whole it would be a helmet, so it only gains strands.
    inner = window.spread(soft(hair.scalp, 1.5) ** 12)
    texture = _mean(np.abs(cv2.GaussianBlur(detail, (0, 0), max(0.3 * scale, 0.6))) * np.exp(shading), inner)
    flat = 1 - float(ramp(texture, 2.5, 4.5))
    # Cropped hair has little to show for strands, however sharp the photo.
    cropped = float(ramp(hair.scalp[DOWN < 0].sum(), 1200, 600)) * bool(hair.seen[DOWN < -60].mean() > 0.3)
    flat *= 1 - cropped * float(ramp(scale, 2.2, 3))
    flat = max(flat, 1 - hair.outlined)
    length = (1 - 0.85 * cropped) * (1 - 0.82 * ramp(soft(hair.beard + hair.brows, 2), 0.02, 0.2))
    fine, locks = strands(
        picture, window, length, (1 - 0.7 * flat) * ramp(soft(hair.scalp, 1.5), flat - 0.3, 1) + hair.brows
    )
    fine = cv2.GaussianBlur(fine, (0, 0), 0.1 + 0.28 * flat * scale)

    amount = (
        share ** (1.2 - 0.6 * _TEMPLES)
        * (1 - flat * (0.45 - 0.15 * _TEMPLES - 0.12 * hair.outlined))
        * (1 - 0.15 * cropped)
    )
    # The roots along the hairline lie in shadow.
    roots = ramp(soft(hair.skin, 2), 0.02, 0.45)
    amount *= 1 - 0.4 * roots
    density = window.spread(amount * (1 - 0.6 * flat * ramp(soft(hair.scalp, 2.5), 0.95, 0.4)))
    # Without strands to show otherwise, what is nearly as light as the face is scalp or a cap.
    matte *= 1 - flat * window.spread(ramp(np.linalg.norm((coarse - skin) * [1, 2.5, 2.5], axis=2), 0.9, 0.2))
    grain = (0.4 + 0.2 * flat) * fine + (0.15 + 0.1 * flat) * locks + np.clip(detail * 1.5, -1, 1)
    lift = float(np.clip(grey[0] - level, 0, 1))
    white = _salted(density, grain) ** (1 + 0.4 * lift)
    # Lifting dark hair as a whole would blow out its sheen and its strands, so both are compressed.
    sheen = shading - level
    sheen -= np.maximum(sheen, 0) * window.spread(roots)
    relief = (1 - 0.35 * lift) * sheen + (1 - 0.3 * lift) * detail
    lit = max(grey[0], level) + np.minimum(relief, 0.35 * np.tanh(relief / 0.35))
    # The hairs between the white ones fade too, or brown and white would blend into beige.
    faded = (1 - white) * np.minimum(1.15 * density, 1)
    weight = white + faded
    greys = _tinted((white * np.exp(lit) + faded * np.exp(brightness)) / (weight + 1e-6), grey)
    result = picture + (greys - pure) * cv2.cvtColor(matte * weight, cv2.COLOR_GRAY2RGB)
    return _grey_whiskers(result, picture, window, hair, share, grey, fine)


def _grey_whiskers(
    result: np.ndarray,
    picture: np.ndarray,
    window: Window,
    hair: Hair,
    share: float,
    grey: np.ndarray,
    fine: np.ndarray,
) -> np.ndarray:
    """The beard and, less so, the brows: whatever in them is darker than the skin around."""
    coarse = log_colour(hair.colours)
    bare = blur_within(coarse[..., 0], hair.skin * (1 - hair.brows) * (1 - 0.95 * hair.beard) + 1e-3, 7)
    darkness = window.spread(bare) - _brightness(picture)
    broad = window.spread(bare - coarse[..., 0])
    whiskers = window.spread(0.85 * hair.beard * share**0.8 + 0.42 * hair.brows * share**1.5) * ramp(
        darkness + broad, 0.15, 1
    )
    whiskers = _salted(whiskers, 0.45 * fine)
    greys = _tinted(np.exp(grey[0] + 0.1 - 0.55 * darkness + 0.3 * broad + 0.05 * fine), grey)
    return cv2.blendLinear(greys, result, whiskers, 1 - whiskers)


def _salted(density: np.ndarray, grain: np.ndarray) -> np.ndarray:
    """A share of white hairs, dealt out unevenly: salt and pepper."""
    return np.clip(density + grain * density * (1 - density), 0, 1)


def _grey(skin: np.ndarray, scene: np.ndarray, colourless: bool) -> np.ndarray:
    """The log colour of grey hair in the photo's light. A colourless print has one tint throughout."""
    lightest = np.exp(np.percentile(scene[:, 0], 97))
    brightness = np.log(min(0.4 * np.exp(skin[0]) + 0.4 * lightest, 1.7 * np.exp(skin[0]) + 20))
    return np.array([brightness, *(skin[1:] if colourless else _cast(skin, scene) + _IVORY)], np.float32)


def _coloured(picture: np.ndarray, window: Window, hair: Hair, face: Face, share: float) -> np.ndarray:
    texture = log_colour(face.texture)
    skin = texture[BARE_SKIN].mean(axis=0)
    young = np.clip(np.percentile(texture[..., 0][EYEBROWS], 15), skin[0] - 1.3, skin[0] - 1.05)
    # The sheen of grey hair is easily taken for a light background, which leaves holes.
    closed = cv2.morphologyEx(hair.scalp, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (17, 17)))
    scalp, coarse = np.maximum(hair.scalp, closed * (1 - hair.skin)), log_colour(hair.colours)
    matte, pure = hair_matte(picture, window, replace(hair, scalp=scalp))
    logs, warmth = log_colour(pure), max(float(skin[1] - skin[2]), 0.05)
    # Only what is duller than skin is grey: a bald scalp, and hair that still has a colour, stay as they are.
    dull = 1 if face.grey else ramp(blur(logs[..., 1] - logs[..., 2], 0.6 * window.scale), 0.85 * warmth, 0.45 * warmth)
    matte *= share * dull * (0.75 + 0.25 * hair.outlined)
    level = _mean(logs[..., 0], matte)
    # What is as light as the hair beside it may be more hair, so the colour fades toward it and draws no false outline.
    alike = (1 - scalp) * (1 - hair.skin) * ramp(coarse[..., 0] - level, -0.6, -0.1)
    matte *= window.spread(1 - 0.8 * ramp(soft(alike, 3.5), 0, 0.5)) * (
        0.75 + 0.25 * window.spread(ramp(soft(hair.skin, 1.5), 0.5, 0))
    )
    colour = np.array([0, *(skin[1:] if face.grey else _cast(skin, coarse[hair.seen]) + _BROWN)])
    shading = blur_within(logs[..., 0], matte + 1e-3, 2 * window.scale)
    # Dark hair shows its strands more strongly than white hair, and its shadows can't get much darker.
    darker = logs[..., 0] + np.minimum(young - 0.6 * level - 0.4 * shading, 0) * ramp(
        logs[..., 0], young - 0.7, young + 0.3
    )
    darker += 0.4 * (logs[..., 0] - shading)
    return picture + (_tinted(np.exp(darker), colour) - pure) * matte[..., None]


def _cast(skin: np.ndarray, scene: np.ndarray) -> np.ndarray:
    """The colour of the light, as far as the skin and the whole scene agree on it."""
    return 0.85 * np.median([np.zeros(2), skin[1:] - _SKIN_IN_WHITE_LIGHT, scene[:, 1:].mean(axis=0)], axis=0)


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.vdot(values, weights) / (weights.sum() + 1e-6))


def _brightness(pixels: np.ndarray) -> np.ndarray:
    return cv2.log(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) + np.float32(BLACK))


def _tinted(light: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """Pixels of the brightness `light`, which is not a logarithm, with the cast of the log colour."""
    gains = np.exp(np.array([colour[1], 0, colour[2]]) - colour[1:] @ [0.3, 0.11])
    return cv2.transform(cv2.cvtColor(light, cv2.COLOR_GRAY2RGB), np.c_[np.diag(gains), np.full(3, -BLACK)])
