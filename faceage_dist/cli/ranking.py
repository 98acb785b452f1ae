"""Print the summary of an evaluation or a sweep."""

import textwrap
from typing import Any

from faceage_dist.cli.common import emit
from faceage_dist.errors import FaceageError

_MOST_LINES = 20
_ENOUGH_PEOPLE = 15
# A metric's heading, its scale and its decimals.
_SHOWN = {
    "age_error": ("age error, years", 1, 1),
    "rank1": ("rank-1, %", 100, 1),
    "mae": ("MAE, years", 1, 2),
    "cs5": ("within 5 years, %", 100, 1),
    "age_bias": ("age bias", 1, 1),
    "same_gender_rank1": ("same gender, %", 100, 1),
    "auc": ("AUC", 1, 3),
    "eer": ("EER, %", 100, 1),
    "coverage": ("in interval, %", 100, 1),
    "landmark_error": ("landmarks, %", 100, 2),
    "texture_error": ("texture", 1, 3),
}


def print_ranking(summary: dict[str, Any], out: str, as_json: bool) -> None:
    emit(as_json, summary, _text(summary, out))
    for entry in summary["ranking"]:
        if entry["failed"] == entry["rows"]:
            raise FaceageError(f"every row of {entry['cell']} failed. {_first_failure(entry)}")


def _first_failure(entry: dict[str, Any]) -> str:
    return f"Most often: {next(iter(entry['failures'])).strip()}"


def _text(summary: dict[str, Any], out: str) -> str:
    ranking = summary["ranking"]
    shown = [entry for entry in ranking if (entry["place"] or 0) <= _MOST_LINES]
    metrics = [name for name in _SHOWN if name in ranking[0]["metrics"]]
    main, rest = metrics[:2], metrics[2:]
    names = [f"{entry['place'] or '':>2} {entry['cell']}" for entry in shown]
    peer = ranking[-1 if summary["task"] == "aging" else 0]["cell"]
    first = [[_SHOWN[name][0], *(_interval(entry["metrics"], name) for entry in shown)] for name in main]
    paired = [
        [_SHOWN[name][0], *(_interval(entry["minus"].get(peer, {}), name, "+") for entry in shown)] for name in main
    ]
    second = [[_SHOWN[name][0], *(_number(entry["metrics"][name]["value"], name) for entry in shown)] for name in rest]
    tables = {"": first, f"minus {peer}": paired if len(ranking) > 1 else [], "more": second}
    blocks = [_table([[title, *names], *columns]) for title, columns in tables.items() if columns]

    count = f"{summary['pairs']:,} pairs" if summary["task"] == "aging" else f"{summary['photos']:,} photos"
    people = f"{summary['people']:,} {'invented ' * summary['invented']}people"
    notes = []
    if summary["people"] < _ENOUGH_PEOPLE:
        notes.append(f"With fewer than {_ENOUGH_PEOPLE} people the intervals are too narrow: don't rely on this order.")
    if real := ranking[0]["metrics"].get("real_age_error"):
        notes.append(f"The true photos at the target age have an age error of {real['value']:.1f} years.")
    notes += [
        f"{entry['cell']}: {entry['failed']} of {entry['rows']} failed and count as unchanged. {_first_failure(entry)}"
        for entry in shown
        if entry["failed"]
    ]
    if len(shown) < len(ranking):
        notes.append(f"{len(ranking) - len(shown)} more cells are in ranking.csv.")
    notes += [
        textwrap.fill(summary["verdict"], 100, break_on_hyphens=False),
        f"In {out}: ranking.csv, results.csv, summary.json",
    ]
    return "\n\n".join([f"{count} of {people}, with 95% intervals over people", *blocks, "\n".join(notes)])


def _number(value: float, metric: str, sign: str = "") -> str:
    _, scale, decimals = _SHOWN[metric]
    return f"{value * scale:{sign}z.{decimals}f}"


def _interval(metrics: dict[str, Any], metric: str, sign: str = "") -> str:
    if metric not in metrics:
        return ""
    value, low, high = (_number(metrics[metric][part], metric, sign) for part in ("value", "low", "high"))
    return f"{value} ({low} to {high})"


def _table(columns: list[list[str]]) -> str:
    names, *numbers = columns
    aligned = [[name.ljust(max(map(len, names))) for name in names]]
    aligned += [[text.rjust(max(map(len, column))) for text in column] for column in numbers]
    return "\n".join("  ".join(line).rstrip() for line in zip(*aligned, strict=True))
