"""Find the hair in a photo: colours of hair, skin, background and clothes, learned from where each is likely."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceage_dist.faces.face import Face, sample_texture
from faceage_dist.faces.markup import BETWEEN_PUPILS, BROWS, EARS, JAW, LIPS, SKULL
from faceage_dist.faces.regions import grown, ramp, soft
from faceage_dist.faces.tone import blur_within, log_colour

_CORNER = BETWEEN_PUPILS - np.array([130, 150])
_STEP = 2
GRID = (180, 130)
ACROSS, DOWN = (np.indices(GRID)[::-1] * _STEP + (_CORNER - BETWEEN_PUPILS)[:, None, None]).astype(np.float32)
"""Each grid cell's place in the frame of a face's geometry, from between the pupils."""
FROM_GRID = np.array([[_STEP, 0, _CORNER[0]], [0, _STEP, _CORNER[1]], [0, 0, 1]])
_BINS = np.array([32, 24, 24])
_SPREAD = [np.exp(-0.5 * (np.arange(bins)[:, None] - np.arange(bins)) ** 2, dtype=np.float32) for bins in _BINS]


@dataclass(frozen=True)
class Hair:
    """Weights from 0 to 1 on a coarse grid around the head."""

    scalp: np.ndarray
    beard: np.ndarray
    brows: np.ndarray
    skin: np.ndarray
    outlined: float
    """From 0 to 1: how much of the hair's outline shows."""
    colours: np.ndarray
    """The photo on the grid."""
    seen: np.ndarray
    """Where the photo covers the grid."""
    to_photo: np.ndarray
    """(2, 3): from the grid to the photo."""


def find_hair(pixels: np.ndarray, face: Face) -> Hair:
    to_photo = face.to_photo @ FROM_GRID
    colours, seen = _sampled(pixels, to_photo)
    points = (face.geometry - _CORNER) / _STEP
    features = _inside(points[[*range(15, 27), *JAW]])
    cheeks = _inside(points[[2, 30, 35, 12, 44, 40]]) & grown(features, -3)
    tone = log_colour(colours)
    skin_colour = np.median(tone[cheeks], axis=0)
    tone -= skin_colour

    geometry = face.geometry - BETWEEN_PUPILS
    across = np.abs(ACROSS - float(geometry[SKULL, 0].mean()))
    radius = np.hypot(across / 66, np.minimum(DOWN + 12, 0) / 76)
    rough = ramp(soft(cv2.medianBlur(np.abs(tone[..., 0] - soft(tone[..., 0], 1)), 5), 1), 0.012, 0.035)
    priors = _priors(geometry, features, across, radius, rough * ramp(tone[..., 0], 0, -0.25))
    reach = seen & (radius < 1.6) & (DOWN < 190)
    rim = reach & ~grown(np.pad(reach, 2), -2)[2:-2, 2:-2]
    scalp, skin = _classify(colours, tone, rough, priors, seen, rim)[:2]
    whole = float(ramp(seen[priors[0] > 0.5].mean(), 0.5, 0.8))
    # In a tight crop, pure black is padding more often than it is hair.
    padding = (colours.max(axis=2) <= 2) & (whole < 0.5)
    scalp = ramp(scalp, 0.3, 0.8) * (grown(seen, 2) & ~grown(features, -1) & ~padding)
    nape = grown(features, 12) & (DOWN < 110) & grown(scalp > 0.6, -1) & (across > 40)
    scalp = np.maximum(_joined_to(scalp, priors[0] > 0.4), _joined_to(scalp, nape) - _joined_to(scalp, rim))
    # Hair that runs on to the end of its reach has no outline: it may be a background of its own colour.
    unbounded = np.maximum(ramp(blur_within(scalp, rim, 30), 0.3, 0.7), ramp(blur_within(scalp, rim, 10), 0.4, 0.9))
    outlined = whole * float(ramp(np.sum(scalp * unbounded) / (scalp.sum() + 1), 0.4, 0.1))
    scalp *= 1 - unbounded * ramp(radius + 0.4 * ramp(DOWN, -10, 70), 0.8, 1.3)
    if scalp.any() and _is_dyed_cloth(np.average(tone, (0, 1), scalp), skin_colour):
        scalp[:] = 0
    brows = soft(grown(_inside(points[BROWS[0]]) | _inside(points[BROWS[1]]), 1), 0.7) * (1 - scalp)
    return Hair(
        scalp, _beard(tone, points, skin_colour[0]) * (1 - scalp), brows, skin, outlined, colours, seen, to_photo
    )


def on_canvas(weights: np.ndarray, face: Face) -> np.ndarray:
    return sample_texture(weights.astype(np.float32), (face.geometry - _CORNER) / _STEP)[0].clip(0, 1)


def _sampled(pixels: np.ndarray, to_photo: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # Sampled three times as finely and then averaged, or a large photo would alias.
    fine = to_photo @ np.array([[1 / 3, 0, -1 / 3], [0, 1 / 3, -1 / 3], [0, 0, 1]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    large = cv2.warpAffine(pixels, fine, (3 * GRID[1], 3 * GRID[0]), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    x, y = np.tensordot(to_photo, [*np.indices(GRID)[::-1], np.ones(GRID)], 1)
    seen = (x >= 0) & (y >= 0) & (x < pixels.shape[1]) & (y < pixels.shape[0])
    return cv2.resize(large, GRID[::-1], interpolation=cv2.INTER_AREA), seen


def _inside(points: np.ndarray) -> np.ndarray:
    hull = cv2.convexHull(np.rint(points).astype(np.int32))
    return cv2.fillConvexPoly(np.zeros(GRID, np.uint8), hull, 1) > 0


def _priors(
    geometry: np.ndarray, features: np.ndarray, across: np.ndarray, radius: np.ndarray, fringe: np.ndarray
) -> np.ndarray:
    """How likely hair, skin, background and clothes are at each cell, whatever its colour."""
    chin = float(geometry[7, 1])
    forehead = ramp(np.hypot(across / 52, np.minimum(DOWN + 8, 0) / 50), 1.2, 0.6) * (DOWN < 10) * (1 - 0.93 * fringe)
    ears = sum(
        ramp(np.hypot((ACROSS - x * 0.93) / 11, (DOWN - y + 6) / 22), 1.4, 0.7) for x, y in geometry[EARS].tolist()
    )
    neck = ramp(across, 48, 30) * ramp(DOWN, 20, 40)
    chest = ramp(DOWN - 0.35 * across, chin - 35, chin + 5)
    face, below = soft(features, 1), ramp(DOWN, -10, 30)

    hair = ramp(radius, 1.4, 0.85) * (1 - 0.85 * below) + 0.12 * ramp(radius, 1.95, 1.4)
    hair *= (1 - face) * (1 - 0.9 * forehead) * (1 - neck) * (1 - 0.5 * chest) * ramp(DOWN, 208, 170)
    skin = 4 * face + forehead + ears + neck * (1 - 0.7 * chest) + 0.1 * ramp(radius, 1.1, 0.9) * (1 - below)
    background = ramp(radius + 0.4 * below, 0.75, 1.3) * (1 - 0.8 * chest) * (1 - face)
    priors = np.array([hair, skin, background, chest * (1 - face)], np.float32) + 1e-5
    return priors / priors.sum(axis=0)


def _classify(
    colours: np.ndarray, tone: np.ndarray, rough: np.ndarray, priors: np.ndarray, seen: np.ndarray, rim: np.ndarray
) -> np.ndarray:
    """Each class's share of each cell, by expectation maximisation with a colour histogram for each class."""
    lab = cv2.cvtColor(colours, cv2.COLOR_RGB2LAB).astype(np.float32)
    # Bins are finest among dark and dull colours, where hair has to be told from its surroundings.
    places = np.dstack([log_colour(colours)[..., 0] / 3.11 - 0.8, 0.5 + np.arcsinh((lab[..., 1:] - 128) / 10) / 5.5])
    bins = np.ravel_multi_index(tuple((places * _BINS).astype(int).transpose(2, 0, 1)), tuple(_BINS), mode="clip")

    def likelihood(weights: np.ndarray) -> np.ndarray:
        counts = np.bincount(bins.ravel(), (weights * seen).ravel(), _BINS.prod()).astype(np.float32)
        counts = (_SPREAD[0] @ counts.reshape(_BINS[0], -1)).reshape(_BINS) / (counts.sum() + 1)
        return (_SPREAD[1] @ counts @ _SPREAD[2]).ravel()[bins] + np.float32(1e-4)

    weights, trusted = priors**3, np.empty_like(priors)
    dark, other_hue = ramp(tone[..., 0], -0.4, -0.9), ramp(np.hypot(tone[..., 1], tone[..., 2]), 0.08, 0.22)
    not_skin = np.maximum(ramp(tone[..., 0], -0.15, -0.7), other_hue)
    far = likelihood((rim + weights[2] * (priors[0] < 0.05)) * (1 - 0.9 * dark) * (DOWN < 60))
    strewn = cv2.erode(rough, np.ones((5, 5), np.uint8))
    trusted[0] = (
        (0.02 + not_skin)
        * (0.2 + np.maximum(dark, strewn))
        * ramp(DOWN, 60, -20)
        / (1 + (1 - strewn) * (far / 0.02) ** 2)
    )
    trusted[1] = 1 - 0.97 * np.maximum(dark, not_skin * (DOWN < -10) * ramp(tone[..., 0], 0.1, -0.15))
    # Hair may reach far out, so near the head its colours are not learned as background or clothes.
    hairlike = np.maximum(dark, ramp(likelihood(weights[0] * trusted[0]) / far + 5 * strewn, 1, 6))
    trusted[2:] = 1 - hairlike * ramp(priors[0], 0.003, 0.04)
    for _ in range(4):
        shares = priors * np.array([likelihood(each) for each in weights * trusted])
        shares /= shares.sum(axis=0)
        shares *= np.array([soft(each, 1.5) for each in shares]) + 0.05
        shares /= shares.sum(axis=0)
        weights = shares * priors
    shares[0] *= 1 - (1 - np.maximum(dark, rough)) * ramp(far, 0.05, 0.2)
    return shares


def _joined_to(hair: np.ndarray, roots: np.ndarray) -> np.ndarray:
    _, parts = cv2.connectedComponents(grown(hair > 0.1, 1).view(np.uint8))
    return hair * np.isin(parts, parts[roots & (hair > 0.5)])


def _is_dyed_cloth(tone: np.ndarray, skin: np.ndarray) -> bool:
    """Whether the crown is greener, bluer or redder than hair gets, in the light that the skin shows."""
    _, red, blue = tone + skin
    return bool(red < min(skin[1] - 0.3, 0) - 0.25 or blue > max(skin[2] + 0.15, 0) + 0.35 or tone[1] > 0.6)


def _beard(tone: np.ndarray, points: np.ndarray, skin: float) -> np.ndarray:
    """The lower face, if both the chin and the upper lip are as dark and as dull as a beard makes them."""
    lips = grown(_inside(points[LIPS]), 1)
    moustache = _inside(np.r_[points[[48, 54, 50, 52]], points[[40, 41, 42]] + (0, 1.5)]) & ~_inside(points[LIPS])
    chin = _inside(points[[6, 7, 8, 56, 58]]) & ~lips
    evidence = [np.median(tone[part], axis=0) if part.any() else np.zeros(3) for part in (chin, moustache)]
    # Dark skin shines on the cheeks, which makes a bare chin look darker beside them.
    sheen = 0.22 * ramp(np.exp(skin), 170, 125)
    shadow = sum(-0.5 * part[0] - part[1] for part in evidence) - sheen
    bearded, jaw = float(ramp(shadow, 0.17, 0.4)), points[2:13] + np.array([0, 6 * ramp(shadow, 0.4, 0.6)])
    cheeks = _inside(np.r_[points[[1, 13, 40, 42]], points[[48, 54]] - (0, 4)])
    region = _inside(np.r_[jaw, points[[2, 12]]]) & ~cheeks & ~lips
    return soft(
        np.maximum(region * bearded, moustache * max(bearded, float(ramp(evidence[1][0] + sheen, -0.27, -0.42)))), 0.8
    )
