"""Age as a linear function of the appearance parameters, and the face that it gives for another age."""

from dataclasses import dataclass

import numpy as np

COMPONENTS = 20


@dataclass(frozen=True)
class AgeFunction:
    offset: float
    slopes: np.ndarray
    """One for each appearance parameter; zero past the first `COMPONENTS`."""

    def age(self, parameters: np.ndarray) -> np.ndarray:
        return self.offset + parameters @ self.slopes

    def at_age(self, parameters: np.ndarray, age: float) -> np.ndarray:
        """Keep the identity part of `parameters`, in the null space of the slopes, and swap the age part."""
        per_year = np.linalg.pinv(self.slopes[None])[:, 0]
        identity = parameters - per_year * (parameters @ self.slopes)
        return identity + per_year * (age - self.offset)


def fit_age_function(parameters: np.ndarray, ages: np.ndarray) -> AgeFunction:
    """Least squares, which always passes through the mean."""
    return fit_personal_age_function(parameters, ages, parameters.mean(axis=0), ages.mean())


def fit_personal_age_function(parameters: np.ndarray, ages: np.ndarray, own: np.ndarray, age: float) -> AgeFunction:
    """The least-squares function among those that give exactly `age` at `own`."""
    slopes = np.zeros(len(own))
    slopes[:COMPONENTS] = np.linalg.lstsq((parameters - own)[:, :COMPONENTS], ages - age)[0]
    return AgeFunction(float(age - own @ slopes), slopes)
