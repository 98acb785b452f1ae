"""Put the cells of a sweep in order, and say which differences are more than sampling error."""

from collections.abc import Mapping
from typing import Any

from faceage_dist.evaluation.bootstrap import Figures, difference, intervals

UNCHANGED = "unchanged"
_ALL_DIFFERENCES_UP_TO = 16
_ERRORS = {"age_error": "age error", "mae": "mean absolute error", "landmark_error": "landmark error"}


def rank(figures: Mapping[str, Figures]) -> list[dict[str, Any]]:
    """The cells from best to worst, by their first error of `_ERRORS`, and then the baseline.

    An average face has a low age error, so a cell that is less recognisable than the baseline goes after all others.
    """
    error = _main_error(next(iter(figures.values())))
    baseline = figures.get(UNCHANGED, {})

    def loses_identity(name: str) -> bool:
        return "rank1" in baseline and difference(figures[name], baseline)["rank1"]["high"] < 0

    order = sorted(figures, key=lambda name: (name == UNCHANGED, loses_identity(name), figures[name][error][0]))
    peers = order if len(order) <= _ALL_DIFFERENCES_UP_TO else [order[0], *figures.keys() & {UNCHANGED}]
    return [
        {
            "place": None if name == UNCHANGED else place,
            "cell": name,
            "loses_identity": loses_identity(name),
            "metrics": intervals(figures[name]),
            "minus": {peer: difference(figures[name], figures[peer]) for peer in peers if peer != name},
        }
        for place, name in enumerate(order, start=1)
    ]


def verdict(ranking: list[dict[str, Any]]) -> dict[str, Any]:
    """The winner, if there is one, and a few sentences on how clearly it won."""
    best, *others = (entry for entry in ranking if entry["place"])
    name, error = best["cell"], _main_error(best["metrics"])
    if best["loses_identity"]:
        return {"winner": None, "verdict": "No winner: every cell is less recognisable than the unchanged photos."}
    if UNCHANGED in best["minus"] and best["minus"][UNCHANGED][error]["high"] >= 0:
        return {
            "winner": None,
            "verdict": f"No winner: {name} leads, but does not clearly beat the unchanged photos.",
        }
    sentences = [f"Best: {name}, with the lowest {_ERRORS[error]}."]
    if error == "age_error":
        sentences = [f"Best: {name}, with the lowest age error of those that keep rank-1."]
    elif error == "landmark_error":
        sentences.append("Without the judges, that says nothing of apparent age or identity.")
    remarks = {
        "Within sampling error of it": lambda entry: (
            entry["minus"][name][error]["low"] <= 0 and not entry["loses_identity"]
        ),
        "More recognisable than it": lambda entry: entry["minus"][name].get("rank1", {"low": 0})["low"] > 0,
        "Less recognisable than unchanged": lambda entry: entry["loses_identity"],
    }
    for remark, applies in remarks.items():
        if names := [entry["cell"] for entry in others if applies(entry)]:
            more = f" and {len(names) - 5} more" if len(names) > 5 else ""
            sentences.append(f"{remark}: {'; '.join(names[:5])}{more}.")
    return {"winner": name, "verdict": " ".join(sentences)}


def _main_error(metrics: Mapping[str, Any]) -> str:
    return next(name for name in _ERRORS if name in metrics)
