"""A plain head whose hair is known pixel for pixel."""

from types import SimpleNamespace

import cv2
import numpy as np

from faceage_dist.faces.face import decompose
from faceage_dist.faces.markup import BETWEEN_PUPILS, FACE_POINTS, REFERENCE
from faceage_dist.faces.photo import Photo

BACKGROUND, SKIN = (150, 170, 190), (215, 165, 140)
STYLES = {"short": (62, 76, -20), "full": (78, 96, 0), "long": (74, 88, 70)}
"""Half width, height above the temples, and how far below the eyes the hair ends."""


def portrait(hair=(60, 42, 30), background=BACKGROUND, style="full", beard=False, grey=False, zoom=1.5, skin=SKIN):
    centre = np.array([130, 150])
    x, y = np.indices((int(300 * zoom), int(260 * zoom)))[::-1] / zoom - centre[:, None, None]
    width, height, end = STYLES[style]
    head = (np.hypot(x / 54, (y - 14) / 68) < 1) | (np.abs(x) < 32) & (y > 0)
    scalp = (np.hypot(x / width, np.minimum(y + 8, 0) / height) < 1) & (y < end) & ~head
    whiskers = head & (y > 37) & (y < 82) & (np.hypot(x / 18, (y - 52) / 6) > 1) & beard
    pixels = np.select([(scalp | whiskers)[..., None], head[..., None]], [hair, skin], background).astype(np.uint8)
    pixels[np.hypot(x / 17, (y - 52) / 5) < 1] = np.multiply(skin, (0.9, 0.6, 0.7))
    if grey:
        pixels = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    photo, points = Photo(pixels, grey, "portrait"), (REFERENCE[:FACE_POINTS] - BETWEEN_PUPILS + centre) * zoom
    return SimpleNamespace(
        photo=photo, points=points, face=decompose(photo, points), head=head, hair=scalp, beard=whiskers
    )
