"""Print the summary of an evaluation or a sweep."""

import textwrap
from typing import Any

from faceage_dist.cli.common import emit
from faceage_dist.errors import FaceageError
from faceage_dist.report.measures import MEASURES, caveats, extent, usual_failure

_MOST_LINES = 20


def print_ranking(summary: dict[str, Any], out: str, as_json: bool) -> None:
    emit(as_json, summary, _text(summary, out))
    for entry in summary["ranking"]:
        if entry["failed"] == entry["rows"]:
            raise FaceageError(f"every row of {entry['cell']} failed. {usual_failure(entry)}")


def _text(summary: dict[str, Any], out: str) -> str:
    ranking = summary["ranking"]
    shown = [entry for entry in ranking if (entry["place"] or 0) <= _MOST_LINES]
    metrics = [name for name in MEASURES if name in ranking[0]["metrics"]]
    main, rest = metrics[:2], metrics[2:]
    names = [f"{entry['place'] or '':>2} {entry['cell']}" for entry in shown]
    peer = ranking[-1 if summary["task"] == "aging" else 0]["cell"]
    first = [[MEASURES[name].heading, *(_interval(entry["metrics"], name) for entry in shown)] for name in main]
    paired = [
        [MEASURES[name].heading, *(_interval(entry["minus"].get(peer, {}), name, "+") for entry in shown)]
        for name in main
    ]
    second = [
        [MEASURES[name].heading, *(_number(entry["metrics"][name]["value"], name) for entry in shown)] for name in rest
    ]
    tables = {"": first, f"minus {peer}": paired if len(ranking) > 1 else [], "more": second}
    blocks = [_table([[title, *names], *columns]) for title, columns in tables.items() if columns]

    notes = caveats(summary, shown)
    if len(shown) < len(ranking):
        notes.append(f"{len(ranking) - len(shown)} more cells are in ranking.csv.")
    notes += [
        textwrap.fill(summary["verdict"], 100, break_on_hyphens=False),
        f"In {out}: report.html, ranking.csv, results.csv, summary.json",
    ]
    return "\n\n".join([extent(summary), *blocks, "\n".join(notes)])


def _number(value: float, metric: str, sign: str = "") -> str:
    _, scale, decimals = MEASURES[metric]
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
    return "\n".join("  ".join(line).rstrip() for line in zip(*aligned, strict=True) if "".join(line[1:]).strip())
