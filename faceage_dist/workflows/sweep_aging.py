"""The work of an aging sweep: age each pair's source photo with each cell's settings, and score the pictures."""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from faceage_dist.aging.method import Task
from faceage_dist.aging.methods import method_named
from faceage_dist.aging.pipeline import AgedFace, render
from faceage_dist.aging.subject import subject_from_row
from faceage_dist.database.store import Database
from faceage_dist.errors import FaceageError, InputError
from faceage_dist.evaluation.judges import HOW_TO_INSTALL, judges_installed, prepare_judges
from faceage_dist.evaluation.metrics import (
    aging_curves,
    aging_figures,
    best_and_worst,
    figures_by_group,
    gains_by_group,
)
from faceage_dist.evaluation.pairs import Pair, folds_first, select_pairs, stable_hash
from faceage_dist.evaluation.ranking import UNCHANGED
from faceage_dist.evaluation.scoring import Row, Scorer, read_real_photos
from faceage_dist.report.cases import aging_case
from faceage_dist.report.comparison import Case
from faceage_dist.runtime.executor import Executor, InProcess
from faceage_dist.runtime.progress import progress, say
from faceage_dist.runtime.results import Outcome, Results
from faceage_dist.settings import Settings, make_settings
from faceage_dist.workflows.preparation import for_workers
from faceage_dist.workflows.sweep_file import Cell, Sweep

RENDER_SETTINGS = {"shape_strength", "texture_strength", "warp", "ga", "finish"}
"""What no method reads."""
MAX_PICTURES = 1_000_000
_PICTURES_AN_ITEM = 16

_subject = lru_cache(maxsize=2)(subject_from_row)


@dataclass(frozen=True, slots=True)
class Item:
    pair: Pair
    variants: tuple[Settings, ...]
    """Settings that differ only in how one change is rendered. None at all stands for the unchanged photo."""


class AgingStudy:
    figures = staticmethod(aging_figures)

    def __init__(self, sweep: Sweep, cells: list[Cell], database: Database) -> None:
        self._database, self._cells = database, cells
        self._pairs = folds_first(database.catalog, select_pairs(database.catalog, sweep.pairs))
        if (pictures := len(self._pairs) * len(cells)) > MAX_PICTURES:
            raise InputError(
                f"that is {pictures:,} pictures, and the limit is {MAX_PICTURES:,}: take a sample of the pairs"
            )
        self._judged = judges_installed() if sweep.judges is None else sweep.judges
        if self._judged:
            prepare_judges()
        elif sweep.judges is None:
            say(f"Measuring landmark and texture errors alone. For age error and rank-1, {HOW_TO_INSTALL}.")
        self.pinned: dict[str, Any] = {"judges": self._judged}
        people = {database.catalog.person[pair.source] for pair in self._pairs}
        self.facts = self.pinned | {
            "choice": sweep.pairs.model_dump(),
            "pairs": len(self._pairs),
            "people": len(people),
        }
        # A source photo's items follow one another, so that its face and its person's models are still at hand.
        groups = {UNCHANGED: ()} | _sharing_a_change(cells)
        self.items = {
            f"{pair.source}-{pair.target}-{name}": Item(pair, variants)
            for pair in self._pairs
            for name, variants in groups.items()
        }

    def shared(self, executor: Executor) -> Scorer:
        readings = read_real_photos(self._database, executor, self._pairs) if self._judged else None
        return Scorer(for_workers(self._database, executor), readings)

    @staticmethod
    def work(scorer: Scorer, item: Item) -> Outcome:
        if not item.variants:
            return Outcome({"rows": [scorer.unchanged(item.pair) | {"seconds": 0}]})
        started = time.thread_time()
        pictures = _age_pair(scorer.database, item.pair, item.variants)
        seconds = (time.thread_time() - started) / len(pictures)
        rows = [
            scorer.score(item.pair, aged.pixels, aged.landmarks)
            | {"basis": aged.record.get("basis", ""), "seconds": seconds}
            for aged in pictures
        ]
        return Outcome({"rows": rows})

    def rows(self, results: Results) -> dict[Settings | None, list[Row]]:
        # In the order of storage: the items of a run that was widened a few times are spread over its blocks.
        stored = {result.key: (_compact(result.record), result.error) for result in results if result.key in self.items}
        rows: dict[Settings | None, list[Row]] = defaultdict(list)
        for key, item in sorted(self.items.items(), key=lambda keyed: keyed[1].pair):
            made, error = stored.pop(key)
            if error is not None:
                if not item.variants:
                    raise FaceageError(f"{self._database.catalog.name[item.pair.source]} can't be scored: {error}")
                unchanged = rows[None][-1]
                made = [unchanged] * len(item.variants)
            for settings, row in zip(item.variants or [None], made, strict=True):
                rows[settings].append(row | {"status": "ok" if error is None else "failed", "error": error or ""})
        return rows

    def details(self, rows: Mapping[str, list[Row]]) -> Iterator[dict[str, Any]]:
        unchanged = figures_by_group(rows[UNCHANGED])
        for name, own in rows.items():
            failures = Counter(row["error"] for row in own if row["status"] == "failed")
            yield {
                "failed": failures.total(),
                "failures": dict(failures.most_common(10)),
                "cpu_seconds_a_picture": float(np.mean([row["seconds"] for row in own])),
                "splits": gains_by_group(own, None if name == UNCHANGED else unchanged),
                "curves": aging_curves(own),
                "cases": best_and_worst(own),
            }

    def cases(self, entry: dict[str, Any], rows: list[Row]) -> dict[str, list[Case]]:
        """A sweep keeps no pictures, so these few are made again."""
        database, (best, worst) = self._database, entry["cases"].values()
        shown = [*best, *(row for row in worst if row not in best)]
        made = [
            aging_case(database, row, render_case(database, entry, row))
            for row in progress(shown, len(shown), "report")
        ]
        return {end: [made[shown.index(row)] for row in own] for end, own in entry["cases"].items()}


def _compact(record: dict[str, Any]) -> list[Row]:
    """A large sweep holds a million rows, and lists of floats would be most of their size."""
    return [
        {name: np.array(value, np.float32) if isinstance(value, list) else value for name, value in row.items()}
        for row in record.get("rows", [])
    ]


def _sharing_a_change(cells: list[Cell]) -> dict[str, tuple[Settings, ...]]:
    """The distinct settings in groups that need one call of the method, each named by a hash of all that is in it."""
    alike = defaultdict(list)
    for settings in dict.fromkeys(cell.settings for cell in cells):
        alike[settings.model_dump_json(exclude=RENDER_SETTINGS)].append(settings)
    groups = [
        tuple(variants[start : start + _PICTURES_AN_ITEM])
        for variants in alike.values()
        for start in range(0, len(variants), _PICTURES_AN_ITEM)
    ]
    return {f"{stable_hash(json.dumps([each.model_dump() for each in group])):x}": group for group in groups}


def _age_pair(database: Database, pair: Pair, variants: Sequence[Settings]) -> list[AgedFace]:
    subject, target_age = _subject(database, pair.source), float(database.catalog.age[pair.target])
    tasks = [Task(subject, target_age, database, settings, InProcess()) for settings in variants]
    change = method_named(variants[0].method)(tasks[0])
    return [render(task, change) for task in tasks]


def render_case(database: Database, entry: dict[str, Any], row: Row) -> np.ndarray:
    """The picture behind a row of results.csv or a best or worst case, given its cell's entry in the ranking."""
    pair = Pair(int(row["source_row"]), int(row["target_row"]))
    if entry["cell"] == UNCHANGED or row["status"] == "failed":
        return database.photo(pair.source).pixels
    return _age_pair(database, pair, [make_settings(entry["settings"] | {"seed": row["seed"]})])[0].pixels
