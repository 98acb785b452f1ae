"""The page of an evaluation or a sweep, of aging or of age estimation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from faceage_dist.evaluation.ranking import UNCHANGED
from faceage_dist.report.charts import COLOURS, Series, chart
from faceage_dist.report.measures import MEASURES, caveats, extent, groups_of
from faceage_dist.report.page import render_page

MOST_ROWS = 10_000
_MOST_DOTS = 2_000
# The columns of results.csv that the page lists, where they exist, and their decimals.
_ROW_COLUMNS = {
    "source_photo": None, "photo": None, "source_age": None, "target_age": None, "true_age": None, "judged_age": 1,
    "age": 1, "low": 1, "high": 1, "fold": None, "rank": None, "distance": 3, "landmark_error": 3, "texture_error": 3,
    "error": None,
}  # fmt: skip

Entry = dict[str, Any]
Rows = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Case:
    """Pictures side by side, as (data URL, caption), and what was measured."""

    pictures: list[tuple[str, str]]
    finding: str


@dataclass(frozen=True)
class Table:
    columns: dict[str, int | None]
    """Headings, with the decimals of their numbers."""
    rows: list[list[Any]] = field(default_factory=list)
    """A cell is text, a number, None, or a number with its interval as [value, low, high]."""


def comparison_page(summary: dict[str, Any], rows: Mapping[str, Rows], cases: Mapping[str, list[Case]]) -> bytes:
    """`summary` is a sweep's, `rows` those of each cell, and `cases` the first cell's "best" and "worst"."""
    ranking = summary["ranking"]
    leading = [entry for entry in ranking if entry["cell"] != UNCHANGED][:COLOURS]
    baseline = [entry for entry in ranking if entry["cell"] == UNCHANGED]
    names = [name for name in MEASURES if name in ranking[0]["metrics"]]
    aging = summary["task"] == "aging"
    charts = [_trade_off(ranking, leading + baseline, *names[:2])]
    charts += _aging_charts(leading + baseline) if aging else _estimation_charts(leading, rows, summary)
    return render_page(
        "comparison.html",
        summary=summary,
        extent=extent(summary),
        caveats=caveats(summary, leading),
        ranking=_ranking_table(ranking, names),
        charts=charts,
        more_cells=len(ranking) - len(leading + baseline),
        cases=cases,
        groups=_aging_groups(leading + baseline, names[:2]) if aging else _estimation_groups(leading),
        rows=_rows_table([entry["cell"] for entry in ranking], rows),
        row_count=sum(map(len, rows.values())),
    )


def _interval(metrics: Mapping[str, Any], name: str) -> list[float] | None:
    parts = ("value", "low", "high")
    return [round(metrics[name][part] * MEASURES[name].scale, 4) for part in parts] if name in metrics else None


def _headings(names: Sequence[str], suffix: str = "") -> dict[str, int | None]:
    return {MEASURES[name].heading + suffix: MEASURES[name].decimals for name in names}


def _ranking_table(ranking: list[Entry], names: list[str]) -> Table:
    main, rest = names[:2], names[2:]
    paired = main if ranking[-1]["cell"] == UNCHANGED else []
    folds = ["best", "median", "worst"] if "fold_mae" in ranking[0] else []
    timed = {"CPU s a picture": 2} if "cpu_seconds_a_picture" in ranking[0] else {}
    columns = {"place": None, "cell": None} | _headings(main) | _headings(paired, f" minus {UNCHANGED}")
    table = Table(columns | _headings(rest) | {f"{name} fold": 2 for name in folds} | timed | {"failed": None})
    for entry in ranking:
        row = [entry["place"], entry["cell"], *(_interval(entry["metrics"], name) for name in main)]
        row += [_interval(entry["minus"].get(UNCHANGED, {}), name) for name in paired]
        row += [each[0] if (each := _interval(entry["metrics"], name)) else None for name in rest]
        row += [entry["fold_mae"][name] for name in folds] + [entry["cpu_seconds_a_picture"] for _ in timed]
        table.rows.append([*row, entry["failed"]])
    return table


def _aging_groups(entries: list[Entry], names: list[str]) -> Table:
    rows = [
        [entry["cell"], name, group["rows"]]
        + [_interval(group["metrics"], measure) for measure in names]
        + [_interval(group["minus"].get(UNCHANGED, {}), measure) for measure in names]
        for entry in entries
        for name, group in groups_of(entry).items()
    ]
    columns = _headings(names) | _headings(names, f" minus {UNCHANGED}")
    return Table({"cell": None, "group": None, "pictures": None} | columns, rows)


def _estimation_groups(entries: list[Entry]) -> Table:
    names = ["mae", "cs5", "coverage"]
    rows = [
        [entry["cell"], f"{label} {name}", group["photos"], *(group[each] * MEASURES[each].scale for each in names)]
        for entry in entries
        for label in ("age", "gender", "ethnicity", "source")
        for name, group in entry[f"by_{label}"].items()
    ]
    return Table({"cell": None, "group": None, "photos": None} | _headings(names), rows)


def _rows_table(cells: list[str], rows: Mapping[str, Rows]) -> Table:
    names = [name for name in _ROW_COLUMNS if name in rows[cells[0]][0]]
    listed = (
        [cell, *(round(row[name], 3) if isinstance(row[name], float) else row[name] for name in names)]
        for cell in cells
        for row in rows[cell]
    )
    columns = {"estimate" if name == "age" else name.replace("_", " "): _ROW_COLUMNS[name] for name in names}
    return Table({"cell": None} | columns, list(islice(listed, MOST_ROWS)))


def _colour(number: int, entry: Entry) -> int | None:
    return None if entry["cell"] == UNCHANGED else number


def _trade_off(ranking: list[Entry], shown: list[Entry], across: str, up: str) -> str:
    def dots(name: str, entries: list[Entry], colour: int | None) -> Series:
        x, y = (np.array([_interval(entry["metrics"], each) for entry in entries]) for each in (across, up))
        spans = [(x[0, 1], y[0, 0], x[0, 2], y[0, 0]), (x[0, 0], y[0, 1], x[0, 0], y[0, 2])] if len(x) == 1 else []
        return Series(name, x[:, 0], y[:, 0], colour, [entry["cell"] for entry in entries], spans)

    series = [dots(entry["cell"], [entry], _colour(number, entry)) for number, entry in enumerate(shown)]
    if others := [entry for entry in ranking if all(entry is not each for each in shown)]:
        series.append(dots("other cells", others, COLOURS))
    title = {"age_error": "Age error against rank-1", "mae": "Mean error against share within 5 years"}
    headings = MEASURES[across].heading, MEASURES[up].heading
    return chart(title.get(across, "Landmark error against texture error"), *headings, series)


def _curves(entries: list[Entry], shares: Callable[[Entry], Sequence[float]], start: int) -> list[Series]:
    percents = [100 * np.array(shares(entry)) for entry in entries]
    return [
        Series(entry["cell"], start + np.arange(len(each)), each, _colour(number, entry))
        for number, (entry, each) in enumerate(zip(entries, percents, strict=True))
    ]


def _aging_charts(entries: list[Entry]) -> list[str]:
    if not entries[0]["curves"]:
        return []
    scores = _curves(entries, lambda entry: entry["curves"]["cumulative_score"], 0)
    ranks = _curves(entries, lambda entry: entry["curves"]["rank"][:20], 1)
    return [
        chart("Cumulative score", "years from the target age", "pictures within, %", scores),
        chart("Rank curve", "rank of the true photo", "pictures at that rank or better, %", ranks),
    ]


def _estimation_charts(entries: list[Entry], rows: Mapping[str, Rows], summary: dict[str, Any]) -> list[str]:
    scores = _curves(entries, lambda entry: [step["share"] for step in entry["cumulative_score"]], 0)
    folds = [
        Series(entry["cell"], 1 + np.arange(len(errors)), sorted(errors), number)
        for number, entry in enumerate(entries)
        for errors in [entry["fold_mae"]["each"]]
    ]
    first = entries[0]["cell"]
    some = rows[first][:: 1 + len(rows[first]) // _MOST_DOTS]
    true, estimated, photos = ([row[name] for row in some] for name in ("true_age", "age", "photo"))
    ends = [min(true), max(true)]
    estimates = [Series("exact", ends, ends, None), Series(first, true, estimated, 0, photos)]
    charts = [
        chart("Cumulative score", "years from the true age", "photos within, %", scores),
        chart("Error of each fold", "folds, from best to worst", "MAE, years", folds),
        chart("Estimated against true age", "true age", "estimate", estimates),
    ]
    if shares := summary.get("cumulative_variance"):
        variance = Series("variance", 1 + np.arange(len(shares)), 100 * np.array(shares))
        charts.append(chart("Cumulative variance of the appearance model", "components", "variance, %", [variance]))
    return list(charts)
