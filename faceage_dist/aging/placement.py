"""Where the canvas lies in a photo, so that what is drawn on it can be laid over the photo at its own size."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceage_dist.faces.face import Face
from faceage_dist.faces.markup import CANVAS, REFERENCE, TRIANGLES, mesh, transform
from faceage_dist.warp.piecewise import piecewise_map

ZOOM = 2
SIZE = (CANVAS[1] * ZOOM, CANVAS[0] * ZOOM)
_FAR_AWAY = 10_000
_ZOOMED_MESH = (mesh(REFERENCE) + 0.5) * ZOOM - 0.5


@dataclass(frozen=True)
class Placement:
    window: tuple[slice, slice]
    scale: float
    """Pixels of the photo to one of the canvas."""
    where: np.ndarray

    def laid(self, layers: np.ndarray, interpolation: int = cv2.INTER_CUBIC) -> np.ndarray:
        """Layers of SIZE, over the window. They are zero off the canvas."""
        size = [side.stop - side.start for side in self.window[::-1]]
        layers = cv2.remap(layers, self.where, None, interpolation)
        return cv2.resize(layers, size, interpolation=cv2.INTER_AREA if self.scale < ZOOM else cv2.INTER_LINEAR)


def placement(face: Face, outline: list[int], shape: tuple[int, ...]) -> Placement:
    """For the part of a photo of `shape` around the landmarks `outline`."""
    landmarks, scale = transform(face.to_photo, mesh(face.geometry)), float(np.hypot(*face.to_photo[0, :2]))
    low = np.clip(landmarks[outline].min(axis=0) - 6 * scale, 0, np.array(shape[1::-1]) - 1).astype(int)
    high = np.clip(landmarks[outline].max(axis=0) + 6 * scale, low + 1, shape[1::-1]).astype(int)
    # The layers are laid out at about their own resolution, and only then resized to the photo's.
    working = np.maximum(np.rint((high - low) * np.clip(scale, ZOOM, 2 * ZOOM) / scale), 1).astype(int)
    placed = (landmarks - low + 0.5) * working / (high - low) - 0.5
    # The map is the identity outside the mesh, which the shift turns into places off the canvas.
    where = piecewise_map(_ZOOMED_MESH + _FAR_AWAY, placed, TRIANGLES, (working[1], working[0])) - _FAR_AWAY
    return Placement(np.s_[low[1] : high[1], low[0] : high[0]], scale, where)
