"""Run a sweep: measure each cell on the pool, then write one table of results and a ranking."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from faceage_dist.database.store import Database
from faceage_dist.errors import InputError
from faceage_dist.evaluation.bootstrap import Figures, intervals
from faceage_dist.evaluation.metrics import tabular
from faceage_dist.evaluation.ranking import UNCHANGED, rank, verdict
from faceage_dist.evaluation.scoring import Row
from faceage_dist.report.comparison import Case, comparison_page
from faceage_dist.report.page import REPORT
from faceage_dist.runtime.executor import Executor
from faceage_dist.runtime.pool import open_executor
from faceage_dist.runtime.progress import progress
from faceage_dist.runtime.results import Outcome, Results
from faceage_dist.runtime.runs import open_run
from faceage_dist.runtime.tables import format_table
from faceage_dist.settings import Settings, flatten
from faceage_dist.workflows.sweep_aging import AgingStudy
from faceage_dist.workflows.sweep_estimation import EstimationStudy
from faceage_dist.workflows.sweep_file import Cell, Sweep, cells_of, read_sweep


class Study(Protocol):
    """What differs between aging and estimation."""

    pinned: dict[str, Any]
    """What all results depend on, besides the database."""
    facts: dict[str, Any]
    """Joins summary.json."""

    @property
    def items(self) -> Mapping[str, Any]:
        """The work, by keys that stand for its settings: a rerun with more cells does only those."""

    def shared(self, executor: Executor) -> Any: ...

    @property
    def work(self) -> Callable[[Any, Any], Outcome]:
        """Runs in the workers, so it is not bound to the study."""

    def rows(self, results: Results) -> Mapping[Any, list[Row]]:
        """By each cell's settings, and the baseline's by None."""

    @property
    def figures(self) -> Callable[[list[Row]], Figures]: ...

    def details(self, rows: Mapping[str, list[Row]]) -> Iterator[dict[str, Any]]:
        """For each name in turn, what joins its entry in the ranking."""

    def cases(self, entry: dict[str, Any], rows: list[Row]) -> Mapping[str, list[Case]]:
        """A cell's best and worst, for the report."""


_STUDIES: dict[str, Callable[[Sweep, list[Cell], Database], Study]] = {
    "aging": AgingStudy,
    "estimation": EstimationStudy,
}


def run_sweep(
    sweep: Sweep | str | Path,
    out: str | Path,
    db: str | Path | None = None,
    *,
    ray: bool = True,
    address: str | None = None,
    workers: int | None = None,
) -> dict[str, Any]:
    """Run or resume a sweep, or the one in a TOML file, and return its summary. `db` replaces the sweep's own."""
    if not isinstance(sweep, Sweep):
        sweep = read_sweep(Path(sweep))
    if not (location := db or sweep.db):
        raise InputError('a sweep needs a database: give --db, or put db = "..." at the top of its file')
    cells, database = cells_of(sweep), Database.open(location)
    study = _STUDIES[sweep.task](sweep, cells, database)
    facts: dict[str, Any] = {"task": sweep.task, "database_revision": database.revision}
    with open_run(out, "sweep", facts | study.pinned) as run:
        if run.pending(study.items):
            with open_executor(ray, address, workers, visible=[database.location]) as executor:
                run.complete(study.work, study.shared(executor), study.items, executor, stage=sweep.task)
        rows = _rows_by_name(cells, study.rows(run.results))
        ranking = rank({name: study.figures(own) for name, own in rows.items()})
        first_cells = {cell.name: cell for cell in reversed(cells)}
        details = dict(zip(rows, progress(study.details(rows), len(rows), "Summing up"), strict=True))
        for entry in ranking:
            name = entry["cell"]
            entry |= {"rows": len(rows[name])} | details[name]
            if name in first_cells:
                entry |= _describe(study, first_cells[name], rows[name])
        facts |= {"database": database.location, "invented": database.invented}
        summary = verdict(ranking) | facts | study.facts | {"ranking": ranking}
        run.write("results.csv", format_table(tabular(row) for own in rows.values() for row in own).encode())
        run.write("ranking.csv", format_table(_ranking_row(entry, ranking[0]["cell"]) for entry in ranking).encode())
        run.write("summary.json", json.dumps(summary, indent=1).encode())
        run.write(REPORT, comparison_page(summary, rows, study.cases(ranking[0], rows[ranking[0]["cell"]])))
    return summary


def _rows_by_name(cells: list[Cell], measured: Mapping[Settings | None, list[Row]]) -> dict[str, list[Row]]:
    """Each row, led by its cell's name and seed, and by every setting that the sweep varies."""
    varied = list(dict.fromkeys(key for cell in cells for key in cell.varied))
    rows: dict[str, list[Row]] = defaultdict(list)
    for cell in cells:
        values = dict(flatten(cell.settings.model_dump()))
        lead = {"cell": cell.name} | {key: values[key] for key in [*varied, "seed"]}
        rows[cell.name] += [lead | row for row in measured[cell.settings]]
    if None in measured:
        rows[UNCHANGED] = [{"cell": UNCHANGED} | row for row in measured[None]]
    return rows


def _describe(study: Study, cell: Cell, rows: list[Row]) -> dict[str, Any]:
    seeds = sorted({row["seed"] for row in rows})
    return {
        "varied": {key: value for key, value in cell.varied.items() if key != "seed"},
        "settings": cell.settings.model_dump(exclude={"seed"}),
        "seeds": {str(seed): intervals(study.figures([row for row in rows if row["seed"] == seed])) for seed in seeds},
    }


def _ranking_row(entry: dict[str, Any], best: str) -> Row:
    row = {name: entry[name] for name in ("place", "cell", "rows", "failed")} | entry.get("varied", {})
    columns = dict(entry["metrics"])
    for label, peer in (("unchanged", UNCHANGED), ("best", best)):
        # The first two metrics are those that a ranking is read by.
        columns |= {f"{name}_minus_{label}": each for name, each in islice(entry["minus"].get(peer, {}).items(), 2)}
    for name, interval in columns.items():
        row |= {name: interval["value"], f"{name}_low": interval["low"], f"{name}_high": interval["high"]}
    return tabular(row)
