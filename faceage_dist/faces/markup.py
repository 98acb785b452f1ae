"""The one internal markup and canvas. Stored databases depend on every number here.

The first 68 points are FG-NET's: 0-14 jaw, 15-26 brows, 27-36 eyes, 37-47 and 67 nose, 48-66 mouth. Their reference
positions are the symmetric Procrustes mean of FG-NET (A. Lanitis and others). The head points follow from them.
"""

from functools import cache

import cv2
import numpy as np

CANVAS = (208, 160)
PUPIL_DISTANCE = 48.0
BETWEEN_PUPILS = np.array([79.5, 100.0])
FACE_POINTS = 68
PUPILS = [31, 36]
JAW = list(range(15))
BROWS = [list(range(21, 27)), list(range(15, 21))]
EYES = [[27, 28, 29, 30], [32, 33, 34, 35]]
LIPS = list(range(48, 60))
MOUTH_OPENING = [48, 65, 64, 63, 54, 62, 61, 60]

# fmt: off
_FACE = np.array([
    [-53.2, 3.2], [-51.7, 18.2], [-49.2, 33.1], [-44.9, 47.5], [-37.4, 60.5], [-27.0, 71.2], [-14.6, 79.3], [0, 82.1],
    [14.6, 79.3], [27.0, 71.2], [37.4, 60.5], [44.9, 47.5], [49.2, 33.1], [51.7, 18.2], [53.2, 3.2],
    [44.0, -7.7], [35.0, -15.2], [19.8, -14.7], [11.7, -9.2], [21.4, -9.5], [33.5, -10.4],
    [-44.0, -7.7], [-35.0, -15.2], [-19.8, -14.7], [-11.7, -9.2], [-21.4, -9.5], [-33.5, -10.4],
    [-34.0, 1.5], [-24.3, -3.6], [-14.2, 2.0], [-24.5, 4.6], [-24.0, 0], [34.0, 1.5], [24.3, -3.6], [14.2, 2.0],
    [24.5, 4.6], [24.0, 0],
    [-8.1, 4.5], [-10.3, 19.9], [-14.4, 28.1], [-11.0, 34.2], [0, 36.3], [11.0, 34.2], [14.4, 28.1], [10.3, 19.9],
    [8.1, 4.5], [-7.1, 32.8], [7.1, 32.8],
    [-19.3, 48.7], [-12.3, 46.2], [-5.4, 45.1], [0, 46.2], [5.4, 45.1], [12.3, 46.2], [19.3, 48.7], [13.9, 54.8],
    [7.6, 58.0], [0, 59.4], [-7.6, 58.0], [-13.9, 54.8], [-9.0, 51.9], [0, 53.2], [9.0, 51.9], [8.5, 48.6], [0, 49.1],
    [-8.5, 48.6], [0, 51.1], [0, 29.4],
])
_FOREHEAD = [[-50, -26], [-30, -48], [0, -54], [30, -48], [50, -26]]
_SKULL = [[-68, -16], [-62, -56], [-36, -84], [0, -93], [36, -84], [62, -56], [68, -16]]
_EARS = [[-66, 24], [66, 24]]
_NECK = [[-58, 64], [-36, 98], [0, 102], [36, 98], [58, 64]]
_BORDER = [
    [-82, -102], [-40, -102], [40, -102], [82, -102], [82, -40], [82, 4], [82, 50],
    [82, 110], [0, 110], [-82, 110], [-82, 50], [-82, 4], [-82, -40],
]
# fmt: on

FOREHEAD = list(range(68, 73))
SKULL = list(range(73, 80))
EARS = [80, 81]
NECK = list(range(82, 87))

REFERENCE = np.concatenate([_FACE, _FOREHEAD, _SKULL, _EARS, _NECK]) + BETWEEN_PUPILS
REFERENCE.flags.writeable = False
_CANVAS_BORDER = np.array(_BORDER) + BETWEEN_PUPILS
_FLIPPED = (REFERENCE - BETWEEN_PUPILS) * [-1, 1] + BETWEEN_PUPILS
MIRROR = np.linalg.norm(_FLIPPED[:, None] - REFERENCE, axis=2).argmin(axis=1)


def _subdivide(points: np.ndarray) -> np.ndarray:
    # OpenCV's Delaunay: importing SciPy's would cost every command a third of a second.
    plane = cv2.Subdiv2D((-5000, -5000, 10000, 10000))
    plane.insert([(float(x), float(y)) for x, y in points])
    corners = np.reshape(plane.getTriangleList(), (-1, 3, 1, 2))
    return np.linalg.norm(corners - points, axis=3).argmin(axis=2)


TRIANGLES = _subdivide(np.concatenate([REFERENCE, _CANVAS_BORDER]))
"""Over `mesh(geometry)`, which covers the whole canvas."""


def similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The (2, 3) rotation, scale and shift that takes `source` nearest to `target`."""
    start, end = source @ [1, 1j], target @ [1, 1j]
    centred = start - start.mean()
    turn = np.vdot(centred, end) / np.vdot(centred, centred).real
    shift = end.mean() - turn * start.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ matrix[:, :2].T + matrix[:, 2]


def with_head(face_points: np.ndarray) -> np.ndarray:
    """The 68 points, in any frame, followed by the forehead, skull, ears and neck."""
    to_given = similarity(REFERENCE[:FACE_POINTS], face_points)
    upright = transform(cv2.invertAffineTransform(to_given), face_points)
    moved = upright - REFERENCE[:FACE_POINTS]
    # The skull follows the sides of the face and not its features, which swing across when the head turns.
    left, right = moved[:2, 0].mean(), moved[13:15, 0].mean()
    width = 1 + (right - left) / (REFERENCE[14, 0] - REFERENCE[0, 0])
    centre = BETWEEN_PUPILS + np.array([(left + right) / 2, moved[27:37, 1].mean()])
    head = (REFERENCE - BETWEEN_PUPILS) * width + centre
    head[FOREHEAD, 0] += (moved[15:27, 0].mean() - (left + right) / 2) * np.array([0.2, 0.6, 0.8, 0.6, 0.2])
    head[EARS] = REFERENCE[EARS] + moved[[[1, 2], [12, 13]]].mean(axis=1)
    head[NECK] = REFERENCE[NECK] + moved[[[3, 4], [5, 6], [7, 7], [8, 9], [10, 11]]].mean(axis=1)
    return np.concatenate([face_points, transform(to_given, head[FACE_POINTS:])])


def mesh(geometry: np.ndarray) -> np.ndarray:
    """`geometry` (P, 2) followed by the canvas's border, which moves with the outline of the head."""
    outline = SKULL + EARS + NECK
    closeness = np.linalg.norm(_CANVAS_BORDER[:, None] - REFERENCE[outline], axis=2) ** -4
    placed = similarity(REFERENCE[outline], geometry[outline])
    residual = geometry[outline] - transform(placed, REFERENCE[outline])
    border = transform(placed, _CANVAS_BORDER) + closeness @ residual / closeness.sum(axis=1, keepdims=True)
    return np.concatenate([geometry, border])


def polygon_mask(*polygons: np.ndarray) -> np.ndarray:
    """The canvas pixels inside any of the polygons."""
    mask = np.zeros(CANVAS, np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [np.rint(polygon * 16).astype(np.int32)], 1, shift=4)
    return mask.astype(bool)


@cache
def face_mask() -> np.ndarray:
    """The canvas pixels between the jaw and the top of the forehead."""
    mask = polygon_mask(REFERENCE[JAW + FOREHEAD[::-1]])
    mask.flags.writeable = False
    return mask
