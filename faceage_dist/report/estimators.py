"""The page of a cross-validation of the age estimators: that of a sweep whose cells they are."""

from collections.abc import Mapping
from typing import Any

from faceage_dist.database.store import Database
from faceage_dist.report.cases import estimation_cases
from faceage_dist.report.comparison import Rows, comparison_page


def estimators_page(database: Database, summary: dict[str, Any], rows: Mapping[str, Rows]) -> bytes:
    reports = sorted(summary["estimators"].items(), key=lambda named: named[1]["mae"])
    ranking = [own | {"place": place, "cell": name, "failed": 0} for place, (name, own) in enumerate(reports, start=1)]
    best, lowest = reports[0]
    verdict = (
        f"{best} has the lowest mean absolute error, {lowest['mae']:.2f} years, in {summary['folds']} folds by person."
    )
    as_sweep = summary | {"task": "estimation", "ranking": ranking, "verdict": verdict}
    return comparison_page(as_sweep, rows, estimation_cases(database, rows[best]))
