"""A child has no beard. The skin under one is unknown, so it is the average's, in the subject's colour and light."""

from dataclasses import replace

import cv2
import numpy as np

from faceage_dist.aging.method import Task
from faceage_dist.aging.placement import SIZE, placement
from faceage_dist.database.averages import averages
from faceage_dist.faces.hair import on_canvas
from faceage_dist.faces.markup import JAW, NECK, face_mask
from faceage_dist.faces.regions import ACROSS, BARE_SKIN, DOWN, MOUTH, NOSTRILS, TEETH, ellipses, grown, ramp, soft
from faceage_dist.faces.tone import BLACK, apply_tone, blur, blur_within, log_colour

_BEARDED, _BEARDLESS = 18, 14
_LOWER_FACE = ramp(DOWN - np.interp(np.abs(ACROSS), [20, 34, 48], [35, 26, 14]), -3, 3) * (
    1 - soft(MOUTH | NOSTRILS, 0.6)
)
_FACE, _WELL_INSIDE = soft(face_mask(), 1.5), soft(grown(face_mask(), -4), 1.5)
_UNDER_JAW = soft(grown(face_mask(), 17), 2) * ramp(np.abs(ACROSS), 44, 34) * ramp(DOWN, 50, 60)
_NEVER_BEARDED = grown(face_mask(), -5) & (_LOWER_FACE < 0.01) & (DOWN > 8) & (DOWN < 36) & ~grown(NOSTRILS, 2)
_MOUSTACHE, _UPPER_LIP = ellipses(9, 41.5, 9, 3), soft(MOUTH & ~TEETH & (DOWN < 49), 0.6)
_NO_EDGES = grown(face_mask(), -4) & ~grown(MOUTH | NOSTRILS, 3)
_JAW_SHADOW = np.array([-0.35, 0.03, 0], np.float32)
_WITHOUT_MAKE_UP = np.array([1, 0.3, 0.3], np.float32)
_MOST_GRAIN = 0.03


def shaved(task: Task) -> Task:
    """The task for the subject's photo without whatever beard is too early at the target age."""
    subject, face, pixels = task.subject, task.subject.face, task.subject.photo.pixels
    share = float(ramp(task.target_age, _BEARDED, _BEARDLESS) - ramp(subject.age, _BEARDED, _BEARDLESS))
    if share <= 0 or subject.gender == "female":
        return task
    clean = _clean_skin(task)
    weights = _beard(task, clean) * min(share * task.settings.texture_strength, 1)
    place = placement(face, JAW + NECK, pixels.shape)
    layers, inside, cheeks = (
        place.laid(cv2.resize(each, SIZE, interpolation=cv2.INTER_CUBIC))
        for each in (cv2.merge([clean, weights]), _WELL_INSIDE, soft(BARE_SKIN, 1))
    )
    picture, tone = pixels[place.window], layers[..., :3].copy()
    brightness = np.ascontiguousarray(log_colour(picture)[..., 0])
    tone[..., 0] += _grain(brightness, cheeks > 0.5, place.scale)
    colour = np.exp(np.log(face.texture[BARE_SKIN] + float(BLACK)).mean(axis=0)) - BLACK
    skin = apply_tone(np.tile(np.rint(colour).astype(np.uint8), (*brightness.shape, 1)), tone)
    # The landmarks miss the outline by a little, and what is lighter than skin there is background or collar.
    lighter = ramp(blur(brightness - log_colour(skin)[..., 0], 0.4 * place.scale), 0.1, 0.35)
    weights = (layers[..., 3] * (1 - lighter * (1 - inside))).clip(0, 1)
    result = pixels.copy()
    result[place.window] = cv2.blendLinear(skin, picture, weights, 1 - weights)
    return replace(task, subject=subject.retouched(subject.kept(result)))


def _clean_skin(task: Task) -> np.ndarray:
    """The tone of women of the subject's age, whose average has the folds of that age and no stubble."""
    usual = averages(task.population, replace(task.group, gender="female"), [task.subject.age])[0].traits.tone
    usual = _JAW_SHADOW + _FACE[..., None] * (usual * _WITHOUT_MAKE_UP - _JAW_SHADOW)
    usual[..., 1:] *= not task.subject.face.grey
    light = task.own_tone - usual
    # It is carried down from the cheeks, where the ends of a moustache don't count.
    lit = _NEVER_BEARDED * (0.02 + ramp(light[..., 0], -0.9, -0.3))
    return usual + blur_within(light, lit + 0.004 * blur(lit, 25), 12)


def _beard(task: Task, clean: np.ndarray) -> np.ndarray:
    """What is darker than clean skin, or rougher than the cheeks."""
    own = np.ascontiguousarray(task.own_tone[..., 0])
    dark = ramp(blur(clean[..., 0] - own, 0.8), 0.12, 0.35)
    roughness = cv2.medianBlur(np.abs(own - blur(own, 1)), 5)
    rough = ramp(roughness / (np.median(roughness[BARE_SKIN]) + 0.002), 1.3, 2.6)
    found = on_canvas(task.subject.hair.beard, task.subject.face)
    bearded = float(ramp(found.max(), 0.3, 0.8))
    rough *= np.maximum(_NO_EDGES, bearded * (1 - _FACE))
    hairy = np.maximum(dark, rough) * np.maximum(_FACE, bearded * _UNDER_JAW) * _LOWER_FACE
    # Creases, moles and the shadow under a lip are narrower than any moustache.
    hairy = cv2.dilate(cv2.erode(hairy, np.ones((3, 5))), np.ones((9, 11)))
    hairy = np.maximum(soft(hairy, 1.5), found * _FACE)
    overhung = _UPPER_LIP * dark * ramp(dark[_MOUSTACHE].mean(), 0.6, 0.9)
    # Without a gender, a shadow must not be taken for a beard.
    return (hairy * np.minimum(_LOWER_FACE + overhung, 1) * (1 if task.subject.gender else bearded)).astype(np.float32)


def _grain(brightness: np.ndarray, cheeks: np.ndarray, scale: float) -> np.ndarray:
    """Noise as strong as the cheeks' finest detail: without it the new skin would look like plastic."""
    sigma = max(0.15 * scale, 0.6)
    detail = np.abs(brightness - blur(brightness, 3 * sigma))[cheeks]
    noise = blur(np.random.default_rng(0).standard_normal(brightness.shape, np.float32), sigma)
    return noise * min(float(np.median(detail)) if detail.size else 0, _MOST_GRAIN) / (noise.std() + 1e-6)
