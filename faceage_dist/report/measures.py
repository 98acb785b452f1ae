"""How the measures of an evaluation are named and qualified, in a terminal and on a page."""

from typing import Any, NamedTuple

_ENOUGH_PEOPLE = 15


class Measure(NamedTuple):
    heading: str
    scale: int
    decimals: int


MEASURES = {
    "age_error": Measure("age error, years", 1, 1),
    "rank1": Measure("rank-1, %", 100, 1),
    "mae": Measure("MAE, years", 1, 2),
    "cs5": Measure("within 5 years, %", 100, 1),
    "age_bias": Measure("age bias", 1, 1),
    "same_gender_rank1": Measure("same gender, %", 100, 1),
    "auc": Measure("AUC", 1, 3),
    "eer": Measure("EER, %", 100, 1),
    "coverage": Measure("in interval, %", 100, 1),
    "landmark_error": Measure("landmarks, %", 100, 2),
    "texture_error": Measure("texture", 1, 3),
}
"""A ranking is read by the first two that it has."""


def extent(summary: dict[str, Any]) -> str:
    count = f"{summary['pairs']:,} pairs" if summary["task"] == "aging" else f"{summary['photos']:,} photos"
    return f"{count} of {summary['people']:,} {'invented ' * summary['invented']}people, with 95% intervals over people"


def caveats(summary: dict[str, Any], shown: list[dict[str, Any]]) -> list[str]:
    """What a reader of the ranking's entries `shown` must know."""
    notes = []
    if summary["people"] < _ENOUGH_PEOPLE:
        notes.append(f"With fewer than {_ENOUGH_PEOPLE} people the intervals are too narrow: don't rely on this order.")
    if real := shown[0]["metrics"].get("real_age_error"):
        notes.append(f"The true photos at the target age have an age error of {real['value']:.1f} years.")
    return notes + [
        f"{entry['cell']}: {entry['failed']} of {entry['rows']} failed and count as unchanged. {usual_failure(entry)}"
        for entry in shown
        if entry["failed"]
    ]


def groups_of(entry: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The groups of an aging cell, by names such as "source age 6-12"."""
    return {
        f"{label.replace('_', ' ')} {name}": group
        for label, groups in entry["splits"].items()
        for name, group in groups.items()
    }


def usual_failure(entry: dict[str, Any]) -> str:
    return f"Most often: {next(iter(entry['failures'])).strip()}"
