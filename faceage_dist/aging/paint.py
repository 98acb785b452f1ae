"""Carry a change of tone from the canvas onto the photo, at the photo's own size."""

import cv2
import numpy as np

from faceage_dist.aging.placement import SIZE, ZOOM, placement
from faceage_dist.aging.skin import Skin
from faceage_dist.aging.wrinkles import Wrinkles
from faceage_dist.faces.face import Face
from faceage_dist.faces.flow import moved
from faceage_dist.faces.markup import FOREHEAD, JAW
from faceage_dist.faces.regions import ramp
from faceage_dist.faces.tone import apply_tone, blur, log_colour

_OWN_RELIEF_SIGMA = 2.0


def paint_skin(
    pixels: np.ndarray,
    face: Face,
    tone: np.ndarray,
    drift: np.ndarray | None,
    wrinkles: Wrinkles,
    skin: Skin,
    strength: float,
) -> np.ndarray:
    place = placement(face, JAW + FOREHEAD, pixels.shape)
    window, scale = place.window, place.scale

    layers = cv2.resize(cv2.merge([tone, skin.bare]), SIZE, interpolation=cv2.INTER_CUBIC)
    # On a photo finer than the donors', creases are drawn more crisply, or they would look out of focus.
    crisp = (wrinkles.relief - blur(wrinkles.relief, 1.2)) * np.float32(ramp(scale, ZOOM, 2 * ZOOM))
    layers[..., 0] += wrinkles.relief + crisp
    layers = place.laid(layers)

    change = np.ascontiguousarray(layers[..., :3])
    if wrinkles.own_gain:
        brightness = np.ascontiguousarray(log_colour(pixels[window])[..., 0])
        own = brightness - blur(brightness, _OWN_RELIEF_SIGMA * scale)
        # Only faint relief is skin: strong edges, such as frames and moles, stay as they are.
        change[..., 0] += wrinkles.own_gain * layers[..., 3] * own / (1 + (own / 0.2) ** 4)
    painted = pixels.copy()
    painted[window] = _short_of_white(pixels[window], apply_tone(pixels[window], change * np.float32(strength)))
    if drift is not None:
        moves = cv2.resize(cv2.transform(drift, face.to_photo[:, :2] * strength), SIZE)
        painted[window] = moved(painted[window], place.laid(moves, cv2.INTER_LINEAR), cv2.INTER_CUBIC)
    return painted


def _short_of_white(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Light skin nears white ever more slowly, as on film: cut off there, it would show flat patches."""
    lighter = cv2.subtract(after, before, dtype=cv2.CV_32F).clip(0)
    return after - (lighter * lighter / (4 * (np.float32(256) - before))).astype(np.uint8)
