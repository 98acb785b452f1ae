"""The figures of an aging evaluation, from the rows that `Scorer` gives."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from faceage_dist.evaluation.bootstrap import Figures, difference, draws, intervals, number_people, resampled_mean
from faceage_dist.evaluation.ranking import UNCHANGED
from faceage_dist.evaluation.scoring import Row

AGE_BANDS = {"0-5": 6, "6-12": 13, "13-17": 18, "adult": np.inf}
_DISTANCE_STEP, _DISTANCE_STEPS = 0.002, 700


def aging_figures(rows: Sequence[Row]) -> Figures:
    person = number_people([row["person"] for row in rows])
    values = {}
    if judged := "judged_age" in rows[0]:
        missed, same_gender_rank = (
            column(rows, "judged_age") - column(rows, "target_age"),
            column(rows, "same_gender_rank"),
        )
        values = {
            "age_error": np.abs(missed),
            "rank1": column(rows, "rank") == 1,
            "age_bias": missed,
            "real_age_error": np.abs(column(rows, "real_judged_age") - column(rows, "target_age")),
            "same_gender_rank1": np.where(np.isnan(same_gender_rank), np.nan, same_gender_rank == 1),
        }
    values |= {name: column(rows, name) for name in ("landmark_error", "texture_error")}
    figures = {name: resampled_mean(each, person) for name, each in values.items()}
    return figures | verification(rows, person) if judged else figures


def column(rows: Sequence[Row], name: str) -> np.ndarray:
    return np.array([row[name] for row in rows], float)


def verification(rows: Sequence[Row], person: np.ndarray) -> Figures:
    """The area under the ROC curve and the equal error rate, of true photos against other people's."""
    impostors = [row["impostor_distances"] for row in rows]
    if not len(impostors[0]):
        return {}
    accepted = _share_within(column(rows, "distance"), person)
    false_accepted = _share_within(np.concatenate(impostors), np.repeat(person, list(map(len, impostors))))
    # False acceptance less false rejection rises from -1 to 1, and the rates are equal where it crosses 0.
    excess = false_accepted - (1 - accepted)
    return {
        "auc": np.trapezoid(accepted, false_accepted),
        "eer": np.array([np.interp(0, *each) for each in zip(excess, false_accepted, strict=True)]),
    }


def _share_within(distances: np.ndarray, person: np.ndarray) -> np.ndarray:
    """(1 + resamples, thresholds): the share of distances under each threshold, from 0 to 1."""
    counts = np.zeros((person.max() + 1, _DISTANCE_STEPS + 1))
    np.add.at(counts, (person, np.minimum(1 + distances // _DISTANCE_STEP, _DISTANCE_STEPS).astype(int)), 1)
    within = draws(len(counts)) @ counts.cumsum(axis=1)
    return within / within[:, -1:]


def aging_curves(rows: Sequence[Row]) -> dict[str, list[float]]:
    """The share of pictures at rank 1, 2, ... or better, and within 0, 1, ... 20 years of the target age."""
    if "judged_age" not in rows[0]:
        return {}
    ranks = np.arange(1, len(rows[0]["impostor_distances"]) + 2)
    missed = np.abs(column(rows, "judged_age") - column(rows, "target_age"))
    return {
        "rank": (column(rows, "rank") <= ranks[:, None]).mean(axis=1).tolist(),
        "cumulative_score": (missed <= np.arange(21)[:, None]).mean(axis=1).tolist(),
    }


def split(rows: Sequence[Row]) -> dict[str, dict[str, list[Row]]]:
    """The rows of each source-age band, gender, ethnic group and parity. A row with a blank label is in no group."""
    groups: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in sorted(rows, key=lambda row: row["source_age"]):
        groups["source_age"][next(band for band, end in AGE_BANDS.items() if row["source_age"] < end)].append(row)
        for label in ("gender", "ethnicity", "parity"):
            if row[label]:
                groups[label][row[label]].append(row)
    return groups


def figures_by_group(rows: Sequence[Row]) -> dict[str, dict[str, tuple[int, Figures]]]:
    """Each group of `split`, as its number of rows and its figures."""
    return {
        label: {name: (len(own), aging_figures(own)) for name, own in groups.items()}
        for label, groups in split(rows).items()
    }


def gains_by_group(
    rows: Sequence[Row], unchanged: Mapping[str, Mapping[str, tuple[int, Figures]]] | None
) -> dict[str, dict[str, Any]]:
    """Each group's metrics, and their paired differences from the `figures_by_group` of the same pairs, unchanged."""
    return {
        label: {
            name: {
                "rows": count,
                "metrics": intervals(figures),
                "minus": {UNCHANGED: difference(figures, unchanged[label][name][1])} if unchanged else {},
            }
            for name, (count, figures) in groups.items()
        }
        for label, groups in figures_by_group(rows).items()
    }


def best_and_worst(rows: Sequence[Row], count: int = 4) -> dict[str, list[Row]]:
    """By the sum of a picture's places in age error and in identity distance, or else in the other two errors."""
    if "judged_age" in rows[0]:
        errors = [np.abs(column(rows, "judged_age") - column(rows, "target_age")), column(rows, "distance")]
    else:
        errors = [column(rows, "landmark_error"), column(rows, "texture_error")]
    order = np.argsort(errors).argsort().sum(axis=0).argsort(kind="stable")
    return {
        end: [tabular(rows[at]) for at in places[:count]] for end, places in (("best", order), ("worst", order[::-1]))
    }


def tabular(row: Row) -> Row:
    """What tables show of a row: one value a column, and nothing that differs between two runs."""
    shown = {name: value for name, value in row.items() if name not in ("impostor_distances", "seconds")}
    return {name: round(value, 5) if isinstance(value, float) else value for name, value in shown.items()}
