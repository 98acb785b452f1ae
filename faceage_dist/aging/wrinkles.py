"""Fine relief, which averages lose: taken from sharp photos of the target age, or smoothed away."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceage_dist.aging.method import Task
from faceage_dist.aging.skin import Skin
from faceage_dist.database.population import person_numbers
from faceage_dist.database.sums import band_summary, cells_of
from faceage_dist.faces.face import sample_texture
from faceage_dist.faces.markup import CANVAS, FACE_POINTS, REFERENCE, with_head
from faceage_dist.faces.quality import CLUTTER, GLASSES, ROUGHNESS, SHARPNESS
from faceage_dist.faces.regions import FEATURES, SKIN, grown, ramp, soft
from faceage_dist.faces.tone import blur_within, fringe, log_colour, tone_of
from faceage_dist.models.ages import growth
from faceage_dist import tune as T

ZOOM = 2
SIZE = (CANVAS[1] * ZOOM, CANVAS[0] * ZOOM)
_NEAR = 0.1
_SKIN = cv2.resize(SKIN.astype(np.float32), SIZE)


@dataclass(frozen=True)
class Wrinkles:
    relief: np.ndarray
    """Log brightness to add, on a canvas ZOOM times the usual size."""
    own_gain: float
    """The share by which the photo's own fine relief grows; negative smooths it."""
    donors: tuple[str, ...] = ()


NONE = Wrinkles(np.zeros(SIZE[::-1], np.float32), 0)


def wrinkles_for(task: Task, skin: Skin, geometry: np.ndarray, variant: int = 0) -> Wrinkles:
    source, target, strength = task.subject.age, task.target_age, task.settings.finish.detail
    weathering = float(ramp(target, 20, 80) - ramp(source, 20, 80))
    if target < source or not strength:
        return Wrinkles(NONE.relief, max(strength * weathering, -1) * 0.85)
    donors = _donors(task, geometry, variant)
    if not len(donors):
        return NONE
    relief = np.sum([_relief(task, row) for row in donors], axis=0) / len(donors) ** T.combine
    amount = strength * T.detail * min(float(growth(target) - growth(source)) / 0.5, 1)
    people = tuple(task.database.catalog.person[donors].tolist())
    return Wrinkles(relief * np.float32(amount) * cv2.resize(skin.bare, SIZE), strength * weathering * T.own, people)


def _donors(task: Task, geometry: np.ndarray, variant: int) -> np.ndarray:
    """Sharp, unobstructed photos of different people, near the target age, with the subject's pose and expression."""
    database, catalog = task.database, task.database.catalog
    misses = np.where(task.allowed, np.abs(growth(catalog.age) - growth(task.target_age)), np.inf)
    near = misses <= np.clip(np.sort(misses)[: 3 * T.donors][-1], _NEAR, 3 * _NEAR)
    summaries = [band_summary(database, band) for band in np.unique(cells_of(database).band[near])]
    if not summaries:
        return np.zeros(0, int)
    rows, quality = (np.concatenate([summary[key] for summary in summaries]) for key in ("rows", "quality"))
    rows, quality = rows[near[rows]], quality[near[rows]]
    quality = np.clip((quality - np.median(quality, axis=0)) / (quality.std(axis=0) + 1e-6), -2, 2)
    # Without a gender, stubble must not be taken.
    affinity = type(task.group)(task.subject.gender or "female", task.subject.ethnicity).affinity
    unlike = np.linalg.norm((database.geometry[rows] - geometry)[:, :FACE_POINTS], axis=2).mean(axis=1)
    cost = unlike * T.unlike + (misses[rows] / _NEAR) ** 2 - np.log(affinity(catalog.gender[rows], catalog.ethnicity[rows]))
    cost += T.clutter * quality[:, CLUTTER] + 2 * np.maximum(quality[:, GLASSES], 0) - T.sharp * quality[:, SHARPNESS]
    cost -= T.rough * ramp(task.target_age, 25, 60) * quality[:, ROUGHNESS]
    rows = rows[np.argsort(cost, kind="stable")]
    rows = rows[np.sort(np.unique(person_numbers(database)[rows], return_index=True)[1])]
    return np.roll(rows, -variant * T.donors)[: T.donors]


def _relief(task: Task, row: int) -> np.ndarray:
    landmarks = with_head(task.database.face_points(row))
    texture, covered = sample_texture(task.database.photo(row).pixels, landmarks, ZOOM)
    brightness = np.ascontiguousarray(log_colour(texture)[..., 0])
    shading = blur_within(brightness, _SKIN * covered, 12 * ZOOM)
    # Hair, frames and glints stand much further from the skin around them than a crease does.
    skin = _SKIN * covered * ramp(np.abs(cv2.GaussianBlur(brightness, (0, 0), ZOOM) - shading), 0.6, 0.35)
    hair = cv2.resize(fringe(tone_of(texture[::ZOOM, ::ZOOM])).view(np.uint8), SIZE)
    skin *= 1 - soft(grown(hair, 4), 3)
    relief = (brightness - blur_within(brightness, skin, T.band * ZOOM)) * skin
    return np.tanh(relief / 0.25) * 0.25
