"""The default age estimator, in two stages.

Ridge regression reads from the features a rough age, and how much the face looks like each of a dozen age bands:
what tells 2 from 5 is not what tells 40 from 60. A kernel regression then turns those readings into the median age. It
learns from readings of people whom the first stage had not seen, as the readings of a new face will be.
"""

from collections.abc import Mapping

import numpy as np

from faceage_dist.models.features import Features
from faceage_dist.models.intervals import calibrate
from faceage_dist.models.pca import fit_pca
from faceage_dist.models.ridge import left_out_predictions

_BANDS = np.arange(11)  # on the square root of age
_BAND_WIDTH = 0.9
_MODES = 1500
_PENALTIES = np.geomspace(0.02, 2.5, 8)
_KERNELS = [(0.1, 0.003), (0.3, 0.02), (1.0, 0.1)]  # gamma and penalty
_WAVES = 256
_INNER_FOLDS = 4
_REWEIGHTINGS = 5

Arrays = dict[str, np.ndarray]


def fit_banded(features: Features, ages: np.ndarray, people: np.ndarray) -> Arrays:
    """Every scale and setting is chosen from these photos. The result holds sums over them, and no row of any."""
    from sklearn.model_selection import GroupKFold

    first, readings = _fit_readings(features, ages, people)
    folds = list(GroupKFold(_INNER_FOLDS).split(readings, groups=people))
    estimates = np.zeros((len(_KERNELS), len(ages)))
    for held_out, kernel in zip(estimates, _KERNELS, strict=True):
        for training, test in folds:
            held_out[test] = _median_age(_fit_median_age(readings[training], ages[training], *kernel), readings[test])
    best = np.abs(estimates - ages).mean(axis=1).argmin()
    return first | _fit_median_age(readings, ages, *_KERNELS[best]) | calibrate(estimates[best], ages)


def predict_banded(arrays: Mapping[str, np.ndarray], features: Features) -> np.ndarray:
    centred = np.nan_to_num(_joined(features) - arrays["feature_means"], copy=False)
    return _median_age(arrays, centred @ arrays["reading_weights"] + arrays["reading_means"])


def _joined(features: Features) -> np.ndarray:
    return np.concatenate([features[name] for name in sorted(features)], axis=-1, dtype=np.float32)


def _fit_readings(features: Features, ages: np.ndarray, people: np.ndarray) -> tuple[Arrays, np.ndarray]:
    rows = _joined(features)
    means = np.nansum(rows, axis=0) / np.maximum(np.isfinite(rows).sum(axis=0), 1).astype(np.float32)
    rows -= means
    np.nan_to_num(rows, copy=False)
    ends = np.cumsum([features[name].shape[1] for name in sorted(features)])
    # Each kind of feature gets the same total variance; within a kind, spreads are evened out half way.
    kinds = np.split(rows.std(axis=0) + 1e-4, ends[:-1])
    scales = np.concatenate([1 / np.sqrt(spreads * spreads.sum() * len(kinds)) for spreads in kinds])
    rows *= scales
    pca = fit_pca(rows, _MODES)
    scores = pca.project(rows)

    roots = np.sqrt(ages)
    targets = np.c_[roots, np.exp(-0.5 * ((roots[:, None] - _BANDS) / _BAND_WIDTH) ** 2)]
    readings = left_out_predictions(scores, targets, people, _PENALTIES)
    best = np.abs(readings[..., 0] - roots).mean(axis=1).argmin()
    slopes = scores.T @ (targets - targets.mean(axis=0)) / (len(ages) * pca.variances + _PENALTIES[best])[:, None]
    weights = (scales[:, None] * (pca.components.T @ slopes)).astype(np.float32)
    return {"feature_means": means, "reading_weights": weights, "reading_means": targets.mean(axis=0)}, readings[best]


def _fit_median_age(readings: np.ndarray, ages: np.ndarray, gamma: float, penalty: float) -> Arrays:
    """Kernel ridge on random Fourier features, reweighted until it minimises the absolute error."""
    from sklearn.kernel_approximation import RBFSampler
    from sklearn.linear_model import Ridge

    sampler = RBFSampler(gamma=gamma, n_components=_WAVES, random_state=0)
    waves, misses = sampler.fit_transform(readings), ages - _rough_age(readings)
    ridge, errors = Ridge(penalty), misses
    for _ in range(_REWEIGHTINGS):
        errors = misses - ridge.fit(waves, misses, 1 / np.maximum(np.abs(errors), 1)).predict(waves)
    return {
        "frequencies": sampler.random_weights_,
        "phases": sampler.random_offset_,
        "amplitudes": ridge.coef_ * np.sqrt(2 / _WAVES),
        "intercept": np.atleast_1d(ridge.intercept_),
        "age_range": np.array([ages.min(), ages.max()]),
    }


def _rough_age(readings: np.ndarray) -> np.ndarray:
    return np.maximum(readings[..., 0], 0) ** 2


def _median_age(arrays: Mapping[str, np.ndarray], readings: np.ndarray) -> np.ndarray:
    correction = np.cos(readings @ arrays["frequencies"] + arrays["phases"]) @ arrays["amplitudes"]
    return np.clip(_rough_age(readings) + correction + arrays["intercept"].item(), *arrays["age_range"])
