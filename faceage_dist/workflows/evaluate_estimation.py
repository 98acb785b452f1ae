"""Cross-validate the age estimators on a database, as a resumable run."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from faceage_dist.database.estimators import appearance_of
from faceage_dist.database.store import Database
from faceage_dist.errors import FaceageError
from faceage_dist.evaluation.bootstrap import intervals
from faceage_dist.evaluation.estimation import (
    Row,
    error_details,
    error_figures,
    estimate_held_out,
    fold_rows,
    folds_by_person,
)
from faceage_dist.models.estimators import RECIPES, label
from faceage_dist.report.estimators import estimators_page
from faceage_dist.report.page import REPORT
from faceage_dist.runtime.pool import open_executor
from faceage_dist.runtime.results import Outcome, Results
from faceage_dist.runtime.runs import open_run
from faceage_dist.runtime.tables import format_table
from faceage_dist.settings import EstimationSettings, make_settings

FoldItem = tuple[EstimationSettings, np.ndarray]


def evaluate_estimation(
    db: str | Path,
    out: str | Path,
    estimators: Sequence[str] = (),
    *,
    folds: int | None = 25,
    grey_copies: bool = True,
    seed: int = 0,
    ray: bool = True,
    address: str | None = None,
    workers: int | None = None,
) -> dict[str, Any]:
    """Run or resume the evaluation, and return its summary. `folds=None` leaves one person out at a time.

    All estimators are measured unless some are named. The figures at the top of the summary are the first one's.
    """
    variants = [
        make_settings({"seed": seed, "estimation": {"estimator": name, "grey": grey}}).estimation
        for name in dict.fromkeys(estimators or RECIPES)
        for grey in (False, True)[: 1 + grey_copies]
    ]
    database = Database.open(db)
    dealt = folds_by_person(database, folds, seed)
    by_variant = {label(settings): fold_items(settings, dealt) for settings in variants}
    items = {key: item for own in by_variant.values() for key, item in own.items()}
    facts = {"database_revision": database.revision, "folds": len(dealt), "seed": seed}
    with open_run(out, "evaluate estimation", facts) as run:
        if run.pending(items):
            with open_executor(ray, address, workers, visible=[database.location]) as executor:
                run.complete(estimate_fold, database, items, executor, stage="estimating")
        rows = {name: gather(database, run.results, own) for name, own in by_variant.items()}
        reports = {name: _report(own) for name, own in rows.items()}
        first = label(variants[0])
        summary = {
            "estimator": first,
            **{name: reports[first][name] for name in ("mae", "cs5", "coverage")},
            "database": database.location,
            "invented": database.invented,
            "photos": len(rows[first]),
            "people": len({row["person"] for row in rows[first]}),
            **facts,
            "estimators": reports,
            "cumulative_variance": _cumulative_variance(database),
        }
        table = format_table({"estimator": name} | row for name, own in rows.items() for row in own)
        run.write("results.csv", table.encode())
        run.write("summary.json", json.dumps(summary, indent=1).encode())
        run.write(REPORT, estimators_page(database, summary, rows))
    return summary


def fold_items(settings: EstimationSettings, folds: Sequence[np.ndarray]) -> dict[str, FoldItem]:
    """Keyed by the settings and the rows, so that equal work is done once."""
    return {f"{label(settings)} {hashlib.sha256(fold.tobytes()).hexdigest()[:16]}": (settings, fold) for fold in folds}


def estimate_fold(database: Database, item: FoldItem) -> Outcome:
    settings, fold = item
    return Outcome(arrays={"estimates": estimate_held_out(database, fold, settings)})


def gather(database: Database, results: Results, items: Mapping[str, FoldItem]) -> list[Row]:
    """A row for each photo. A fold that failed is an error, since figures without it would mislead."""
    rows = []
    for number, result in enumerate(results.of(items), start=1):
        settings, fold = items[result.key]
        if result.error is not None:
            raise FaceageError(f"fold {number} of the {label(settings)} estimator failed: {result.error}")
        rows += fold_rows(database, number, fold, result.array("estimates"))
    return rows


def _report(rows: list[Row]) -> dict[str, Any]:
    figures = intervals(error_figures(rows))
    return {name: figure["value"] for name, figure in figures.items()} | {"metrics": figures} | error_details(rows)


def _cumulative_variance(database: Database) -> list[float]:
    """The share of the combined appearance model's variance in its first 1, 2, ... components."""
    combined = appearance_of(database, frozenset())[0].combined
    return (np.cumsum(combined.variances) / combined.total_variance).tolist()
