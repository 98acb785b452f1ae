"""Keep a change to where it belongs: on skin, and off eyes, teeth, fringes, glasses and the background."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceage_dist.aging.method import Task
from faceage_dist.faces.face import Face
from faceage_dist.faces.markup import EYES, PUPILS, REFERENCE, face_mask
from faceage_dist.faces.regions import (
    ACROSS,
    BARE_SKIN,
    BEARD,
    DOWN,
    EYE_OPENINGS,
    EYEBROWS,
    FEATURES,
    MOUTH,
    SKIN,
    TEETH,
    ellipses,
    grown,
    ramp,
    soft,
)
from faceage_dist.faces.tone import blur, blur_within, tone_of, without_lighting
from faceage_dist.models.morphable import Traits

_INSIDE = soft(grown(face_mask(), -4), 2.5)
_CORE = soft(grown(face_mask(), -9), 5) * ramp(DOWN, -34, -14)
_BELOW_FRINGES = ramp(DOWN, -34, -16)
_NOT_EYES_OR_TEETH = (1 - soft(EYE_OPENINGS, 1)) * (1 - soft(grown(TEETH, 1), 0.8))
_AROUND_EYES = soft(ellipses(24, 0, 16, 9), 2)
_NOT_MADE_UP = 1 - np.maximum(_AROUND_EYES, soft(grown(EYEBROWS, 3), 2))
_WHERE_HAIR_FALLS = np.maximum(ramp(DOWN, -12, -20), ramp(np.abs(ACROSS), 36, 46)) * (1 - soft(grown(EYEBROWS, 1), 1.5))
_HAIRY = soft(grown(EYEBROWS | EYE_OPENINGS, 6) | grown(BEARD, 2) & ~MOUTH, 1.5)
_STUBBLE = soft(grown(BEARD, 1) & ~MOUTH, 1.5)
_FAIR_SKIN = 160
_COLOUR = 0.6
"""Ages are photographed on different film and in different light, so only part of a change of colour is age."""
_FEATURELESS = 1 - soft(FEATURES, 1.2)


@dataclass(frozen=True)
class Skin:
    """Weights on the canvas, from 0 to 1."""

    face: np.ndarray
    """Where tone may change."""
    movable: np.ndarray
    """Where features may drift: there and in the eyes."""
    bare: np.ndarray
    """Where wrinkles may come or go."""
    headroom: np.ndarray
    """How much each pixel may lighten, in log brightness."""
    eye_opening: np.ndarray
    """How open each eye is, against the reference."""
    depth: float
    """How much darker than fair skin it is in the photo, in log brightness."""


def find_skin(face: Face) -> Skin:
    tone = cv2.GaussianBlur(tone_of(face.texture), (0, 0), 1)
    brightness, lit = tone[..., 0], without_lighting(tone)[..., 0]
    hair = np.maximum(
        ramp(np.maximum(brightness, lit), -0.25, -0.6), ramp(np.hypot(tone[..., 1], tone[..., 2]), 0.2, 0.4)
    )
    visible = 1 - _WHERE_HAIR_FALLS * cv2.GaussianBlur(cv2.dilate(hair, np.ones((3, 3))), (0, 0), 1.5)

    opening = np.array([np.linalg.norm(face.geometry[eye[3]] - face.geometry[eye[1]]) for eye in EYES])
    opening /= REFERENCE[EYES[0][3], 1] - REFERENCE[EYES[0][1], 1]
    # A squinting eye or the far cheek of a turned head is stretched on the canvas, where the average eye and cheek
    # would be painted beside it.
    widths = np.abs(face.geometry[[2, 12], 0] - face.geometry[[39, 43], 0]) / (REFERENCE[39, 0] - REFERENCE[2, 0])
    right = ramp(ACROSS, -10, 10)
    squint, turn = ramp(opening, 0.75, 0.35), ramp(widths, 0.55, 0.15)
    trusted = 1 - _AROUND_EYES * ((1 - right) * squint[0] + right * squint[1])
    trusted *= 1 - ramp(np.abs(ACROSS), 15, 40) * ((1 - right) * turn[0] + right * turn[1])

    movable = (_INSIDE * visible * trusted).astype(np.float32)
    weights = movable * _NOT_EYES_OR_TEETH
    # Brows, lashes and stubble can fade to the skin around them. Where the subject has none, that would leave a halo.
    darkness = np.maximum(blur_within(brightness, SKIN, 6) - brightness, 0)
    depth = max(float(np.log(_FAIR_SKIN / (face.texture[BARE_SKIN].mean() + 1))), 0)
    headroom = 0.04 + 0.7 * darkness + 0.5 * (1 - _HAIRY)
    return Skin(weights, movable, weights * _FEATURELESS * ramp(lit, -0.9, -0.4), headroom, opening, depth)


def confined(change: Traits, skin: Skin, task: Task, form: float) -> Traits:
    """`form` is the share of the broad shading that stays."""
    subject = task.subject
    # Broad differences between averages are those of their light and film, and near the outline of their haircuts.
    tone = without_lighting(change.tone)
    tone -= blur(tone, 5) * (1 - _CORE[..., None])
    tone[..., 0] += form * _BELOW_FRINGES * (change.tone[..., 0] - tone[..., 0])
    # White hair is a little lighter than fair skin, and far lighter than dark skin.
    whitening = float(ramp(task.target_age, 18, 40)) * (0.17 + 0.8 * skin.depth) * (task.span > 0)
    tone[..., 0] = np.minimum(tone[..., 0], skin.headroom + whitening)
    if not subject.gender:  # half of an average of everyone is a man, and would give a girl his stubble
        tone[..., 0] -= _STUBBLE * np.minimum(blur(np.ascontiguousarray(tone[..., 0]), 1.5), 0)
    # What averages say of the colour around the eyes is make-up, and it would turn greyed brows blue.
    tone[..., 1:] *= 0 if subject.face.grey else _COLOUR * _NOT_MADE_UP[..., None]
    tone *= skin.face[..., None]
    geometry = change.geometry.copy()
    for eye, pupil, opening in zip(EYES, PUPILS, skin.eye_opening, strict=True):
        # A wide eye has most to lose, and the lids of a narrow one would cross.
        lids, centre = [eye[1], eye[3]], geometry[[eye[1], eye[3]]].mean(axis=0)
        share = min(opening, 1.4) ** 2 if task.span > 0 else min(opening, 1.2)
        geometry[lids] = centre + (geometry[lids] - centre) * share
        geometry[pupil] = centre
    return Traits(geometry, tone)
