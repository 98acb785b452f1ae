"""The colour appearance model (Bukar and Ugail): PCAs of shape, I1, I2 and I3, joined by a second PCA."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from faceage_dist.faces.markup import CANVAS, FACE_POINTS, face_mask
from faceage_dist.models.features import Features
from faceage_dist.models.pca import PCA, fit_pca
from faceage_dist.models.procrustes import align, procrustes_mean

CHANNELS = ("i1", "i2", "i3")
PARTS = ("shape", *CHANNELS)
PART_MODES, COMBINED_MODES = 60, 120
FROM_RGB = np.array([[1 / 3, 1 / 3, 1 / 3], [1 / 2, 0, -1 / 2], [-1 / 4, 1 / 2, -1 / 4]], np.float32)

_SIZE = (CANVAS[1] // 2, CANVAS[0] // 2)
_INSIDE = cv2.resize(face_mask().view(np.uint8) * 255, _SIZE, interpolation=cv2.INTER_AREA) > 127
_PIXELS = np.flatnonzero(_INSIDE)
_AVERAGING = np.full(len(_PIXELS), 1 / len(_PIXELS), np.float32)
_LEAST_SPREAD = 1


def _channels(texture: np.ndarray) -> np.ndarray:
    """I1, I2 and I3 of the face at half the canvas's size, each less its own mean: (3, pixels)."""
    small = cv2.resize(texture, _SIZE, interpolation=cv2.INTER_AREA).reshape(_INSIDE.size, -1)
    channels = FROM_RGB @ small.take(_PIXELS, axis=0)[:, :3].T.astype(np.float32, order="C")
    return channels - (channels @ _AVERAGING)[:, None]


def _spreads(channels: np.ndarray) -> np.ndarray:
    return np.sqrt(channels**2 @ _AVERAGING)[:, None]


def appearance_features(geometry: np.ndarray, texture: np.ndarray, grey: bool) -> Features:
    """The shape and the normalised channels. I2 and I3 of a grey photo are zero, and stay so."""
    channels = _channels(texture)
    channels[1:] *= not grey
    channels /= np.maximum(_spreads(channels), _LEAST_SPREAD)
    return {"shape": geometry[:FACE_POINTS], **dict(zip(CHANNELS, channels, strict=True))}


def add_to_texture(texture: np.ndarray, change: Features) -> np.ndarray:
    """`texture`, with all its own detail, plus a change of the normalised channels at its own contrast."""
    channels = np.stack([change[name] for name in CHANNELS]) * _spreads(_channels(texture))
    small = np.zeros((*_INSIDE.shape, 3), np.float32)
    small[_INSIDE] = np.linalg.solve(FROM_RGB, channels).T
    return np.clip(np.rint(texture + cv2.resize(small, CANVAS[::-1])), 0, 255).astype(np.uint8)


@dataclass(frozen=True)
class AppearanceModel:
    mean_shape: np.ndarray
    parts: dict[str, PCA]
    combined: PCA

    def project(self, features: Features) -> np.ndarray:
        """The parameters c of one face or of many."""
        return self.combined.project(_joined(self.parts, _vectors(features, self.mean_shape)))

    def instance(self, parameters: np.ndarray) -> Features:
        """The aligned shape and the normalised channels of one face."""
        ends = np.cumsum([len(self.parts[name].components) for name in PARTS])
        pieces = dict(zip(PARTS, np.split(self.combined.instance(parameters), ends[:-1]), strict=True))
        pieces["shape"] = pieces["shape"] / _shape_weight(self.parts)
        features = {name: self.parts[name].instance(piece) for name, piece in pieces.items()}
        return features | {"shape": features["shape"].reshape(-1, 2)}

    def arrays(self) -> dict[str, np.ndarray]:
        named = self.parts | {"combined": self.combined}
        fields = {f"{name}_{key}": value for name, pca in named.items() for key, value in vars(pca).items()}
        return {"mean_shape": self.mean_shape} | {key: np.atleast_1d(value) for key, value in fields.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        def pca(name: str) -> PCA:
            mean, components, variances = (arrays[f"{name}_{key}"] for key in ("mean", "components", "variances"))
            return PCA(mean, components, variances, arrays[f"{name}_total_variance"].item())

        return cls(arrays["mean_shape"], {name: pca(name) for name in PARTS}, pca("combined"))


def fit_appearance_model(features: Features) -> AppearanceModel:
    mean_shape = procrustes_mean(features["shape"])
    vectors = _vectors(features, mean_shape)
    parts = {name: fit_pca(vectors[name], PART_MODES) for name in PARTS}
    return AppearanceModel(mean_shape, parts, fit_pca(_joined(parts, vectors), COMBINED_MODES))


def _vectors(features: Features, mean_shape: np.ndarray) -> Features:
    shapes = align(features["shape"], mean_shape)
    return features | {"shape": shapes.reshape(*shapes.shape[:-2], -1)}


def _shape_weight(parts: dict[str, PCA]) -> float:
    """Gives shape as much variance as the three channels together."""
    shape, texture = parts["shape"].variances.sum(), sum(parts[name].variances.sum() for name in CHANNELS)
    return float(np.sqrt(texture / shape)) if shape and texture else 1.0


def _joined(parts: dict[str, PCA], vectors: Features) -> np.ndarray:
    shape, *channels = (parts[name].project(vectors[name]) for name in PARTS)
    return np.concatenate([shape * _shape_weight(parts), *channels], axis=-1)
