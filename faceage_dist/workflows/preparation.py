"""Fit, once after an import, what every later job would otherwise wait for."""

import numpy as np

from faceage_dist.database.encoding import encoding_of
from faceage_dist.database.population import Population
from faceage_dist.database.store import Database
from faceage_dist.database.sums import band_summary, cells_of
from faceage_dist.runtime.progress import progress


def prepare(database: Database) -> None:
    """The sums behind the global, gender and ethnic-group models, and the global face model."""
    population = Population(database)
    bands = np.unique(cells_of(database).band[population.usable])
    for band in progress(bands, len(bands), "Averaging by age"):
        band_summary(database, band)
    if len(bands):
        encoding_of(population)
