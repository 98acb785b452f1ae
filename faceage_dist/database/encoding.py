"""The global face model of a database, and its photos encoded in it."""

from dataclasses import asdict, dataclass

import numpy as np

from faceage_dist.database.colouring import in_colour, sample
from faceage_dist.database.population import Population, person_numbers
from faceage_dist.database.store import Database
from faceage_dist.faces.face import Face
from faceage_dist.faces.tone import tone_of
from faceage_dist.models.ages import growth
from faceage_dist.models.morphable import Code, FaceModel, fit_face_model, shape_vectors, texture_vector
from faceage_dist.models.pca import PCA

_FITTED_PHOTOS = 700
_FEW_PAIRED = 40
_BLOCK = 128
_STAGES = np.linspace(growth(0), growth(120), 36)
_GENDERS = ["", "female", "male"]


@dataclass(frozen=True)
class Encoding:
    """Codes are held as deviations from the trend: what is left of a face once its age and gender are taken out."""

    population: Population
    model: FaceModel
    rows: np.ndarray
    """The photos of people who have several."""
    deviations: Code
    trends: Code
    """(gender, stage, mode)."""

    def deviation(self, face: Face, age: float, gender: str, ethnicity: str) -> Code:
        database, left_out = self.population.database, self.population.left_out
        texture = in_colour(database, left_out, face.texture, ethnicity) if face.grey else face.texture
        shape, tone = self.model.encode(face.geometry, texture)
        stage, kind = growth(np.array([age])), np.array([_GENDERS.index(gender)])
        return shape - _along(self.trends[0], stage, kind)[0], tone - _along(self.trends[1], stage, kind)[0]


def encoding_of(population: Population) -> Encoding:
    """The model is fitted without the folds of the people left out; the others in those folds are still encoded."""
    database, catalog = population.database, population.database.catalog
    tag, outside = database.rows_without(population.left_out)

    def vectors(rows: np.ndarray) -> np.ndarray:
        blocks = (rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK))
        return np.array(
            [
                vector(row, texture[..., :3])
                for block in blocks
                for row, texture in zip(block, database.textures(block), strict=True)
            ]
        )

    def vector(row: int, texture: np.ndarray) -> np.ndarray:
        if catalog.grey[row]:
            texture = in_colour(database, population.left_out, texture, catalog.ethnicity[row])
        return texture_vector(tone_of(texture))

    def compute() -> dict[str, np.ndarray]:
        paired, aged = paired_rows(database), outside[np.isfinite(catalog.age[outside])]
        pool = np.intersect1d(paired, aged)
        fitted = sample(database, pool if len(pool) >= _FEW_PAIRED else aged, _FITTED_PHOTOS)
        shapes, textures = shape_vectors(database.geometry[fitted]), vectors(fitted)
        model = fit_face_model(shapes, textures, growth(catalog.age[fitted]))
        rest = np.setdiff1d(paired, fitted)
        blocks = [rest[start : start + _FITTED_PHOTOS] for start in range(0, len(rest), _FITTED_PHOTOS)]
        coded = [model.project(shapes, textures)]
        coded += [model.project(shape_vectors(database.geometry[block]), vectors(block)) for block in blocks]
        rows = np.concatenate([fitted, rest])
        stages = growth(catalog.age[rows])
        kinds = np.searchsorted(_GENDERS, catalog.gender[rows].tolist())
        known, places = np.isin(rows, aged), np.argsort(rows)[np.isin(np.sort(rows), paired)]
        arrays = {"rows": paired, "opening": model.opening}
        for part, pca, codes in zip(
            ("shape", "texture"), (model.shape, model.texture), zip(*coded, strict=True), strict=True
        ):
            code = np.concatenate(codes)
            trend = _trend(code[known], stages[known], kinds[known])
            arrays |= {f"{part}_{key}": np.atleast_1d(value) for key, value in asdict(pca).items()}
            arrays |= {f"{part}_trend": trend, f"{part}_deviation": (code - _along(trend, stages, kinds))[places]}
        return arrays

    stored = database.cached(f"face-model-{tag}", compute)
    shape, texture = (
        PCA(
            stored[f"{part}_mean"],
            stored[f"{part}_components"],
            stored[f"{part}_variances"],
            float(stored[f"{part}_total_variance"][0]),
        )
        for part in ("shape", "texture")
    )
    return Encoding(
        population,
        FaceModel(shape, texture, stored["opening"]),
        stored["rows"],
        (stored["shape_deviation"], stored["texture_deviation"]),
        (stored["shape_trend"], stored["texture_trend"]),
    )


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
