"""Find the hair in a photo, by a graph cut between the colours of the crown and those of skin and surroundings."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceage_dist.faces.face import Face
from faceage_dist.faces.markup import BETWEEN_PUPILS, FOREHEAD, JAW, SKULL
from faceage_dist.faces.regions import grown, ramp

_CORNER = BETWEEN_PUPILS - np.array([130, 140])
_SCALE = 0.5
_SIZE = (130, 170)
_ACROSS, _DOWN = (np.indices(_SIZE[::-1])[::-1] / _SCALE + (_CORNER - BETWEEN_PUPILS)[:, None, None]).astype(np.float32)


@dataclass(frozen=True)
class Hair:
    matte: np.ndarray
    """From 0 to 1, on a coarse grid around the head."""
    to_photo: np.ndarray
    """(2, 3): from that grid to the photo."""


def find_hair(pixels: np.ndarray, face: Face) -> Hair:
    to_photo = face.to_photo @ np.array([[1 / _SCALE, 0, _CORNER[0]], [0, 1 / _SCALE, _CORNER[1]], [0, 0, 1]])
    small = _sampled(pixels, to_photo)
    colours = cv2.cvtColor(small, cv2.COLOR_RGB2LAB).astype(np.float32)
    points = (face.geometry - _CORNER) * _SCALE

    def inside(indices: list[int]) -> np.ndarray:
        return cv2.fillConvexPoly(np.zeros(_SIZE[::-1], np.uint8), cv2.convexHull(points[indices].astype(np.int32)), 1) > 0

    def distance(to: np.ndarray) -> np.ndarray:
        return np.linalg.norm((colours - np.median(colours[to], axis=0)) * [0.6, 2, 2], axis=2)

    features = grown(inside([*range(15, 27), 3, 5, 7, 9, 11]), 1)
    crown = inside(SKULL) & ~inside(JAW + FOREHEAD) & (_DOWN < -30)
    centre = face.geometry[SKULL, 0].mean() - BETWEEN_PUPILS[0]
    radius = np.hypot((_ACROSS - centre) / 70, (_DOWN + 15) / 82)
    surroundings = (radius > 1.55) & (_DOWN < 0)
    from_skin, from_surroundings = distance(grown(features, -4)), distance(surroundings)
    seeds = crown & (from_skin > 22)
    if seeds.sum() < 0.15 * crown.sum():
        return Hair(np.zeros(_SIZE[::-1], np.float32), to_photo)
    if (apart := seeds & (from_surroundings > 15)).sum() > 0.3 * seeds.sum():
        seeds = apart
    from_hair = distance(seeds)

    labels = np.full(_SIZE[::-1], cv2.GC_PR_BGD, np.uint8)
    labels[seeds | (radius < 1.3) & (_DOWN < 30) & (from_hair < np.minimum(from_skin, from_surroundings) - 3)] = cv2.GC_PR_FGD
    labels[grown(seeds & (from_hair < 15), -2)] = cv2.GC_FGD
    chest = (_DOWN > 75) & (np.abs(_ACROSS - centre) < 25) | (_DOWN > 175) | (_DOWN > 90) & (np.abs(_ACROSS - centre) > 105)
    labels[features | surroundings | chest | inside(JAW) & (from_skin < from_hair)] = cv2.GC_BGD
    cv2.setRNGSeed(0)
    cv2.grabCut(small, labels, (0, 0, 1, 1), np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_MASK)
    _, parts = cv2.connectedComponents(labels & 1)
    hair = np.isin(parts, parts[seeds & (parts > 0)])

    # Against a background of its own colour hair has no outline, so only the skull is sure to be hair.
    blends = ramp(np.median(from_surroundings[seeds]), 22, 8)
    sure = 1 - blends * ramp(radius, 0.85, 1.15)
    return Hair((hair * sure).astype(np.float32), to_photo)


def _sampled(pixels: np.ndarray, to_photo: np.ndarray) -> np.ndarray:
    # Sampled three times as finely and then averaged, or a large photo would alias.
    fine = to_photo @ np.array([[1 / 3, 0, -1 / 3], [0, 1 / 3, -1 / 3], [0, 0, 1]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    large = cv2.warpAffine(pixels, fine, (3 * _SIZE[0], 3 * _SIZE[1]), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(large, _SIZE, interpolation=cv2.INTER_AREA)
