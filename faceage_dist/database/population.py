"""The photos that may be learned from: those of known age, less the people left out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceage_dist.database.store import Database
from faceage_dist.errors import InputError
from faceage_dist.models.ages import growth

_LONGEST_REACH = 0.3
_YEARS_PAST_THE_ENDS = 2


@dataclass(frozen=True)
class Population:
    database: Database
    left_out: frozenset[str] = frozenset()
    barred: frozenset[str] = frozenset()
    """Kept from averages and examples, but not from the modes of the face model."""

    @cached_property
    def usable(self) -> np.ndarray:
        """For each row of the database, whether it belongs."""
        catalog = self.database.catalog
        return np.isfinite(catalog.age) & ~np.isin(catalog.person, list(self.left_out | self.barred))

    @cached_property
    def covered(self) -> list[tuple[float, float]]:
        """The ranges of age that have photos near them."""
        ages = np.unique(self.database.catalog.age[self.usable])
        runs = np.split(ages, np.flatnonzero(np.diff(growth(ages)) > 2 * _LONGEST_REACH) + 1) if len(ages) else []
        return [(max(run[0] - _YEARS_PAST_THE_ENDS, 0), run[-1] + _YEARS_PAST_THE_ENDS) for run in runs]

    def nearest_covered(self, age: float) -> float:
        return min((float(np.clip(age, *span)) for span in self.covered), key=lambda at: abs(at - age), default=age)

    def require(self, *ages: float) -> None:
        for age in ages:
            if any(low <= age <= high for low, high in self.covered):
                continue
            spans = " and ".join(f"{low:g} to {high:g}" for low, high in self.covered)
            covers = f"it covers ages {spans}" if spans else "it has no photo of another person at a known age"
            raise InputError(f"{self.database.location}: no photos near age {age:g}: {covers}")


def person_numbers(database: Database) -> np.ndarray:
    """A number for each row's person."""
    numbered = database.cached("people", lambda: {"number": np.unique(database.catalog.person, return_inverse=True)[1]})
    return numbered["number"]
