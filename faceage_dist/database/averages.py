"""The average face at any real age, and the change between two ages, from every photo, single ones too."""

from dataclasses import dataclass

import numpy as np

from faceage_dist.database.population import Population, person_numbers
from faceage_dist.database.sums import cell_sum, cells_of, census_of
from faceage_dist.faces.regions import ramp
from faceage_dist.faces.tone import blur, symmetric, unfold
from faceage_dist.models.ages import growth
from faceage_dist.models.morphable import Traits

_NARROWEST = 0.1
_ENOUGH_PHOTOS = 10
_FULL_STRATUM = 40
_OTHER_GENDER = 1e-3
_OTHER_GROUP = 0.5
_NEGLIGIBLE = 0.004


@dataclass(frozen=True)
class Group:
    """Whose photos count most. An empty label prefers nobody."""

    gender: str = ""
    ethnicity: str = ""
    strict: bool = False
    """Whether other ethnic groups count as little as the other gender does."""

    def affinity(self, genders: np.ndarray, ethnicities: np.ndarray) -> np.ndarray:
        # Other people keep a little weight, so that they take over where the group has no photos.
        weights = np.ones(len(genders))
        if self.gender:
            weights[genders != self.gender] *= _OTHER_GENDER
        if self.ethnicity:
            weights[ethnicities != self.ethnicity] *= _OTHER_GENDER if self.strict else _OTHER_GROUP
        return weights


@dataclass(frozen=True)
class Average:
    traits: Traits
    people: int
    years_off: float
    """The mean distance of the photos' ages from the age asked for."""


def averages(population: Population, group: Group, ages: list[float]) -> list[Average]:
    """The average face at each of `ages`, all of one mix of sources and groups, so that they differ by age alone."""
    database, cells = population.database, cells_of(population.database)
    catalog, census = database.catalog, census_of(population)
    samples, counts, stages = census.samples, census.counts, census.stages
    stratum_of = np.unique(cells.stratum[samples], return_inverse=True)[1]
    affinity = group.affinity(catalog.gender[samples], catalog.ethnicity[samples])

    offsets = stages - growth(np.array(ages))[:, None]
    widths = [_width(offset, counts * affinity / affinity.max()) for offset in offsets]
    near = np.array([counts * _bell(offset, width) for offset, width in zip(offsets, widths, strict=True)]) + 1e-12
    masses = np.array([np.bincount(stratum_of, row) for row in near])
    # A stratum counts by the age at which it is thinnest, and no large one drowns the rest.
    shared = 1 / (1 / masses).sum(axis=0)
    shared = shared / np.sqrt(1 + shared / _FULL_STRATUM)

    found = []
    for age, offset, width, closeness, mass in zip(ages, offsets, widths, near, masses, strict=True):
        weights = _centred(affinity * closeness * (shared / mass + 1e-3)[stratum_of], offset, width)
        weights[weights < _NEGLIGIBLE * weights.max()] = 0
        per_photo = weights / weights.sum() / counts
        photos = np.flatnonzero(np.append(weights > 0, False)[census.cell])
        shares = per_photo[census.cell[photos]]
        total = sum(
            np.multiply(cell_sum(population, cells.band[sample], cells.stratum[sample]), share, dtype=np.float32)
            for sample, share in zip(samples[weights > 0], per_photo[weights > 0], strict=True)
        )
        geometry = np.tensordot(per_photo * counts, census.geometry, 1)
        traits = Traits(symmetric(geometry), mean_tone(np.asarray(total)))
        people = int(np.count_nonzero(np.bincount(person_numbers(database)[photos])))
        found.append(Average(traits, people, float(shares @ np.abs(catalog.age[photos] - age))))
    return found


def mean_tone(total: np.ndarray) -> np.ndarray:
    """The tone of a weighted sum of contributions. It fades out where few photos cover, as above tight crops."""
    coverage = unfold(total[..., 3]) / total[..., 3].max()
    trust = np.minimum(ramp(blur(coverage, 4), 0.35, 0.8), ramp(coverage, 0.1, 0.4))
    return unfold(total[..., :3] / (total[..., [3, 4, 4]] + 1e-2)) * trust[..., None]


def _bell(offsets: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-0.5 * (offsets / width) ** 2)


def _width(offsets: np.ndarray, counts: np.ndarray) -> float:
    widths = _NARROWEST * 1.2 ** np.arange(8)
    return next((width for width in widths if counts @ _bell(offsets, width) >= _ENOUGH_PHOTOS), widths[-1])


def _centred(weights: np.ndarray, offsets: np.ndarray, width: float) -> np.ndarray:
    """`weights` tilted until their mean age is the one asked for: databases are far from even in age."""
    tilts = np.linspace(-2, 2, 41) / width
    tilted = weights * np.exp(np.clip(tilts[:, None] * offsets, -8, 8))
    tilt = np.interp(0, tilted @ offsets / tilted.sum(axis=1), tilts)
    return weights * np.exp(np.clip(tilt * offsets, -8, 8))
