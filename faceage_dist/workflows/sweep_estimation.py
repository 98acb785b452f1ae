"""The work of an estimation sweep: cross-validate each cell's estimator, on folds that its seed deals."""

from collections.abc import Iterator, Mapping
from typing import Any

from faceage_dist.database.store import Database
from faceage_dist.evaluation.estimation import Row, error_details, error_figures, folds_by_person
from faceage_dist.report.cases import estimation_cases
from faceage_dist.report.comparison import Case
from faceage_dist.runtime.executor import Executor
from faceage_dist.runtime.results import Results
from faceage_dist.settings import Settings
from faceage_dist.workflows.evaluate_estimation import estimate_fold, fold_items, gather
from faceage_dist.workflows.sweep_file import Cell, Sweep


class EstimationStudy:
    work = staticmethod(estimate_fold)
    figures = staticmethod(error_figures)

    def __init__(self, sweep: Sweep, cells: list[Cell], database: Database) -> None:
        self._database = database
        dealt = {seed: folds_by_person(database, sweep.folds, seed) for seed in {cell.settings.seed for cell in cells}}
        self._items_of = {
            cell.settings: fold_items(cell.settings.estimation, dealt[cell.settings.seed]) for cell in cells
        }
        self.items = {key: item for own in self._items_of.values() for key, item in own.items()}
        folds = dealt[cells[0].settings.seed]
        people = [person for fold in folds for person in database.catalog.person[fold]]
        self.pinned: dict[str, Any] = {}
        self.facts = {"folds": len(folds), "photos": len(people), "people": len(set(people))}

    def shared(self, executor: Executor) -> Database:
        return self._database

    def rows(self, results: Results) -> dict[Settings, list[Row]]:
        return {settings: gather(self._database, results, own) for settings, own in self._items_of.items()}

    def details(self, rows: Mapping[str, list[Row]]) -> Iterator[dict[str, Any]]:
        # A fold that fails stops the sweep, as there is no baseline to score in its place.
        return ({"failed": 0} | error_details(own) for own in rows.values())

    def cases(self, entry: dict[str, Any], rows: list[Row]) -> dict[str, list[Case]]:
        return estimation_cases(self._database, rows)
