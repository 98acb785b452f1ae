"""The files that sum a batch up: results.csv, summary.json and the gallery."""

import json
from collections import Counter
from typing import Any

from faceage_dist.database.store import Database
from faceage_dist.report.gallery import Gallery
from faceage_dist.report.page import REPORT
from faceage_dist.runtime.runs import Run
from faceage_dist.runtime.tables import format_table
from faceage_dist.settings import Settings
from faceage_dist.workflows.batch_results import BatchRow, listed_rows

INVENTED = "from the starter database, whose people are invented"
_FAILURES_SHOWN = 20
_COLUMNS = ("id", "target_age", "status", "image", "error", "photo", "source_age", "source_age_estimated", "note")


def write_summary(run: Run, database: Database, settings: Settings, reused: int) -> dict[str, Any]:
    counts: Counter[str] = Counter()
    failures: list[dict[str, Any]] = []
    gallery = Gallery()

    def table_row(row: BatchRow) -> dict[str, Any]:
        counts[row.status] += 1
        cells = {"id": row.id, "target_age": _plain(row.target_age), "photo": row.photo, "error": row.error}
        if row.status != "ok":
            failures.extend([cells][: _FAILURES_SHOWN - len(failures)])
            gallery.add_failure(row.id, row.target_age, row.photo, row.error)
            return cells | {"status": row.status}
        gallery.add_picture(row.id, row.record, row.images)
        estimated = row.record["source_age_interval"] is not None
        counts["estimated"] += estimated
        return cells | {
            "status": row.status,
            "image": row.images[0],
            "source_age": _plain(row.record["source_age"]),
            "source_age_estimated": "yes" if estimated else "no",
            "note": INVENTED if database.invented else "",
        }

    run.write("results.csv", format_table(map(table_row, listed_rows(run.results)), _COLUMNS).encode(errors="replace"))
    summary = {
        "out": run.folder.url,
        "results": f"{run.folder}/results.csv",
        "report": f"{run.folder}/{REPORT}",
        "total": counts["ok"] + counts["failed"],
        "done": counts["ok"],
        "failed": counts["failed"],
        "reused": reused,
        "source_ages_estimated": counts["estimated"],
        "method": settings.method,
        "database": {"location": database.location, "revision": database.revision, "invented": database.invented},
        "failures": failures,
    }
    run.write("summary.json", json.dumps(summary, indent=1).encode())
    run.write(REPORT, gallery.page(summary))
    return summary


def _plain(age: float | str) -> str:
    return age if isinstance(age, str) else f"{age:.10g}"
