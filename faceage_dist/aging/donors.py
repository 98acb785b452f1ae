"""Choose the photos that lend their wrinkles."""

from dataclasses import dataclass, replace

import numpy as np

from faceage_dist.aging.method import Task
from faceage_dist.database.sums import band_summary, cells_of
from faceage_dist.faces import quality as measure
from faceage_dist.faces.markup import FACE_POINTS
from faceage_dist.faces.regions import DOWN, ramp
from faceage_dist.models.ages import growth

_ABOVE_EYES, _BELOW_NOSE = ramp(DOWN, -2, -12), ramp(DOWN, 18, 30)
ZONES = [_ABOVE_EYES, 1 - _ABOVE_EYES - _BELOW_NOSE, _BELOW_NOSE]
"""Each has its own donors: few photos show a bare forehead, bare eyes and a bare chin at once."""
_NEAR = 0.1
_FEWEST_CANDIDATES, _MOST_CANDIDATES = 12, 600


@dataclass(frozen=True)
class Donors:
    ranked: list[np.ndarray]
    """For each zone, rows of the database, the best first."""
    grain: np.ndarray
    """By cell, the way that lines run at this age, as a unit doubled angle; shorter where people differ."""


def find_donors(task: Task, geometry: np.ndarray) -> Donors | None:
    """Sharp, unobstructed photos near the target age, with the pose and expression of `geometry`."""
    database, catalog = task.database, task.database.catalog
    # The old people of public collections are mostly celebrities, whose skin is smoother than their years.
    age = task.population.nearest_covered(task.target_age + 12 * float(ramp(task.target_age, 45, 70)))
    misses = np.where(task.allowed, np.abs(growth(catalog.age) - growth(age)), np.inf)
    near = misses <= np.clip(np.sort(misses)[:_FEWEST_CANDIDATES][-1], 1.5 * _NEAR, 3 * _NEAR)
    summaries = [band_summary(database, band) for band in np.unique(cells_of(database).band[near])]
    if not summaries:
        return None
    rows, quality = (np.concatenate([summary[key] for summary in summaries]) for key in ("rows", "quality"))
    places = np.flatnonzero(near[rows])
    rows, scores = rows[places], _standardised(quality[places]).T
    # Without a gender, stubble must not be taken.
    group = replace(task.group, gender=task.subject.gender or "female")
    cost = (misses[rows] / _NEAR) ** 2 - 2 * np.minimum(scores[measure.SHARPNESS], 1)
    cost -= np.log(group.affinity(catalog.gender[rows], catalog.ethnicity[rows]))
    cost += scores[measure.HIDDEN] + 5 * np.maximum(scores[measure.GLASSES], 0)
    # Only the best so far are looked at closely, or a face would cost as much as the database is large.
    best = np.sort(np.argsort(cost, kind="stable")[:_MOST_CANDIDATES])
    rows, scores, cost, lines = rows[best], scores[:, best], cost[best], _lines_at(summaries, places[best])
    cost += 2 * np.linalg.norm((database.geometry[rows] - geometry)[:, :FACE_POINTS], axis=2).mean(axis=1)
    obstacles = [2 * scores[measure.FOREHEAD_HIDDEN], 0, 1.5 * np.maximum(scores[measure.BEARD], 0)]

    # Wrinkles run the same way in everyone. Lettering, fringes and frames cross them.
    usual = lines.mean(axis=0)
    grain = usual[..., :2] / (np.linalg.norm(usual[..., :2], axis=2, keepdims=True) + 0.05 * usual[..., 2:] + 1e-6)
    # Most fringes are too fair to be masked, and they would set the grain of the forehead.
    grain += (np.array([-1, 0], np.float32) - grain) * measure.in_cells(ramp(DOWN, -14, -22))[..., None]
    along = lines[..., 0] * grain[..., 0] + lines[..., 1] * grain[..., 1]
    against = np.maximum(lines[..., 2] - 1.5 * np.maximum(along, 0), 0) ** 2
    lined = 2 * ramp(task.target_age, 25, 65)
    ranked, bare = [], scores[measure.GLASSES] <= 0
    for zone, obstacle, most_lined in zip(ZONES, obstacles, (0.995, 0.9, 0.97), strict=True):
        with_grain, against_grain = (np.tensordot(part, measure.in_cells(zone), 2) for part in (along, against))
        foreign = _standardised(
            np.sqrt(against_grain) / (np.maximum(with_grain, 0) + np.median(np.abs(with_grain)) + 1e-6)
        )
        # The more lined the better, but for the last few in a hundred, whose lines are mostly rimless glasses.
        place = np.searchsorted(np.sort(with_grain[bare]), with_grain) / bare.sum()
        merit = np.interp(place, [0, 0.5, most_lined, 1], [-1, 0, 2, -2 if most_lined < 0.99 else 2])
        ranked.append(rows[np.argsort(cost + obstacle + 2 * foreign - lined * merit, kind="stable")])
    return Donors(ranked, grain.astype(np.float32))


def _lines_at(summaries: list[dict[str, np.ndarray]], places: np.ndarray) -> np.ndarray:
    """At ascending places in the bands laid end to end."""
    starts = np.cumsum([0, *(len(summary["rows"]) for summary in summaries)])
    each = np.split(places, np.searchsorted(places, starts[1:-1]))
    return np.concatenate(
        [summary["lines"][own - start] for summary, own, start in zip(summaries, each, starts[:-1], strict=True)]
    )


def _standardised(values: np.ndarray) -> np.ndarray:
    return np.clip((values - np.median(values, axis=0)) / (values.std(axis=0) + 1e-6), -2, 3)
