"""Fit, once after an import, what every later job would otherwise wait for."""

from contextlib import suppress

import numpy as np

from faceage_dist.database.encoding import encoding_of
from faceage_dist.database.estimators import estimator
from faceage_dist.database.population import Population
from faceage_dist.database.store import Database
from faceage_dist.database.sums import band_summary, cells_of
from faceage_dist.errors import InputError
from faceage_dist.runtime.progress import progress

_SLOW_TO_FIT = 2000
"""From this many photos, the age estimator is too costly for every worker of a batch to fit at once."""


def prepare(database: Database) -> None:
    """The sums behind the global, gender and ethnic-group models, the global face model, and the age estimator."""
    population = Population(database)
    bands = np.unique(cells_of(database).band[population.usable])
    for band in progress(bands, len(bands), "Averaging by age"):
        band_summary(database, band)
    if len(bands):
        encoding_of(population)
    if population.usable.sum() >= _SLOW_TO_FIT:
        with suppress(InputError):  # many photos of too few people
            estimator(database)
