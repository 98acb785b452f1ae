"""Print the summary of an evaluation or a sweep."""

import textwrap
from collections.abc import Callable
from typing import Any

from faceage_dist.cli.common import aligned, emit
from faceage_dist.errors import FaceageError
from faceage_dist.report.measures import MEASURES, caveats, extent, groups_of, usual_failure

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
    cells = {f"{entry['place'] or '':>2} {entry['cell']}": entry for entry in shown}
    peer = ranking[-1 if summary["task"] == "aging" else 0]["cell"]

    def minus_peer(entries: dict[str, Any]) -> dict[str, Any]:
        return {name: entry["minus"][peer] for name, entry in entries.items() if peer in entry["minus"]}

    own = {name: entry["metrics"] for name, entry in cells.items()}
    groups = groups_of(ranking[0]) if summary["task"] == "aging" else {}
    tables = [
        _table("", own, main, _interval),
        _table(f"minus {peer}", minus_peer(cells), main, _gain),
        _table("the first's gains by group", minus_peer(groups), main, _gain),
        _table("more", own, rest, lambda figure, metric: _number(figure["value"], metric)),
    ]

    notes = caveats(summary, shown)
    if len(shown) < len(ranking):
        notes.append(f"{len(ranking) - len(shown)} more cells are in ranking.csv.")
    notes += [
        textwrap.fill(summary["verdict"], 100, break_on_hyphens=False),
        f"In {out}: report.html, ranking.csv, results.csv, summary.json",
    ]
    return "\n\n".join([extent(summary), *filter(None, tables), "\n".join(notes)])


def _number(value: float, metric: str, sign: str = "") -> str:
    _, scale, decimals = MEASURES[metric]
    return f"{value * scale:{sign}z.{decimals}f}"


def _interval(figure: dict[str, float], metric: str, sign: str = "") -> str:
    value, low, high = (_number(figure[part], metric, sign) for part in ("value", "low", "high"))
    return f"{value} ({low} to {high})"


def _gain(figure: dict[str, float], metric: str) -> str:
    return _interval(figure, metric, "+")


def _table(title: str, figures: dict[str, Any], metrics: list[str], text: Callable[[Any, str], str]) -> str:
    """A line for each name in `figures`, or nothing if there is no line or no column."""
    lines = [[name, *(text(own[metric], metric) for metric in metrics)] for name, own in figures.items()]
    return aligned([[title, *(MEASURES[metric].heading for metric in metrics)], *lines]) if lines and metrics else ""
