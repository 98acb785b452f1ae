"""The neck ages with the face. Databases seldom show one, so its rings are the forehead's new lines, bent."""

import cv2
import numpy as np

from faceage_dist.aging.method import Task
from faceage_dist.aging.placement import ZOOM
from faceage_dist.aging.wrinkles import Wrinkles
from faceage_dist.faces.face import Face
from faceage_dist.faces.hair import ACROSS, DOWN, Hair
from faceage_dist.faces.markup import BETWEEN_PUPILS, JAW
from faceage_dist.faces.matting import window_around
from faceage_dist.faces.regions import ramp, soft
from faceage_dist.faces.tone import BLACK, blur, log_colour, mean_skin

_AGES = (35, 80)
_FOREHEAD = np.s_[60 * ZOOM : 81 * ZOOM, 50 * ZOOM : 110 * ZOOM]
_CHEEK = np.s_[110 * ZOOM : 135 * ZOOM, 38 * ZOOM : 58 * ZOOM]
_RINGS, _CREPE, _CORDS, _OWN = 0.9, 0.5, 0.13, 1.0
_DEEPEST = 0.05
_SAG = 0.007


def aged_neck(task: Task, pixels: np.ndarray, wrinkles: Wrinkles) -> np.ndarray:
    subject, settings = task.subject, task.settings
    share = float(ramp(task.target_age, *_AGES) - ramp(subject.age, *_AGES)) * settings.texture_strength
    if share <= 0 or not settings.finish.detail:
        return pixels
    jaw = subject.face.geometry[JAW] - BETWEEN_PUPILS
    across, below = ACROSS - float(jaw[3:12, 0].mean()), DOWN - float(jaw[7, 1])
    weights = _bare(subject.hair, subject.face) * _neck(jaw, across, below)
    if (window := window_around(weights > 0.02, subject.hair, pixels.shape)) is None:
        return pixels
    picture = window.read(pixels)
    x, y = window.spread(across), window.spread(below + _SAG * across**2)

    def tiled(patch: tuple[slice, slice], x: np.ndarray, y: np.ndarray) -> np.ndarray:
        lines = wrinkles.everywhere[patch]
        lines = lines - blur(lines, 2.5 * ZOOM)
        lines *= min(_DEEPEST / (lines.std() + 1e-6), 1)
        return cv2.remap(lines, x * ZOOM + lines.shape[1] / 2, y * ZOOM, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)

    brightness = np.ascontiguousarray(log_colour(picture)[..., 0])
    own = brightness - blur(brightness, 3 * window.scale)
    relief = _RINGS * tiled(_FOREHEAD, 0.75 * x, 0.8 * y) + _CREPE * tiled(_CHEEK, 1.3 * x + 0.3 * y, y - 0.3 * x)
    relief += settings.finish.detail * (
        _OWN * own / (1 + (own / 0.08) ** 4) + _CORDS * window.spread(_cords(across, below))
    )
    # Jewellery, collars and strands stand out further than any crease.
    plain = ramp(blur(np.abs(own), window.scale), 0.2, 0.08)
    ratio = cv2.exp(relief * plain * window.spread(weights * share))
    return window.changed(pixels, picture, (picture + np.float32(BLACK)) * ratio[..., None] - BLACK)


def _bare(hair: Hair, face: Face) -> np.ndarray:
    """What has the cheeks' colour, in light or shadow. Without colour, only what was classed as skin."""
    tone = log_colour(hair.colours) - mean_skin(face.texture)
    alike = ramp(np.hypot(tone[..., 1], tone[..., 2]), 0.22, 0.13) * ramp(np.abs(tone[..., 0] + 0.3), 0.95, 0.65)
    skin = (hair.skin if face.grey else alike) * hair.seen * (1 - hair.scalp) * (1 - hair.beard)
    return ramp(soft(skin, 1), 0.55, 0.95)


def _neck(jaw: np.ndarray, across: np.ndarray, below: np.ndarray) -> np.ndarray:
    under_jaw = DOWN - np.interp(ACROSS, np.sort(jaw[:, 0]), jaw[np.argsort(jaw[:, 0]), 1])
    return ramp(under_jaw, 0, 7) * ramp(np.abs(across), 50, 36) * ramp(below, 62, 30)


def _cords(across: np.ndarray, below: np.ndarray) -> np.ndarray:
    """The two slack edges of the platysma, which part as they run down from the chin, between their shadows."""
    offsets = (np.abs(across + 0.04 * below) - 7 - 0.12 * below) / 4.5
    return (1 - 2 * offsets**2) * np.exp(-(offsets**2)) * ramp(below, 50, 12)
