"""What a database covers, from its catalog alone."""

from collections import Counter, defaultdict
from itertools import pairwise
from typing import Any

import numpy as np

from faceage_dist.database.catalog import Catalog

_BAND_STARTS = [0, 3, 6, 10, 15, 20, 30, 40, 50, 60, 70, 80]
_BANDS = [f"{start}-{end - 1}" for start, end in pairwise(_BAND_STARTS)] + ["80+", "unknown"]


def coverage(catalog: Catalog) -> dict[str, Any]:
    """Counts of photos and people: in all, by source, gender and group, and each of those by age."""
    known = ~np.isnan(catalog.age)
    bands = np.where(known, np.searchsorted(_BAND_STARTS, catalog.age, side="right") - 1, len(_BANDS) - 1).tolist()
    people = catalog.person.tolist()

    def counts(rows: list[int]) -> dict[str, Any]:
        by_band = Counter(bands[row] for row in rows)
        return {
            "photos": len(rows),
            "subjects": len({people[row] for row in rows}),
            "by_age": {_BANDS[band]: by_band[band] for band in sorted(by_band)},
        }

    def grouped(values: np.ndarray) -> dict[str, Any]:
        rows = defaultdict(list)
        for row, value in enumerate(values.tolist()):
            rows[value or "unknown"].append(row)
        return {value: counts(rows[value]) for value in sorted(rows, key=lambda value: (value == "unknown", value))}

    dated = set(zip(catalog.person[known].tolist(), catalog.age[known].tolist(), strict=True))
    ages_each = Counter(person for person, _ in dated)
    return {
        **counts(list(range(len(catalog)))),
        "age_range": [catalog.age[known].min().item(), catalog.age[known].max().item()] if known.any() else None,
        "subjects_at_several_ages": sum(count > 1 for count in ages_each.values()),
        "grey": int(catalog.grey.sum()),
        "points": dict(Counter(catalog.points_origin.tolist())),
        "sources": grouped(catalog.source),
        "genders": grouped(catalog.gender),
        "ethnicities": grouped(catalog.ethnicity),
    }
