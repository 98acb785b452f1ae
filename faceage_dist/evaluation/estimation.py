"""Cross-validation of age estimators by person, and the figures that it gives."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from faceage_dist.database.estimators import estimate_rows, fit_estimator
from faceage_dist.database.store import Database
from faceage_dist.errors import InputError
from faceage_dist.evaluation.bootstrap import Figures, number_people, resampled_mean
from faceage_dist.models.estimators import LEAST_PEOPLE
from faceage_dist.settings import EstimationSettings

MAX_FOLDS = 500
SCORED_YEARS = range(11)
_AGE_BANDS = {"0-5": 6, "6-12": 13, "13-17": 18, "18-39": 40, "40-59": 60, "60+": np.inf}

Row = dict[str, Any]


def folds_by_person(database: Database, count: int | None, seed: int = 0) -> list[np.ndarray]:
    """The rows of known age, dealt by person into at most `count` folds. None gives each person a fold."""
    rows = np.flatnonzero(np.isfinite(database.catalog.age))
    names, people = np.unique(database.catalog.person[rows], return_inverse=True)
    if count is not None and count < 2:
        raise InputError(f"cross-validation takes at least 2 folds, not {count}")
    count = min(count or len(names), len(names))
    if count > MAX_FOLDS:
        raise InputError(f"{database.location}: that is {count:,} folds, and the limit is {MAX_FOLDS}; use --folds 25")
    if not count or len(names) - -(-len(names) // count) < LEAST_PEOPLE:
        raise InputError(
            f"{database.location} has {len(names)} people of known age; each fold needs {LEAST_PEOPLE} others"
        )
    fold = np.random.default_rng(seed).permutation(len(names))[people] % count
    return sorted((rows[fold == number] for number in range(count)), key=min)


def estimate_held_out(database: Database, fold: np.ndarray, settings: EstimationSettings) -> np.ndarray:
    """Age, low and high for each row of `fold`, by an estimator fitted on all other rows."""
    fitted = fit_estimator(database, np.setdiff1d(np.arange(len(database)), fold), settings)
    return estimate_rows(database, fold, fitted)


def fold_rows(database: Database, number: int, fold: np.ndarray, estimates: np.ndarray) -> list[Row]:
    catalog = database.catalog
    return [
        {
            "fold": number,
            "photo": str(catalog.name[row]),
            **{name: str(getattr(catalog, name)[row]) for name in ("person", "source", "gender", "ethnicity")},
            "true_age": float(catalog.age[row]),
            **dict(zip(("age", "low", "high"), estimate, strict=True)),
        }
        for row, estimate in zip(fold, estimates.round(3).tolist(), strict=True)
    ]


def error_figures(rows: Sequence[Row]) -> Figures:
    """The mean absolute error; the shares within 5 years and inside their intervals; the intervals' width; the bias."""
    people = number_people([row["person"] for row in rows])
    return {name: resampled_mean(values, people) for name, values in _measures(rows).items()}


def error_details(rows: Sequence[Row]) -> dict[str, Any]:
    errors = _measures(rows)["mae"]
    by_fold = [group["mae"] for group in _grouped(rows, [row["fold"] for row in rows]).values()]
    bands = [next(name for name, end in _AGE_BANDS.items() if row["true_age"] < end) for row in rows]
    by_age = _grouped(rows, bands)
    return {
        "fold_mae": {"best": min(by_fold), "median": float(np.median(by_fold)), "worst": max(by_fold), "each": by_fold},
        "cumulative_score": [{"years": years, "share": float(np.mean(errors <= years))} for years in SCORED_YEARS],
        "by_age": {band: by_age[band] for band in _AGE_BANDS if band in by_age},
        **{
            f"by_{name}": _grouped(rows, [row[name] or "unknown" for row in rows])
            for name in ("source", "gender", "ethnicity")
        },
    }


def _measures(rows: Sequence[Row]) -> dict[str, np.ndarray]:
    true, age, low, high = np.array([[row[name] for name in ("true_age", "age", "low", "high")] for row in rows]).T
    errors = np.abs(age - true)
    covered = (low <= true) & (true <= high)
    return {"mae": errors, "cs5": errors <= 5, "coverage": covered, "interval_width": high - low, "bias": age - true}


def _grouped(rows: Sequence[Row], labels: Sequence[Any]) -> dict[Any, dict[str, float]]:
    groups = defaultdict(list)
    for label, row in zip(labels, rows, strict=True):
        groups[label].append(row)
    return {
        label: {"photos": len(own)} | {name: float(values.mean()) for name, values in _measures(own).items()}
        for label, own in sorted(groups.items())
    }
