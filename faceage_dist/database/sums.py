"""Sums of tones by age and group: the precomputed form of the global, gender and ethnic-group models.

The sums are integers, so taking a person's photos out again is exact.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from faceage_dist.database.population import Population
from faceage_dist.database.store import Database
from faceage_dist.faces.markup import CANVAS, REFERENCE
from faceage_dist.faces.quality import photo_quality
from faceage_dist.faces.tone import HALF, fold, fringe, tone_of
from faceage_dist.models.ages import growth

_UNIT = 512
_BAND_WIDTH = 0.1
_MOST_GROUPS = 12
_FINE_UNIT = 1 << 30


@dataclass(frozen=True)
class Cells:
    """Each row's age band (-1 without an age) and stratum: its source, gender and ethnic group together."""

    band: np.ndarray
    stratum: np.ndarray


def cells_of(database: Database) -> Cells:
    def compute() -> dict[str, np.ndarray]:
        catalog = database.catalog
        stratum = np.zeros(len(catalog.age), np.int64)
        for labels in (catalog.source, catalog.gender, catalog.ethnicity):
            _, numbers, counts = np.unique(labels, return_inverse=True, return_counts=True)
            # Rare labels share one stratum, or free-form ones would make the sums as large as the database.
            common = np.isin(numbers, np.argsort(-counts, kind="stable")[:_MOST_GROUPS])
            stratum = stratum * (len(counts) + 1) + np.where(common, numbers + 1, 0)
        return {"band": np.nan_to_num(growth(catalog.age) // _BAND_WIDTH, nan=-1).astype(int), "stratum": stratum}

    return Cells(**database.cached("cells", compute))


@dataclass(frozen=True)
class Census:
    """A population by cell, for the cells that hold any of its photos."""

    cell: np.ndarray
    """Each row's cell, or -1 if it is not in the population."""
    samples: np.ndarray
    """A row of each cell."""
    counts: np.ndarray
    stages: np.ndarray
    geometry: np.ndarray
    """Like `stages`, each cell's mean."""


def census_of(population: Population) -> Census:
    """The whole database's totals less those of the people left out, so that its size hardly matters."""
    database = population.database

    def totals(cell: np.ndarray, rows: np.ndarray) -> np.ndarray:
        stages, geometry = growth(database.catalog.age[rows]), database.geometry[rows].reshape(-1, REFERENCE.size)
        summed = np.zeros((cell.max() + 1, 1 + REFERENCE.size), np.int64)
        np.add.at(summed, cell[rows], np.rint(np.c_[stages, geometry] * _FINE_UNIT).astype(np.int64))
        return summed

    def compute() -> dict[str, np.ndarray]:
        cells = cells_of(database)
        cell, rows = np.full(len(database), -1), np.flatnonzero(cells.band >= 0)
        _, first, cell[rows] = np.unique(cells.stratum[rows] * 1000 + cells.band[rows], True, True)
        return {"cell": cell, "samples": rows[first], "counts": np.bincount(cell[rows]), "totals": totals(cell, rows)}

    cell, samples, counts, summed = database.cached("census", compute).values()
    gone = np.flatnonzero(~population.usable & (cell >= 0))
    counts, samples = counts - np.bincount(cell[gone], minlength=len(counts)), samples.copy()
    held = counts > 0
    for number in np.flatnonzero(held & ~population.usable[samples]):
        samples[number] = np.argmax(population.usable & (cell == number))
    means = (summed - totals(cell, gone))[held] / _FINE_UNIT / counts[held, None]
    cell = np.where(population.usable, (np.cumsum(held) - 1)[cell], -1)
    return Census(cell, samples[held], counts[held], means[:, 0], means[:, 1:].reshape(-1, *REFERENCE.shape))


def contribution(texture: np.ndarray, grey: bool) -> np.ndarray:
    """What a stored texture adds to a sum, folded: three tones, then its weights for brightness and for colour."""
    tone = tone_of(texture[..., :3])
    weight = (1 - fringe(tone)) * (texture[..., 3] > 0) * np.float32(_UNIT)
    whole = np.rint(cv2.merge([tone * weight[..., None], weight, weight])).astype(np.int16)
    if grey:
        whole[..., [1, 2, 4]] = 0
    return fold(whole)


def band_summary(database: Database, band: int) -> dict[str, np.ndarray]:
    """One age band: its `strata` with their `sums`, and its `rows` with their `quality` and `lines`."""

    def compute() -> dict[str, np.ndarray]:
        cells = cells_of(database)
        rows = np.flatnonzero(cells.band == band)
        strata, places = np.unique(cells.stratum[rows], return_inverse=True)
        sums = np.zeros((len(strata), CANVAS[0], HALF, 5), np.int32)
        quality = []
        for row, place, texture in zip(rows, places, database.each_texture(rows), strict=True):
            sums[place] += contribution(texture, database.catalog.grey[row])
            quality.append(photo_quality(texture))
        measures, lines = (np.array(part, np.float32) for part in zip(*quality, strict=True))
        return {"strata": strata, "sums": sums, "rows": rows, "quality": measures, "lines": lines}

    return database.cached(f"band-{band}", compute)


def cell_sum(population: Population, band: int, stratum: int) -> np.ndarray:
    """The sum over one band and stratum, without the people left out."""
    database, cells = population.database, cells_of(population.database)
    summary = band_summary(database, band)
    total = summary["sums"][np.searchsorted(summary["strata"], stratum)]
    rows = summary["rows"]
    if len(barred := rows[~population.usable[rows] & (cells.stratum[rows] == stratum)]):
        for row, texture in zip(barred, database.textures(barred), strict=True):
            total = total - contribution(texture, database.catalog.grey[row])
    return total
