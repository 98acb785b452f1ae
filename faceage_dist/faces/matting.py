"""From the coarse grid on which hair is found to the photo's own pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceage_dist.faces.hair import FROM_GRID, Hair
from faceage_dist.faces.markup import transform
from faceage_dist.faces.regions import ramp, soft
from faceage_dist.faces.tone import blur

_FINEST_SCALE = 4
_MARGIN = 9


@dataclass(frozen=True)
class Window:
    """A part of a photo, shrunk if the head is very large."""

    place: tuple[slice, slice]
    size: tuple[int, int]
    from_grid: np.ndarray

    @property
    def scale(self) -> float:
        """Pixels to one of the canvas."""
        return float(np.hypot(*self.from_grid[0, :2]) / FROM_GRID[0, 0])

    def read(self, pixels: np.ndarray) -> np.ndarray:
        return cv2.resize(pixels[self.place], self.size, interpolation=cv2.INTER_AREA)

    def spread(self, grid: np.ndarray) -> np.ndarray:
        return cv2.warpAffine(
            grid.astype(np.float32, copy=False), self.from_grid, self.size, borderMode=cv2.BORDER_REPLICATE
        )

    def changed(self, pixels: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The photo with the window's change, which leaves its finer detail as it is."""
        result, part = pixels.copy(), pixels[self.place]
        change = cv2.resize(cv2.subtract(after, before, dtype=cv2.CV_16S), part.shape[1::-1])
        result[self.place] = cv2.add(part, change, dtype=cv2.CV_8U)
        return result


def window_around(cells: np.ndarray, hair: Hair, shape: tuple[int, ...]) -> Window | None:
    if not (cells & hair.seen).any():
        return None
    spots, step = transform(hair.to_photo, np.argwhere(cells)[:, ::-1]), np.hypot(*hair.to_photo[0, :2])
    edges = spots.min(axis=0) - _MARGIN * step, spots.max(axis=0) + _MARGIN * step + 1
    low, high = (np.clip(edge, 0, shape[1::-1]).astype(int) for edge in edges)
    size = np.ceil((high - low) * min(_FINEST_SCALE * FROM_GRID[0, 0] / step, 1)).astype(int)
    from_grid = (hair.to_photo + np.c_[np.zeros((2, 2)), 0.5 - low]) * (size / (high - low))[:, None] - [0, 0, 0.5]
    return Window(np.s_[low[1] : high[1], low[0] : high[0]], tuple(size.tolist()), from_grid)


def hair_matte(picture: np.ndarray, window: Window, hair: Hair) -> tuple[np.ndarray, np.ndarray]:
    """How much of each pixel of the window is hair, and that hair's colour without what shows through it."""
    colours, edge = hair.colours.astype(np.float32), soft(hair.scalp, 1)
    inner, outer = edge**4 + 1e-4 * hair.scalp, (1 - edge) ** 8 + 1e-4
    inside, outside = _filled(colours, inner), _filled(colours, outer)
    clutter = _filled(np.sum((colours - outside) ** 2, axis=2, keepdims=True), outer)[..., 0]
    contrast = inside - outside
    # Colour decides where hair stands out from plain surroundings, and the coarse outline elsewhere.
    doubt = 300 + clutter
    total = np.sum(contrast**2, axis=2) + doubt
    slope = contrast / total[..., None]
    offset = doubt * edge / total - np.sum(outside * slope, axis=2)
    mixed = np.clip(cv2.transform(picture * window.spread(slope), np.ones((1, 3))) + window.spread(offset), 0, 1)
    beside, beyond = (soft(cv2.dilate(hair.scalp, np.ones((side, side), np.uint8)), side / 5) for side in (5, 15))
    # Stray wisps are followed further over a plain background than over skin.
    core, near = (
        ramp(edge, 0.75, 1),
        np.maximum(beside, beyond * ramp(soft(hair.skin, 2), 0.2, 0.02) * ramp(doubt / total, 0.15, 0.05)),
    )
    matte = window.spread(core) + window.spread((1 - core) * near) * ramp(mixed, 0, 1)
    behind = window.spread(contrast * (1 - core)[..., None]) * cv2.cvtColor(1 - mixed, cv2.COLOR_GRAY2RGB)
    return matte, cv2.add(picture, behind, dtype=cv2.CV_8U)


def _filled(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of the nearest cells that have weight."""
    stack = np.dstack([values * weights[..., None], weights])
    sums = soft(stack, 2) + 0.01 * blur(stack, 10) + 1e-5 * stack.mean(axis=(0, 1))
    return sums[..., :-1] / (sums[..., -1:] + 1e-12)
