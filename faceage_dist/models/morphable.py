"""Morphable face and aging models (Hubball, Chen and Grant): geometry and texture each have a PCA of their own."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from faceage_dist.faces.markup import CANVAS, FACE_POINTS, REFERENCE, face_mask, with_head
from faceage_dist.faces.regions import DOWN, EYE_OPENINGS, TEETH, grown
from faceage_dist.faces.tone import HALF, fold, fringe, symmetric, tone_of, unfold, without_lighting
from faceage_dist.models.pca import PCA, fit_pca

SHAPE_MODES, TEXTURE_MODES = 24, 48
_SMALL = (HALF // 2, CANVAS[0] // 2)
_MODELLED = (grown(face_mask(), -3) & ~EYE_OPENINGS & ~TEETH & (DOWN > -30))[::2, :HALF:2]
_UPPER_LIP, _LOWER_LIP = [65, 64, 63], [60, 61, 62]


@dataclass(frozen=True)
class Traits:
    """A face or a change of one: offsets (P, 2) from the reference geometry, and a tone (H, W, 3)."""

    geometry: np.ndarray
    tone: np.ndarray

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(REFERENCE.shape), np.zeros((*CANVAS, 3), np.float32))

    def __add__(self, other: Self) -> "Traits":
        return Traits(self.geometry + other.geometry, self.tone + other.tone)

    def __sub__(self, other: Self) -> "Traits":
        return Traits(self.geometry - other.geometry, self.tone - other.tone)

    def __mul__(self, factor: float) -> "Traits":
        return Traits(self.geometry * factor, self.tone * np.float32(factor))


Code = tuple[np.ndarray, np.ndarray]
"""The shape and the texture coefficients of one face, or of many."""


def texture_vector(tone: np.ndarray) -> np.ndarray:
    tone = tone * (1 - fringe(tone))[..., None]
    return cv2.resize(fold(without_lighting(tone)), _SMALL, interpolation=cv2.INTER_AREA)[_MODELLED].ravel() / 2


def shape_vectors(geometry: np.ndarray) -> np.ndarray:
    return symmetric(geometry)[..., :FACE_POINTS, :].reshape(*geometry.shape[:-2], -1)


def mouth_gap(shapes: np.ndarray) -> np.ndarray:
    heights = shapes[..., 1::2]
    return (heights[..., _LOWER_LIP] - heights[..., _UPPER_LIP]).mean(axis=-1)


def _offsets(shape: np.ndarray) -> np.ndarray:
    return with_head(REFERENCE[:FACE_POINTS] + shape.reshape(-1, 2)) - REFERENCE


@dataclass(frozen=True)
class FaceModel:
    """The global face model. It sees a face without its turn, its light and the opening of its mouth."""

    shape: PCA
    texture: PCA
    opening: np.ndarray
    """How a shape moves as the lips part by one pixel."""

    def closed(self, shapes: np.ndarray) -> np.ndarray:
        return shapes - mouth_gap(shapes)[..., None] * self.opening

    def keep_expression(self, change: Traits) -> Traits:
        """`change` less whatever would open or close the mouth."""
        return Traits(_offsets(self.closed(change.geometry[:FACE_POINTS].ravel())), change.tone)

    def encode(self, geometry: np.ndarray, texture: np.ndarray) -> Code:
        return self.project(shape_vectors(geometry), texture_vector(tone_of(texture)))

    def project(self, shapes: np.ndarray, textures: np.ndarray) -> Code:
        return self.shape.project(self.closed(shapes)), self.texture.project(textures)

    def change(self, difference: Code) -> Traits:
        """The change of face that a difference of two codes stands for."""
        small = np.zeros((*_MODELLED.shape, 3), np.float32)
        small[_MODELLED] = (difference[1] @ self.texture.components).reshape(-1, 3)
        tone = cv2.resize(unfold(small), CANVAS[::-1], interpolation=cv2.INTER_CUBIC)
        return Traits(_offsets(difference[0] @ self.shape.components), tone)


def fit_face_model(shapes: np.ndarray, textures: np.ndarray, stages: np.ndarray) -> FaceModel:
    gaps = mouth_gap(shapes)
    # Age is fitted beside the gap: those who smile in a database are not of every age alike.
    causes = np.column_stack([gaps, np.vander(stages - stages.mean(), 3)])
    opening = np.linalg.lstsq(causes, shapes)[0][0] if gaps.std() > 0.5 else np.zeros(shapes.shape[1])
    closed = shapes - gaps[:, None] * opening
    return FaceModel(fit_pca(closed, SHAPE_MODES), fit_pca(textures, TEXTURE_MODES), opening)


@dataclass(frozen=True)
class LocalModels:
    """For the shapes or the textures of some example pairs: face models at both ages, and the aging model."""

    before: PCA
    after: PCA
    aging: PCA

    def within_examples(self, start: np.ndarray, change: np.ndarray) -> np.ndarray:
        """`change`, cut where it would lead further from the later examples than three deviations, or than `start`."""
        origin, reached = self.after.project(start), self.after.project(start + change)
        limit = np.maximum(3 * np.sqrt(self.after.variances), np.abs(origin))
        return change + (np.clip(reached, -limit, limit) - reached) @ self.after.components


def fit_local_models(firsts: np.ndarray, seconds: np.ndarray, weights: np.ndarray, modes: int) -> LocalModels:
    return LocalModels(*(fit_pca(rows, modes, weights) for rows in (firsts, seconds, seconds - firsts)))
