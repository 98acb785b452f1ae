"""The one way from a subject to a picture: a method's change, finished and rendered on the subject's own photo."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from faceage_dist.aging.drift import split_drift
from faceage_dist.aging.fading import faded_features
from faceage_dist.aging.greying import recolour_hair
from faceage_dist.aging.kin import toward_kin
from faceage_dist.aging.likeness import onto_own_features, restored_features
from faceage_dist.aging.local_warp import local_nurbf, reshaped
from faceage_dist.aging.method import Change, Task
from faceage_dist.aging.methods import method_named
from faceage_dist.aging.neck import aged_neck
from faceage_dist.aging.paint import paint_skin
from faceage_dist.aging.reach import gains_to_reach_age
from faceage_dist.aging.shaving import shaved
from faceage_dist.aging.skin import confined, find_skin
from faceage_dist.aging.skull import skull_growth
from faceage_dist.aging.softening import softened_skin
from faceage_dist.aging.subject import Subject
from faceage_dist.aging.wrinkles import wrinkles_for
from faceage_dist.database.store import Database
from faceage_dist.faces.face import sample_texture
from faceage_dist.faces.markup import FACE_POINTS, transform
from faceage_dist.models.morphable import Traits
from faceage_dist.runtime.executor import Executor, InProcess
from faceage_dist.settings import Settings
from faceage_dist.warp.nurbf import Nurbf


@dataclass(frozen=True)
class AgedFace:
    pixels: np.ndarray
    """The photo at its own size, aged."""
    geometry: np.ndarray
    """(P, 2), in the frame of the subject's geometry."""
    landmarks: np.ndarray
    """(68, 2), in the picture."""
    texture: np.ndarray
    target_age: float
    record: dict[str, Any] = field(default_factory=dict)
    nurbf: Nurbf | None = None
    earlier: dict[int, np.ndarray] = field(default_factory=dict)
    """The picture at earlier generations of its evolution, where asked for."""
    change: Change | None = None


def age_subject(
    subject: Subject,
    target_age: float,
    database: Database,
    settings: Settings,
    executor: Executor | None = None,
    with_earlier: bool = False,
) -> AgedFace:
    method, face = method_named(settings.method), subject.face
    if target_age == subject.age:
        record = {"basis": "unchanged"}
        return AgedFace(subject.photo.pixels, face.geometry, face.points, face.texture, target_age, record)
    task = Task(subject, target_age, database, settings, executor or InProcess())
    return render(task, method(task), with_earlier)


def render(
    task: Task, change: Change, with_earlier: bool = False, variant: int = 0, nurbf: Nurbf | None = None
) -> AgedFace:
    """The picture of a change. Each `variant` takes its wrinkles from other photos. A `nurbf` saves evolving one."""
    task = shaved(task) if task.settings.finish.hair else task
    subject, face, settings, finish = task.subject, task.subject.face, task.settings, task.settings.finish
    skin = find_skin(face)
    shape_gain, texture_gain = gains_to_reach_age(task, skin) if finish.reach_age else (1.0, 1.0)

    def fitted(traits: Traits) -> Traits:
        return confined(task.encoding.model.keep_expression(traits), skin, task, change.form)

    besides = fitted(toward_kin(task)) if subject.kin else Traits.none()
    if finish.likeness:
        besides += restored_features(task)
    if finish.detail:
        besides += softened_skin(task, skin) + faded_features(task)
    if finish.skull:
        besides += skull_growth(face.geometry, subject.age, task.target_age)

    def finished(traits: Traits) -> tuple[Traits, np.ndarray | None]:
        drift, tone = None, traits.tone
        if finish.likeness:
            drift, tone = split_drift(task.usual_tone, tone, skin.movable)
            tone = onto_own_features(task, tone)
        return fitted(Traits(traits.geometry * shape_gain, tone * np.float32(texture_gain))) + besides, drift

    traits, drift = finished(change.traits)
    wrinkles = wrinkles_for(task, skin, face.geometry + traits.geometry, variant)
    nurbf, warp_record = (nurbf, {}) if nurbf else local_nurbf(task, change.examples)
    base = subject.photo.pixels
    if finish.hair:
        base = recolour_hair(
            base, face, subject.hair, subject.age, task.target_age, settings.texture_strength, subject.gender
        )
    base = aged_neck(task, base, wrinkles)

    def picture(traits: Traits, drift: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        geometry = face.geometry + traits.geometry * settings.shape_strength
        pixels = paint_skin(base, face, traits.tone, drift, wrinkles, skin, settings.texture_strength)
        return reshaped(task, subject.kept(pixels), geometry, nurbf), geometry

    pixels, geometry = picture(traits, drift)
    earlier = {generation: picture(*finished(at))[0] for generation, at in change.earlier.items() if with_earlier}
    landmarks = transform(face.to_photo, geometry)
    gains = {"shape": round(shape_gain, 2), "texture": round(texture_gain, 2)}
    record = change.record | warp_record | {"gains": gains, "wrinkles_from": wrinkles.donors}
    texture = sample_texture(pixels, landmarks)[0]
    return AgedFace(pixels, geometry, landmarks[:FACE_POINTS], texture, task.target_age, record, nurbf, earlier, change)
