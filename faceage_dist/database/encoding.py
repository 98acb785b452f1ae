"""The global face model of a database, and its photos encoded in it."""

from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from faceage_dist.database.colouring import in_colour, sample
from faceage_dist.database.population import Population, person_numbers
from faceage_dist.database.store import Database
from faceage_dist.faces.face import Face
from faceage_dist.faces.tone import tone_of
from faceage_dist.models.ages import growth
from faceage_dist.models.morphable import Code, FaceModel, fit_face_model, shape_vectors, texture_vector
from faceage_dist.models.pca import PCA
from faceage_dist.runtime.progress import progress

_FITTED_PHOTOS = 700
_FEW_PAIRED = 40
_PARTS = ("shape", "texture")
_STAGES = np.linspace(growth(0), growth(120), 36)
_GENDERS = ["", "female", "male"]


@dataclass(frozen=True)
class Encoding:
    """Codes are held as deviations from the trend: what is left of a face once its age and gender are taken out."""

    population: Population
    model: FaceModel

    @cached_property
    def _encoded(self) -> dict[str, np.ndarray]:
        """Only for those who ask, as it reads every photo."""
        tag = self.population.database.rows_without(self.population.left_out)[0]
        return self.population.database.cached(f"face-codes-{tag}", lambda: _encode(self.population, self.model))

    @property
    def rows(self) -> np.ndarray:
        """The photos of people who have several."""
        return self._encoded["rows"]

    @property
    def deviations(self) -> Code:
        return self._encoded["shape_deviation"], self._encoded["texture_deviation"]

    @property
    def trends(self) -> Code:
        """(gender, stage, mode)."""
        return self._encoded["shape_trend"], self._encoded["texture_trend"]

    def deviation(self, face: Face, age: float, gender: str, ethnicity: str) -> Code:
        database, left_out = self.population.database, self.population.left_out
        texture = in_colour(database, left_out, face.texture, ethnicity) if face.grey else face.texture
        shape, tone = self.model.encode(face.geometry, texture)
        stage, kind = growth(np.array([age])), np.array([_GENDERS.index(gender)])
        return shape - _along(self.trends[0], stage, kind)[0], tone - _along(self.trends[1], stage, kind)[0]


def encoding_of(population: Population) -> Encoding:
    """The model is fitted without the folds of the people left out; the others in those folds are still encoded."""
    stored = _fitted(population)
    shape, texture = (
        PCA(
            stored[f"{part}_mean"],
            stored[f"{part}_components"],
            stored[f"{part}_variances"],
            float(stored[f"{part}_total_variance"][0]),
        )
        for part in _PARTS
    )
    return Encoding(population, FaceModel(shape, texture, stored["opening"]))


def _fitted(population: Population) -> dict[str, np.ndarray]:
    """The model's arrays, and the `rows` that it was fitted on with their codes."""
    database, catalog = population.database, population.database.catalog
    tag, outside = database.rows_without(population.left_out)

    def compute() -> dict[str, np.ndarray]:
        aged = outside[np.isfinite(catalog.age[outside])]
        pool = np.intersect1d(paired_rows(database), aged)
        rows = sample(database, pool if len(pool) >= _FEW_PAIRED else aged, _FITTED_PHOTOS)
        vectors = _vectors(population, rows)
        model = fit_face_model(*vectors, growth(catalog.age[rows]))
        arrays = {"rows": rows, "opening": model.opening}
        for part, pca, codes in zip(_PARTS, (model.shape, model.texture), model.project(*vectors), strict=True):
            arrays |= {f"{part}_{key}": np.atleast_1d(value) for key, value in asdict(pca).items()}
            arrays[f"{part}_codes"] = codes
        return arrays

    return database.cached(f"face-modes-{tag}", compute)


def _encode(population: Population, model: FaceModel) -> dict[str, np.ndarray]:
    database, catalog = population.database, population.database.catalog
    fitted, paired = _fitted(population), paired_rows(database)
    rest = np.setdiff1d(paired, fitted["rows"])
    blocks = [rest[start : start + _FITTED_PHOTOS] for start in range(0, len(rest), _FITTED_PHOTOS)]
    coded = [(fitted["shape_codes"], fitted["texture_codes"])]
    coded += [model.project(*_vectors(population, block)) for block in progress(blocks, len(blocks), "Encoding faces")]
    rows = np.concatenate([fitted["rows"], rest])
    stages = growth(catalog.age[rows])
    kinds = np.searchsorted(_GENDERS, catalog.gender[rows].tolist())
    known = np.isin(rows, database.rows_without(population.left_out)[1])
    places = np.argsort(rows)[np.isin(np.sort(rows), paired)]
    arrays = {"rows": paired}
    for part, codes in zip(_PARTS, zip(*coded, strict=True), strict=True):
        code = np.concatenate(codes)
        trend = _trend(code[known], stages[known], kinds[known])
        arrays |= {f"{part}_trend": trend, f"{part}_deviation": (code - _along(trend, stages, kinds))[places]}
    return arrays


def _vectors(population: Population, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    database, catalog = population.database, population.database.catalog

    def vector(row: int, texture: np.ndarray) -> np.ndarray:
        if catalog.grey[row]:
            texture = in_colour(database, population.left_out, texture, catalog.ethnicity[row])
        return texture_vector(tone_of(texture))

    textures = [vector(row, texture[..., :3]) for row, texture in zip(rows, database.each_texture(rows), strict=True)]
    return shape_vectors(database.geometry[rows]), np.array(textures)


def paired_rows(database: Database) -> np.ndarray:
    aged = np.flatnonzero(np.isfinite(database.catalog.age))
    people = person_numbers(database)[aged]
    return aged[np.bincount(people)[people] > 1]


def _trend(codes: np.ndarray, stages: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Local straight lines through the codes by age, for everyone and for each gender."""
    trend = np.zeros((len(_GENDERS), len(_STAGES), codes.shape[1]))
    for kind, place in np.ndindex(trend.shape[:2]):
        offsets = stages - np.clip(_STAGES[place], stages.min(), stages.max())
        weights = (np.exp(-0.5 * (offsets / 0.2) ** 2) + 1e-6) * np.where((kinds == kind) | (kind == 0), 1, 0.05)
        design = np.stack([np.ones_like(offsets), offsets])
        trend[kind, place] = np.linalg.solve(
            (design * weights) @ design.T + np.diag([0, 0.05]), (design * weights) @ codes
        )[0]
    return trend


def _along(trend: np.ndarray, stages: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    place = np.interp(stages, _STAGES, np.arange(len(_STAGES)) * (1 - 1e-9))
    below, share = place.astype(int), (place % 1)[:, None]
    return trend[kinds, below] * (1 - share) + trend[kinds, below + 1] * share
