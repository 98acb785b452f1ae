"""The best and worst cases of an evaluation, beside the true photos."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from faceage_dist.database.store import Database
from faceage_dist.report.comparison import Case
from faceage_dist.report.pictures import data_url, database_head, head_of

_HEIGHT = 280
_ESTIMATES = 6


def aging_case(database: Database, row: Mapping[str, Any], aged: np.ndarray) -> Case:
    source, target = row["source_row"], row["target_row"]
    failed = row["status"] == "failed"
    pictures = [
        (database_head(database, source, _HEIGHT), f"photo at {row['source_age']:g}"),
        (
            data_url(head_of(aged, database.face_points(source)), _HEIGHT, synthetic=not failed),
            "failed: unchanged" if failed else f"aged to {row['target_age']:g}",
        ),
        (database_head(database, target, _HEIGHT), f"true photo at {row['target_age']:g}"),
    ]
    finding = f"landmark error {row['landmark_error']:.1%}, texture error {row['texture_error']:.2f}"
    if "judged_age" in row:
        finding = (
            f"reads as {row['judged_age']:.0f} (the true photo as {row['real_judged_age']:.0f}), rank {row['rank']}"
        )
    return Case(pictures, f"{row['person']}: {finding}")


def estimation_cases(database: Database, rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Case]]:
    catalog = database.catalog

    def case(row: Mapping[str, Any]) -> Case:
        at = int(np.argmax((catalog.name == row["photo"]) & (catalog.person == row["person"])))
        picture = database_head(database, at, _HEIGHT), f"true age {row['true_age']:g}"
        return Case([picture], f"reads {row['age']:.1f} ({row['low']:.0f} to {row['high']:.0f})")

    ordered = sorted(rows, key=lambda row: abs(row["age"] - row["true_age"]))
    return {"best": list(map(case, ordered[:_ESTIMATES])), "worst": list(map(case, ordered[::-1][:_ESTIMATES]))}
