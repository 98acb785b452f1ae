"""Fine relief, which averages lose: taken from sharp photos of the target age, or smoothed away."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from faceage_dist.aging.donors import ZONES, find_donors
from faceage_dist.aging.likeness import in_own_focus
from faceage_dist.aging.method import Task
from faceage_dist.aging.placement import SIZE, ZOOM
from faceage_dist.aging.skin import Skin
from faceage_dist.aging.softening import rejuvenation
from faceage_dist.database.store import Database
from faceage_dist.faces.face import sample_texture
from faceage_dist.faces.hair import on_canvas
from faceage_dist.faces.markup import with_head
from faceage_dist.faces.quality import line_field
from faceage_dist.faces.regions import DOWN, EYE_OPENINGS, SKIN, ellipses, grown, ramp, soft
from faceage_dist.faces.tone import blur, blur_within, fringe, log_colour, tone_of

# The shadows beside a nose belong to its shape and its light, not to its age.
_SKIN = cv2.resize((SKIN & ~grown(EYE_OPENINGS, 2) & ~ellipses(8, 22, 6, 13)).astype(np.float32), SIZE)
_LINED = _SKIN * cv2.resize(ramp(DOWN, -42, -36), SIZE)
_ZONES = np.array([cv2.resize(zone, SIZE).clip(0) for zone in ZONES])
_ZONE_DEPTHS = np.array([[1.2, 0.8, 0.6], [0.8, 0.95, 1.1]])
"""At 45 and at 65. The forehead is lined first, and its lines say least about who someone is."""
_SHARES = (0.7, 0.6, 0.5)
"""Of a zone's donors. The creases of more would cancel to mottle."""
_AGES, _DEPTHS = (12, 25, 45, 70, 90), (0, 0.007, 0.04, 0.058, 0.07)
"""The root mean square of the relief, in log brightness."""
_MOST_DEEPENED = 3.5
_MOST_ON_DARK_SKIN = 2.2


@dataclass(frozen=True)
class Wrinkles:
    relief: np.ndarray
    """Log brightness to add, on a canvas ZOOM times the usual size."""
    everywhere: np.ndarray
    """The same, also where the subject's skin is hidden."""
    own_gain: float
    """The share by which the photo's own fine relief grows; negative smooths it."""
    donors: tuple[str, ...] = ()


def wrinkles_for(task: Task, skin: Skin, geometry: np.ndarray, variant: int = 0) -> Wrinkles:
    source, target, strength = task.subject.age, task.target_age, task.settings.finish.detail
    weathering = strength * float(ramp(target, 20, 80) - ramp(source, 20, 80))
    depth = strength * np.interp(target, _AGES, _DEPTHS) * min(task.span / 0.5, 1)
    relief = np.zeros(SIZE[::-1], np.float32)
    if depth <= 0 or not (donors := find_donors(task, geometry)):
        return Wrinkles(relief, relief, -0.5 * rejuvenation(task))
    chosen = [np.roll(rows, -variant * len(_SHARES))[: len(_SHARES)].tolist() for rows in donors.ranked]
    for zone, rows in zip(_ZONES, chosen, strict=True):
        for share, row in zip(_SHARES, rows, strict=False):
            relief += share * np.sqrt(zone) * _relief(task.database, row)
    relief = _along(relief, cv2.resize(donors.grain, SIZE))

    # On dark skin the same ratio is a far smaller step of brightness, and would hardly show.
    depth *= min(np.exp(skin.depth), _MOST_ON_DARK_SKIN)
    # Lines are as deep as the age asks, however hard or soft the donors' light was.
    found = np.sqrt([np.average(relief**2, weights=zone * _LINED) for zone in _ZONES])
    depths = depth * (_ZONE_DEPTHS[0] + (_ZONE_DEPTHS[1] - _ZONE_DEPTHS[0]) * ramp(target, 45, 65))
    gains = np.minimum(depths / (found + 1e-6), _MOST_DEEPENED).astype(np.float32)
    people = sorted({str(task.database.catalog.person[row]) for rows in chosen for row in rows})
    relief *= np.tensordot(gains, _ZONES, 1)
    relief = _limited(relief, 0.4, 0.3)  # any deeper, a crease looks like a scar
    relief = in_own_focus(task, relief, ZOOM)
    # A fair fringe is too like skin for the canvas to tell, but not for the whole head's colours.
    bare = skin.bare * (1 - on_canvas(task.subject.hair.scalp, task.subject.face))
    return Wrinkles(relief * cv2.resize(bare, SIZE), relief, 0.6 * weathering, tuple(people))


def _along(relief: np.ndarray, grain: np.ndarray) -> np.ndarray:
    """`relief` less its clear lines that cross the usual way of wrinkles."""
    lines = cv2.GaussianBlur(line_field(cv2.GaussianBlur(relief, (0, 0), 0.8)), (0, 0), 1.5 * ZOOM)
    agreement = (lines[..., 0] * grain[..., 0] + lines[..., 1] * grain[..., 1]) / (
        np.hypot(lines[..., 0], lines[..., 1]) + 0.004
    )
    return relief * (0.15 + 0.85 * ramp(agreement, -0.4, 0.35))


@lru_cache(maxsize=32)
def _relief(database: Database, row: int) -> np.ndarray:
    texture, covered = sample_texture(database.photo(row).pixels, with_head(database.face_points(row)), ZOOM)
    brightness = np.ascontiguousarray(log_colour(texture)[..., 0])
    skin = _SKIN * covered * cv2.resize(1 - fringe(tone_of(texture[::ZOOM, ::ZOOM])), SIZE)
    # Hair, frames and glints stand much further from the skin around them than a crease does.
    skin *= ramp(np.abs(blur(brightness, ZOOM) - blur_within(brightness, skin, 12 * ZOOM)), 0.6, 0.35)
    relief = (brightness - blur_within(brightness, skin, 3 * ZOOM)) * skin * ramp(soft(skin, ZOOM), 0.5, 0.95)
    # Ridges are held back more than creases: their shine is the donor's light.
    return _limited(relief, 0.12, 0.3)


def _limited(relief: np.ndarray, highest: float, deepest: float) -> np.ndarray:
    limit = np.where(relief > 0, np.float32(highest), np.float32(deepest))
    return np.tanh(relief / limit) * limit
