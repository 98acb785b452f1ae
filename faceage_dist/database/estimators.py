"""Age estimators and the appearance model, fitted on a database's photos."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from faceage_dist.database.colouring import sample
from faceage_dist.database.starter.statistics import real_estimator
from faceage_dist.database.store import Database
from faceage_dist.errors import InputError
from faceage_dist.models.appearance import AppearanceModel
from faceage_dist.models.estimators import LEAST_PEOPLE, RECIPES, Estimator, label
from faceage_dist.models.features import Features, stacked
from faceage_dist.runtime.progress import progress
from faceage_dist.settings import EstimationSettings

LINEAR = EstimationSettings(estimator="linear")

_DEFAULT = EstimationSettings()
_BLOCK = 128


def estimator(
    database: Database, left_out: frozenset[str] = frozenset(), settings: EstimationSettings = _DEFAULT
) -> Estimator:
    """The estimator that has not seen the people `left_out`. It is fitted once, and kept in the database."""
    if database.invented and settings == _DEFAULT:
        # Invented people would teach too narrow an interval, and this one has seen none of them.
        return Estimator(real_estimator(), settings)
    tag, rows = database.rows_without(left_out)
    name = f"estimator-{label(settings)}-{tag}"
    return Estimator(database.cached(name, lambda: dict(fit_estimator(database, rows, settings).arrays)), settings)


def fit_estimator(database: Database, rows: np.ndarray, settings: EstimationSettings) -> Estimator:
    """Fit on those of `rows` that are in the sample."""
    sampled = _sampled_rows(database, settings)
    used = np.isin(sampled, rows)
    names, people = np.unique(database.catalog.person[sampled[used]], return_inverse=True)
    require_people(database, len(names))
    features = {name: values[used] for name, values in _sampled_features(database, settings).items()}
    ages = database.catalog.age[sampled[used]].astype(float)
    return Estimator(RECIPES[settings.estimator].fit(features, ages, people), settings)


def require_people(database: Database, count: int) -> None:
    if count < LEAST_PEOPLE:
        raise InputError(
            f"{database.location}: learning what ages look like takes at least {LEAST_PEOPLE} other people of "
            f"known age, and there are {count}"
        )


def estimate_rows(database: Database, rows: np.ndarray, fitted: Estimator) -> np.ndarray:
    """(rows, 3): age, low and high."""
    return np.concatenate([fitted.predict(block) for block in described(database, rows, fitted.settings)])


def appearance_of(database: Database, left_out: frozenset[str]) -> tuple[AppearanceModel, np.ndarray, np.ndarray]:
    """The appearance model without the people `left_out`, then a sample of all rows and their parameters."""
    model = AppearanceModel.from_arrays(estimator(database, left_out, LINEAR).arrays)

    def compute() -> dict[str, np.ndarray]:
        parameters = model.project(_sampled_features(database, LINEAR))
        return {"rows": _sampled_rows(database, LINEAR), "parameters": parameters}

    stored = database.cached(f"appearance-{database.rows_without(left_out)[0]}", compute)
    return model, stored["rows"], stored["parameters"]


def _sampled_rows(database: Database, settings: EstimationSettings) -> np.ndarray:
    return sample(database, np.flatnonzero(np.isfinite(database.catalog.age)), RECIPES[settings.estimator].most_photos)


def _sampled_features(database: Database, settings: EstimationSettings) -> Features:
    """Each row depends on its own photo alone, so every fold shares them. They are float16."""

    def compute() -> Features:
        rows = _sampled_rows(database, settings)
        blocks = progress(described(database, rows, settings), -(-len(rows) // _BLOCK), "Measuring faces")
        halved = [{name: values.astype(np.float16) for name, values in block.items()} for block in blocks]
        return {name: np.concatenate([block[name] for block in halved]) for name in halved[0]}

    return database.cached(f"features-{label(settings)}", compute)


def described(database: Database, rows: np.ndarray, settings: EstimationSettings) -> Iterator[Features]:
    """The features of `rows`, a block at a time."""
    describe, greys = RECIPES[settings.estimator].describe, database.catalog.grey
    faces = (
        describe(database.geometry[row], texture, settings.grey or greys[row])
        for row, texture in zip(rows, database.each_texture(rows), strict=True)
    )
    return (stacked(islice(faces, _BLOCK)) for _ in range(0, len(rows), _BLOCK))
