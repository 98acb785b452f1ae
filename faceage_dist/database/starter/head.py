"""What the statistics lack, since most of their photos are cropped to the face: hair, ears, a neck and shoulders.

Places are in canvas pixels from between the pupils, as in the markup. Layers are float32 and cover the frame.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from faceage_dist.database.starter.statistics import ZOOM
from faceage_dist.faces.markup import BETWEEN_PUPILS, JAW, REFERENCE
from faceage_dist.faces.regions import ramp
from faceage_dist.faces.tone import blur

FRAME = (480, 384)
MARGIN = np.array([32, 24])
"""Where the canvas starts in the frame."""
_ORIGIN = (BETWEEN_PUPILS + 0.5) * ZOOM - 0.5 + MARGIN
_X, _Y = ((np.indices(FRAME)[::-1] - _ORIGIN[:, None, None]) / ZOOM).astype(np.float32)
_SIDE = np.abs(_X)


@dataclass(frozen=True)
class Cut:
    """Strands run from the parting between the hairline and the outline, which are given for one side."""

    hairline: tuple[tuple[int, int], ...]
    outline: tuple[tuple[int, int], ...]
    parting: int
    strand: float
    """The share of the way from the parting to the ends that one strand covers."""
    curl: float
    strands: int


# Hairlines keep clear of the face mask, or their greying would be painted on the foreheads of real people.
_BROW = ((0, -57), (20, -57), (42, -50), (51, -30), (54, -12), (54, 4))
_CROWN = ((0, -88), (26, -87), (51, -72), (63, -44), (63, -18), (57, 0))
_CURTAIN = ((0, -61), (25, -56), (49, -33), (53, 0), (53, 32), (46, 66), (45, 98))
_FALL = ((0, -89), (33, -87), (61, -59), (70, -15), (74, 28), (77, 66), (68, 102))
SHORT = Cut(_BROW, _CROWN, -20, 0.25, 2.2, 4000)
COILED = Cut(_BROW, _CROWN, 0, 0.04, 2.0, 8000)
LONG = Cut(_CURTAIN, _FALL, -9, 0.5, 1.6, 4000)


def in_frame(places: np.ndarray) -> np.ndarray:
    return places * ZOOM + _ORIGIN


def _smooth(corners: np.ndarray) -> np.ndarray:
    """Chaikin's corner cutting along the first axis, keeping both ends."""
    for _ in range(3):
        cuts = np.stack([0.75 * corners[:-1] + 0.25 * corners[1:], 0.25 * corners[:-1] + 0.75 * corners[1:]], axis=1)
        corners = np.concatenate([corners[:1], cuts.reshape(-1, *corners.shape[1:])[1:-1], corners[-1:]])
    return corners


def _fixed_point(places: np.ndarray) -> np.ndarray:
    return np.rint(in_frame(places) * 16).astype(np.int32)


def _filled(corners: np.ndarray, softness: float) -> np.ndarray:
    mask = cv2.fillPoly(np.zeros(FRAME, np.float32), [_fixed_point(_smooth(corners))], 1, shift=4)
    return blur(mask, softness * ZOOM)


@cache
def face_cover() -> np.ndarray:
    brow = np.array([[53, -20], [53, -50], [30, -70], [-30, -70], [-53, -50], [-53, -20]])
    return _filled(np.concatenate([(REFERENCE[JAW] - BETWEEN_PUPILS) * [0.985, 1], brow, [[-52.4, 3]]]), 0.7)


def brow_and_temples() -> np.ndarray:
    """Where crops and hair hid the skin of most real faces, so that their average holds no detail."""
    return np.maximum(ramp(_Y, -30, -46), ramp(_SIDE, 41, 49) * ramp(_Y, 0, -5))


@cache
def ears_and_neck(with_ears: bool) -> tuple[np.ndarray, np.ndarray]:
    """Their cover, and their brightness against the cheeks."""
    across, down = (_SIDE - 55 + 0.2 * (_Y - 12)) / 7.5, (_Y - 12) / 18
    radius = np.hypot(across, down)
    ears = ramp(radius, 1.06, 0.94) * with_ears
    groove = np.exp(-(((radius - 0.66) / 0.12) ** 2)) * ramp(down, 0.6, 0.1)
    hollow = np.exp(-(((across + 0.25) / 0.4) ** 2) - ((down - 0.1) / 0.3) ** 2)
    width = 35 + 2.5 * np.exp(np.minimum(_Y - 92, 30) / 8)
    neck = ramp(_SIDE - width, 0.7, -0.7) * (_Y > 40)
    under_jaw = np.roll(blur(face_cover(), 6 * ZOOM), 7 * ZOOM, axis=0)
    on_neck = 0.88 * (1 - 0.42 * under_jaw) * (1 - 0.3 * np.minimum(_SIDE / width, 1) ** 3)
    return np.maximum(ears, neck), np.where(_Y > 40, on_neck, 0.78 - 0.24 * groove - 0.36 * hollow)


@cache
def shirt() -> tuple[np.ndarray, np.ndarray]:
    """Its cover and its brightness."""
    below_collar = (np.hypot(_X / 40, (_Y - 86) / 30) - 1) * 35
    below_shoulder = _Y - (90 + 26 * np.tanh((_SIDE - 40) / 55))
    cover = ramp(below_collar, -0.6, 0.6) * ramp(below_shoulder, -0.8, 0.8) * (_Y > 84)
    seam = np.exp(-(((below_collar - 5) / 0.8) ** 2))
    return cover, (0.8 + 0.3 * np.exp(-np.abs(below_shoulder) / 14)) * (1 - 0.2 * seam)


@cache
def backdrop() -> np.ndarray:
    return 1 - 0.1 * (_X**2 + _Y**2) / 130**2


@cache
def hair(cut: Cut) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Its cover, its brightness times that cover, and the cover of what hangs behind the neck."""
    random = np.random.default_rng(0)
    # Strands are drawn at twice the size, and so come out finer than a pixel.
    drawn = np.zeros((2 * FRAME[0], 2 * FRAME[1], 3), np.uint8)
    for side in (-1, 1):
        guides = np.array([cut.hairline, cut.outline], float).swapaxes(0, 1) * [side, 1]
        guides[:2, :, 0] += np.array([[1, 0.7], [0.5, 0.3]]) * cut.parting
        guides = _smooth(guides)
        solid = np.concatenate(
            [guides[:-3].swapaxes(1, 2) @ [0.88, 0.12], guides[-4::-1].swapaxes(1, 2) @ [0.12, 0.88]]
        )
        cv2.fillPoly(drawn, [_fixed_point(solid)], (70, 255, 0), cv2.LINE_8, 3)
        count, steps = cut.strands // 2, np.linspace(0, 1, 10)
        depth = random.uniform(0, 1, (count, 1))
        start = random.uniform(-cut.strand / 2, 1 - cut.strand * 0.7, (count, 1))
        along = np.clip(start + cut.strand * steps, 0, 1) * (len(guides) - 1)
        inner, outer = (np.interp(along, np.arange(len(guides)), guides[:, edge] @ [1, 1j]) for edge in (0, 1))
        stray = (random.standard_normal((count, 2, 2)) @ [1, 1j]) @ [steps**2, np.sin(np.pi * steps) / 2]
        paths = inner + (outer - inner) * depth + cut.curl * stray
        locks = np.interp(depth[:, 0] + 0.1 * start[:, 0], np.linspace(0, 1, 24), random.standard_normal(24))
        shades = np.clip(110 * np.exp(0.2 * locks + 0.38 * random.standard_normal(count)), 0, 255)
        for path, shade in zip(_fixed_point(np.dstack([paths.real, paths.imag])), shades.tolist(), strict=True):
            cv2.polylines(drawn, [path], False, (shade, 255, 0), 1, cv2.LINE_8, 3)
    shade, cover, _ = cv2.split(cv2.resize(drawn, FRAME[::-1], interpolation=cv2.INTER_AREA).astype(np.float32))
    # Hair thins out toward its edges.
    thinning = ramp(blur(cover, 2 * ZOOM), -60, 200)
    shade, cover = shade * thinning, cover * thinning / 255
    sheen = np.exp(-(((_Y + 52 - 0.004 * _X**2 + 14 * ramp(_SIDE, 45, 10)) / 13) ** 2))
    parting = np.exp(-np.abs(_X - cut.parting * (1 + 0.3 * (_Y + 52) / 33)) / 4) * (cut.parting != 0)
    beside_face = blur(face_cover(), 7 * ZOOM) * ramp(_Y, -50, -10)
    lit = (0.85 + 0.4 * sheen) * (1 - 0.5 * parting) * (1 - 0.9 * beside_face) * (0.6 + 0.4 * blur(cover, 4 * ZOOM))
    behind = ramp(_SIDE, 56, 52) * ramp(_Y, 0, 5) * ramp(_Y, cut.hairline[-1][1], cut.hairline[-1][1] - 6)
    return cover, shade / 110 * lit, behind
