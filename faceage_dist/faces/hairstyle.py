"""A hairstyle as the reach of forehead and hair along rays from between the eyes, and a warp that changes it."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceage_dist.faces.hair import ACROSS, DOWN, Hair
from faceage_dist.faces.matting import window_around
from faceage_dist.faces.regions import ramp, soft
from faceage_dist.faces.tone import log_colour

ANGLES = np.radians(np.arange(-110, 111, 10))
"""From straight up."""
_RADII = np.arange(150.0)
_RADIUS, _ANGLE = np.hypot(ACROSS, DOWN), np.arctan2(ACROSS, -DOWN)
_STILL = 24 + 32 * np.sin(ANGLES) ** 2
"""Eyes and brows lie within this radius."""
_SKULL = 80 - 20 * np.sin(ANGLES) ** 2
_FADES_OVER = 55


@dataclass(frozen=True)
class Hairstyle:
    reach: np.ndarray
    """(2, ANGLES): the hairline and the outline, in canvas pixels."""
    shown: np.ndarray
    """(ANGLES,) from 0 to 1: whether the photo reaches past the outline."""
    clear: float
    """From 0 to 1: how plainly the photo shows the style."""
    paleness: float
    beard: float


def hairstyle_of(hair: Hair) -> Hairstyle:
    places = np.stack(
        [np.outer(np.sin(ANGLES), _RADII) - ACROSS[0, 0], np.outer(-np.cos(ANGLES), _RADII) - DOWN[0, 0]], axis=2
    )
    places = (places / (DOWN[1, 0] - DOWN[0, 0])).astype(np.float32)
    scalp, head, seen = (
        cv2.remap(grid.astype(np.float32), places, None, cv2.INTER_LINEAR)
        for grid in (hair.scalp, soft(hair.scalp + hair.skin, 1.5), hair.seen)
    )
    head = np.minimum.accumulate(np.maximum(ramp(head, 0.2, 0.6), _STILL[:, None] > _RADII), axis=1)
    reach = _smoothed(np.array([np.sum(head * (1 - scalp), axis=1), head.sum(axis=1)]))
    shown = _smoothed(ramp(seen.sum(axis=1) - reach[0], 2, 12)[None])[0]
    tone = log_colour(hair.colours)
    lighter, redder, _ = np.average(tone, (0, 1), hair.scalp + 1e-6) - np.average(tone, (0, 1), hair.skin + 1e-6)
    # A ragged outline is that of a background taken for hair.
    ragged = np.abs(hair.scalp - soft(hair.scalp, 1)).sum() / max(np.ptp(ANGLES) * reach[1].mean(), 1)
    clear = hair.outlined * float(ramp(ragged, 1.1, 0.75) * shown.mean())
    return Hairstyle(reach, shown, clear, float(lighter - redder), float(soft(hair.beard, 4).max()))


def restyled(
    pixels: np.ndarray, hair: Hair, style: Hairstyle, moves: np.ndarray, keep: np.ndarray | None
) -> np.ndarray:
    """The photo with its own hairline and outline moved outward by `moves` (2, ANGLES), as far as they can stretch."""
    hairline, outline = style.reach
    forehead, thickness = np.maximum(hairline - _STILL, 0), outline - hairline
    sideways = np.degrees(np.abs(ANGLES))
    # Short hair can't be stretched into much more, and no hairline lies beyond the skull.
    most = np.minimum(thickness, min(0.7 * np.median(thickness), 14))
    outward = np.clip(moves[1], -np.minimum(0.5 * thickness, 14), most) * ramp(sideways, 110, 45)
    room = np.minimum(0.8 * thickness + outward, np.maximum(_SKULL - hairline, 0))
    receding = np.clip(moves[0], -0.3 * forehead, np.minimum(1.1 * forehead, room))
    shifts = _smoothed(np.array([receding * ramp(sideways, 80, 45), outward])) * style.shown * ramp(sideways, 110, 95)

    knots = np.array([_STILL, hairline, outline, outline + _FADES_OVER])
    shifts = np.pad(shifts, ((1, 1), (0, 0)))
    moved = np.maximum.accumulate(knots + shifts)
    rays = np.array([np.interp(_RADII, moved[:, ray], shifts[:, ray]) for ray in range(len(ANGLES))], np.float32)
    rays *= ramp(_RADII, _RADII[-1], _RADII[-1] - 25).astype(np.float32)
    ray_of = np.interp(_ANGLE, ANGLES, np.arange(len(ANGLES))).astype(np.float32)
    inward = soft(cv2.remap(rays, _RADIUS, ray_of, cv2.INTER_LINEAR), 1) / (DOWN[1, 0] - DOWN[0, 0])
    window = window_around(np.abs(inward) > 0.01, hair, pixels.shape)
    if window is None:
        return pixels

    offsets = -inward[..., None] * np.dstack([np.sin(_ANGLE), -np.cos(_ANGLE)]) @ hair.to_photo[:, :2].T
    part, result = pixels[window.place], pixels.copy()
    offsets = window.spread(offsets)
    if keep is not None:
        kept = cv2.distanceTransform((window.read(keep) <= 0).view(np.uint8), cv2.DIST_L2, 3)
        # The warp dies away toward what is kept, so that it neither moves nor is copied elsewhere.
        offsets *= np.minimum(
            0.5 * kept * part.shape[1] / window.size[0] / (np.linalg.norm(offsets, axis=2) + 1e-6), 1
        )[..., None]
    where = cv2.resize(offsets, part.shape[1::-1]) + cv2.merge(list(np.indices(part.shape[:2], np.float32)[::-1]))
    result[window.place] = cv2.remap(part, where, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return result


def _smoothed(rows: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(rows, (5, 1), 1, borderType=cv2.BORDER_REPLICATE)
