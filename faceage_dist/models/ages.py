"""The scale on which faces change at an even pace."""

import numpy as np

_YEARS_AT_BIRTH = 4


def growth(age: np.ndarray | float) -> np.ndarray:
    """A tenth of this is seven months at age 2, two and a half years at 20, and seven years at 70."""
    return np.log(np.asarray(age, float) + _YEARS_AT_BIRTH)


def age_at(stage: np.ndarray | float) -> np.ndarray:
    return np.exp(stage) - _YEARS_AT_BIRTH
