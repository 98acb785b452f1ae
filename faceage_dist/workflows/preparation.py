"""Fit or load, once, what every face of a job would otherwise wait for."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from faceage_dist.database.caches import unshared
from faceage_dist.database.encoding import encoding_of
from faceage_dist.database.estimators import estimator
from faceage_dist.database.population import Population
from faceage_dist.database.store import Database
from faceage_dist.database.sums import band_summary, cells_of, census_of
from faceage_dist.errors import InputError
from faceage_dist.runtime.executor import Executor, InProcess
from faceage_dist.runtime.progress import progress
from faceage_dist.runtime.threads import single_threaded

_SLOW_TO_FIT = 2000
"""From this many photos, the age estimator would keep the first face waiting."""


def prepare(database: Database, threads: int = 1) -> None:
    """The sums behind the global, gender and ethnic-group models, the global face model, and the age estimator."""
    single_threaded()
    population = Population(database)
    bands = np.unique(cells_of(database).band[population.usable])
    for _ in progress(InProcess(threads).map(band_summary, database, bands), len(bands), "Averaging by age"):
        pass
    if len(bands):
        _ = encoding_of(population).rows
    if population.usable.sum() >= _SLOW_TO_FIT:
        with suppress(InputError):  # many photos of too few people
            estimator(database)


def for_workers(database: Database, executor: Executor) -> Database:
    """With the caches that can't be mapped from a disk: in Ray's object store, a machine's actors share one copy."""
    if isinstance(executor, InProcess):
        return database
    cells_of(database)  # any cache shows whether they can be mapped
    if not unshared(database.folder, database.state):
        return database
    prepare(database)
    _ = database.geometry, census_of(Population(database))
    return replace(database, carried=unshared(database.folder, database.state))
