"""90% intervals for an estimated age, from the errors made on people who were left out."""

from collections.abc import Mapping

import numpy as np

COVERAGE = 0.9
_KNOTS = 12
_LEAST_NEIGHBOURS = 150


def calibrate(estimates: np.ndarray, ages: np.ndarray) -> dict[str, np.ndarray]:
    """How far below and above an estimate the true age lies. That grows with age, so it is found at several knots."""
    knots = np.unique(np.quantile(estimates, np.linspace(0.02, 0.98, _KNOTS)))
    count = min(len(ages), max(_LEAST_NEIGHBOURS, len(ages) // _KNOTS))
    nearest = np.argsort(np.abs(estimates - knots[:, None]), axis=1, kind="stable")[:, :count]
    # Weibull's positions are the conformal ones: a new error falls between them with the stated chance.
    tails = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
    below, above = np.quantile((ages - estimates)[nearest], tails, axis=1, method="weibull")
    return {"interval_knots": knots, "interval_below": np.minimum(below, 0), "interval_above": np.maximum(above, 0)}


def with_intervals(estimates: np.ndarray, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """(..., 3): each estimate, then its low and high."""
    ends = (np.interp(estimates, arrays["interval_knots"], arrays[f"interval_{side}"]) for side in ("below", "above"))
    return np.maximum(np.stack([estimates, *(estimates + end for end in ends)], axis=-1), 0)
