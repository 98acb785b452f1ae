"""The age estimators, by the name that users give. A fitted one is a plain dict of arrays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from faceage_dist.faces.face import Face
from faceage_dist.models.age_function import COMPONENTS, AgeFunction, fit_age_function
from faceage_dist.models.appearance import AppearanceModel, appearance_features, fit_appearance_model
from faceage_dist.models.banded import Arrays, fit_banded, predict_banded
from faceage_dist.models.features import Features, face_features
from faceage_dist.models.intervals import calibrate, with_intervals
from faceage_dist.models.ridge import left_out_predictions
from faceage_dist.settings import EstimationSettings

LEAST_PEOPLE = 4


def fit_linear(features: Features, ages: np.ndarray, people: np.ndarray) -> Arrays:
    """Bukar and Ugail's estimator: the age function of the appearance model."""
    features = {name: values.astype(np.float32) for name, values in features.items()}
    model = fit_appearance_model(features)
    parameters = model.project(features)
    function = fit_age_function(parameters, ages)
    # The slight penalty only matters where the other people's photos are too few to fix a line.
    held_out = left_out_predictions(parameters[:, :COMPONENTS], ages[:, None], people, [1e-3]).ravel()
    line = {"offset": np.array([function.offset]), "slopes": function.slopes}
    return model.arrays() | line | calibrate(np.maximum(held_out, 0), ages)


def predict_linear(arrays: Mapping[str, np.ndarray], features: Features) -> np.ndarray:
    function = AgeFunction(arrays["offset"].item(), arrays["slopes"])
    return np.maximum(function.age(AppearanceModel.from_arrays(arrays).project(features)), 0)


@dataclass(frozen=True)
class Recipe:
    describe: Callable[[np.ndarray, np.ndarray, bool], Features]
    """From a geometry, a texture (RGB, or with its mask as stored), and whether to see it as grey."""
    fit: Callable[[Features, np.ndarray, np.ndarray], Arrays]
    """From features, ages, and people numbered from 0."""
    predict: Callable[[Mapping[str, np.ndarray], Features], np.ndarray]
    most_photos: int
    """A larger database is sampled, which bounds time and memory."""


RECIPES = {
    "default": Recipe(face_features, fit_banded, predict_banded, 13_000),
    "linear": Recipe(appearance_features, fit_linear, predict_linear, 1_200),
}


@dataclass(frozen=True)
class Estimator:
    arrays: Mapping[str, np.ndarray]
    settings: EstimationSettings

    def estimate(self, face: Face) -> tuple[float, float, float]:
        """The age in years, and the low and high ends of its 90% interval."""
        describe = RECIPES[self.settings.estimator].describe
        age, low, high = self.predict(describe(face.geometry, face.texture, face.grey or self.settings.grey)).tolist()
        return age, low, high

    def predict(self, features: Features) -> np.ndarray:
        """(..., 3): the same, from the features of one face or of many."""
        return with_intervals(RECIPES[self.settings.estimator].predict(self.arrays, features), self.arrays)


def label(settings: EstimationSettings) -> str:
    return settings.estimator + "-grey" * settings.grey
