"""The smallest change of appearance that the subject's own age function reads as the target age (Bukar and Ugail)."""

from dataclasses import dataclass

import numpy as np

from faceage_dist.aging.method import Change, Task
from faceage_dist.database.estimators import appearance_of, require_people
from faceage_dist.faces.face import Face
from faceage_dist.faces.markup import FACE_POINTS, similarity, with_head
from faceage_dist.faces.tone import log_colour
from faceage_dist.models.age_function import fit_personal_age_function
from faceage_dist.models.appearance import AppearanceModel, add_to_texture, appearance_features
from faceage_dist.models.morphable import Traits

_DEVIATIONS = 3


@dataclass(frozen=True)
class Photos:
    """Photos of other people, in the appearance model."""

    model: AppearanceModel
    parameters: np.ndarray
    ages: np.ndarray
    people: np.ndarray


def photos_for(task: Task) -> Photos:
    model, rows, parameters = appearance_of(task.database, task.subject.left_out)
    usable, catalog = task.population.usable[rows], task.database.catalog
    people = catalog.person[rows[usable]]
    require_people(task.database, len(set(people)))
    return Photos(model, parameters[usable], catalog.age[rows[usable]].astype(float), people)


def appearance(task: Task) -> Change:
    """The function is a straight line, so any age has an answer, covered by the database or not."""
    face, photos = task.subject.face, photos_for(task)
    own = photos.model.project(appearance_features(face.geometry, face.texture, face.grey))
    function = fit_personal_age_function(photos.parameters, photos.ages, own, task.subject.age)
    # Far along the line the eyes close and turn inside out, so shape stops where real faces do. Texture goes on.
    read = function.age(photos.parameters)
    reach = max(_DEVIATIONS * read.std(), abs(task.subject.age - read.mean()))
    shape_age = float(np.clip(task.target_age, read.mean() - reach, read.mean() + reach))
    shape, texture = (
        traits_of_step(face, photos.model, function.at_age(own, age) - own) for age in (shape_age, task.target_age)
    )
    record = {
        "basis": "age function",
        "people": len(set(photos.people)),
        "extrapolated": any(task.population.nearest_covered(age) != age for age in (task.subject.age, task.target_age)),
        "shape_age": round(shape_age, 1),
    }
    return Change(Traits(shape.geometry, texture.tone), record)


def traits_of_step(face: Face, model: AppearanceModel, step: np.ndarray) -> Traits:
    """What a step in the parameters does to `face`. What the model cannot show of the face is left as it is."""
    origin = model.instance(np.zeros_like(step))
    change = {name: values - origin[name] for name, values in model.instance(step).items()}
    points = face.geometry[:FACE_POINTS]
    moved = change["shape"] @ similarity(model.mean_shape, points)[:, :2].T
    tone = log_colour(add_to_texture(face.texture, change)) - log_colour(face.texture)
    return Traits(with_head(points + moved) - with_head(points), tone)
