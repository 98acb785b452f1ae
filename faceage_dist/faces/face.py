"""A photo as a geometry and a shape-free texture."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from faceage_dist.faces.markup import (
    CANVAS,
    FACE_POINTS,
    REFERENCE,
    TRIANGLES,
    face_mask,
    mesh,
    similarity,
    transform,
    with_head,
)
from faceage_dist.faces.photo import Photo
from faceage_dist.faces.regions import MOUTH
from faceage_dist.warp.piecewise import Raster, piecewise_map, rasterise

_REFERENCE_MESH = mesh(REFERENCE)
# As a share of the face's contrast. Tinted black-and-white prints stay under it, and faded colour ones are over 0.06.
_LEAST_OWN_COLOUR = 0.05


@dataclass(frozen=True)
class Face:
    geometry: np.ndarray
    """(P, 2) float32, turned, scaled and shifted onto the reference."""
    texture: np.ndarray
    """(H, W, 3) uint8 RGB: the photo warped onto the reference geometry."""
    mask: np.ndarray
    """(H, W) bool: where the photo covers the texture."""
    to_photo: np.ndarray
    """(2, 3): from the frame of `geometry` to the photo's pixels."""
    grey: bool
    """Whether the face has no colours of its own. It may be tinted, and the rest of the photo in colour."""

    @property
    def points(self) -> np.ndarray:
        """The (68, 2) face points in the photo."""
        return transform(self.to_photo, self.geometry[:FACE_POINTS])


def decompose(photo: Photo, face_points: np.ndarray) -> Face:
    to_photo = similarity(REFERENCE[:FACE_POINTS], face_points)
    landmarks = with_head(face_points)
    texture, mask = sample_texture(photo.pixels, landmarks)
    geometry = transform(cv2.invertAffineTransform(to_photo), landmarks).astype(np.float32)
    return Face(geometry, texture, mask, to_photo, photo.grey or _is_monochrome(texture, mask))


def _is_monochrome(texture: np.ndarray, mask: np.ndarray) -> bool:
    """Whether the face's colour follows from its brightness alone, as in a grey, sepia or tinted print."""
    seen = (face_mask() & mask)[::4, ::4]
    colours, lips = cv2.blur(texture.astype(np.float32), (4, 4))[::4, ::4][seen], MOUTH[::4, ::4][seen]
    if not lips.any():
        return False
    brightness, chroma = colours.mean(axis=1), colours[:, [0, 2]] - colours[:, [1]]
    powers, fitted = np.vander(brightness / 255, 3), np.ones(len(colours), bool)
    for _ in range(3):  # a stamp or a stain on the face must not pull the fit
        unexplained = np.hypot(*(chroma - powers @ np.linalg.lstsq(powers[fitted], chroma[fitted])[0]).T)
        fitted = unexplained <= 4 * np.median(unexplained)
    least = _LEAST_OWN_COLOUR * brightness.std()
    return bool(np.median(unexplained) <= least and np.median(unexplained[lips]) <= 2 * least)


@cache
def _canvas(zoom: int) -> Raster:
    return rasterise((_REFERENCE_MESH + 0.5) * zoom - 0.5, TRIANGLES, (CANVAS[0] * zoom, CANVAS[1] * zoom))


def sample_texture(pixels: np.ndarray, landmarks: np.ndarray, zoom: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The texture and its mask, on a canvas `zoom` times the usual size, given all P landmarks in the photo."""
    points = mesh(landmarks)
    size = np.array(pixels.shape[1::-1])
    low = np.clip(np.floor(points.min(axis=0)) - 2, 0, size - 1).astype(int)
    high = np.clip(np.ceil(points.max(axis=0)) + 3, low + 1, size).astype(int)
    crop = pixels[low[1] : high[1], low[0] : high[0]]
    # Sampling skips pixels, so a large face is first averaged down to near the canvas's scale.
    shrink = np.hypot(*similarity(REFERENCE, landmarks)[0, :2]) / zoom / 1.25
    shrunk = np.maximum(np.rint((high - low) / max(shrink, 1)), 1).astype(int)
    crop = cv2.resize(crop, tuple(shrunk.tolist()), interpolation=cv2.INTER_AREA)
    points = (points - low + 0.5) * shrunk / (high - low) - 0.5
    where = _canvas(zoom).map_from(points)
    mask = cv2.inRange(where, (-0.5, -0.5), tuple((shrunk - 0.5).tolist()))
    return cv2.remap(crop, where, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), mask > 0


def reshape_texture(texture: np.ndarray, geometry: np.ndarray) -> np.ndarray:
    """A texture drawn on the canvas with the shape `geometry`."""
    where = piecewise_map(_REFERENCE_MESH, mesh(geometry), TRIANGLES, CANVAS)
    return cv2.remap(texture, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
