"""Carry a change of tone from the canvas onto the photo, at the photo's own size."""

import cv2
import numpy as np

from faceage_dist.aging.skin import Skin
from faceage_dist.aging.wrinkles import SIZE, ZOOM, Wrinkles
from faceage_dist.faces.face import Face
from faceage_dist.faces.flow import moved
from faceage_dist.faces.markup import FOREHEAD, JAW, REFERENCE, TRIANGLES, mesh, transform
from faceage_dist.faces.regions import ramp
from faceage_dist.faces.tone import apply_tone, blur, log_colour
from faceage_dist.warp.piecewise import piecewise_map

_OWN_RELIEF_SIGMA = 2.0
_FAR_AWAY = 10_000
_ZOOMED_MESH = (mesh(REFERENCE) + 0.5) * ZOOM - 0.5


def paint_skin(
    pixels: np.ndarray,
    face: Face,
    tone: np.ndarray,
    drift: np.ndarray | None,
    wrinkles: Wrinkles,
    skin: Skin,
    strength: float,
) -> np.ndarray:
    landmarks = transform(face.to_photo, mesh(face.geometry))
    outline, scale = landmarks[JAW + FOREHEAD], float(np.hypot(*face.to_photo[0, :2]))
    low = np.clip(outline.min(axis=0) - 6 * scale, 0, pixels.shape[1::-1]).astype(int)
    high = np.clip(outline.max(axis=0) + 6 * scale, 0, pixels.shape[1::-1]).astype(int)
    window, size = np.s_[low[1] : high[1], low[0] : high[0]], high - low

    layers = cv2.resize(cv2.merge([tone, skin.bare]), SIZE, interpolation=cv2.INTER_CUBIC)
    # On a photo finer than the donors', creases are drawn more crisply, or they would look out of focus.
    crisp = (wrinkles.relief - blur(wrinkles.relief, 1.2)) * np.float32(ramp(scale, ZOOM, 2 * ZOOM))
    layers[..., 0] += wrinkles.relief + crisp
    # The layers are laid out at about their own resolution, and only then resized to the photo's.
    working = np.maximum(np.rint(size * np.clip(scale, ZOOM, 2 * ZOOM) / scale), 1).astype(int)
    placed = (landmarks - low + 0.5) * working / size - 0.5
    # The map is the identity outside the mesh, which the shift turns into places off the canvas.
    where = piecewise_map(_ZOOMED_MESH + _FAR_AWAY, placed, TRIANGLES, (working[1], working[0])) - _FAR_AWAY
    layers = cv2.remap(layers, where, None, cv2.INTER_CUBIC)
    layers = cv2.resize(layers, size.tolist(), interpolation=cv2.INTER_AREA if scale < ZOOM else cv2.INTER_LINEAR)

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
        moves = cv2.resize(cv2.remap(moves, where, None, cv2.INTER_LINEAR), size.tolist())
        painted[window] = moved(painted[window], moves, cv2.INTER_CUBIC)
    return painted


def _short_of_white(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Light skin nears white ever more slowly, as on film: cut off there, it would show flat patches."""
    lighter = cv2.subtract(after, before, dtype=cv2.CV_32F).clip(0)
    return after - (lighter * lighter / (4 * (np.float32(256) - before))).astype(np.uint8)
