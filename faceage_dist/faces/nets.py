"""MediaPipe's face detector, mesh and iris nets (Google, Apache-2.0), run by OpenCV on squares of a picture."""

import threading
from dataclasses import dataclass

import cv2
import numpy as np

from faceage_dist.runtime.downloads import Wheel, model_file

MEDIAPIPE = Wheel(
    "mediapipe==0.10.21",
    {
        "mediapipe/modules/face_detection/face_detection_short_range.tflite": (
            "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8"
        ),
        "mediapipe/modules/face_landmark/face_landmark.tflite": (
            "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814"
        ),
        "mediapipe/modules/iris_landmark/iris_landmark.tflite": (
            "d1744d2a09c25f501d39eba4faff47e53ecca8852c5ce19bce8eeac39357521f"
        ),
    },
    without="Landmarks given with --points need no nets.",
)

# The detector's cells: 2 boxes each on a 16 x 16 grid, then 6 each on an 8 x 8 grid, row by row.
_ANCHORS = np.concatenate(
    [
        np.repeat((np.mgrid[:cells, :cells].T.reshape(-1, 2) + 0.5) / cells, boxes, axis=0)
        for cells, boxes in ((16, 2), (8, 6))
    ]
)
_EYE_CORNERS = ((33, 133), (362, 263))  # of the mesh, from the picture's left

# A net holds its input and its buffers, so each thread has its own.
_loaded = threading.local()


@dataclass(frozen=True)
class Square:
    """A square of a picture, turned clockwise by `angle` radians."""

    centre: np.ndarray
    side: float
    angle: float = 0.0
    mirrored: bool = False

    @property
    def axes(self) -> np.ndarray:
        """Rows: the square's top and left edges, as vectors in the picture."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return self.side * np.array([[-cos, -sin] if self.mirrored else [cos, sin], [-sin, cos]])

    def place(self, fractions: np.ndarray) -> np.ndarray:
        """Points given as fractions of the square's sides, in the picture."""
        return self.centre + (fractions - 0.5) @ self.axes


class Pyramid:
    """A picture and its halvings, so that a square of any size is sampled quickly and without aliasing."""

    def __init__(self, pixels: np.ndarray) -> None:
        self._levels = [np.ascontiguousarray(pixels)]

    def sample(self, square: Square, size: int, border: int) -> np.ndarray:
        level = max(0, int(np.log2(square.side / size) + 0.3))
        while len(self._levels) <= level:
            self._levels.append(cv2.pyrDown(self._levels[-1]))
        to_level = np.c_[square.axes.T / size, square.place(np.full(2, 0.5 / size))] / 2**level
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self._levels[level], to_level, (size, size), flags=flags, borderMode=border)


@dataclass(frozen=True)
class Mesh:
    """468 `points` in the picture, and the net's log-odds that they lie on a face."""

    points: np.ndarray
    confidence: float

    def square(self, margin: float = 1.0) -> Square:
        """The square around the face, level with its eyes."""
        angle = _direction(self.points[263] - self.points[33])
        axes = Square(np.zeros(2), 1, angle).axes
        upright = self.points @ axes.T
        low, high = upright.min(axis=0), upright.max(axis=0)
        return Square((low + high) / 2 @ axes, margin * (high - low).max(), angle)

    @property
    def turn(self) -> float:
        """Where the tip of the nose lies between the temples: 0 midway, 1 over either."""
        across = self.points[454] - self.points[234]
        return float(abs(2 * (self.points[1] - self.points[234]) @ across / (across @ across) - 1))


def detect(picture: Pyramid, window: Square, least_confidence: float) -> list[tuple[float, Square]]:
    """The log-odds and the level square of each likely face in the window, likeliest first."""
    crop = picture.sample(window, 128, cv2.BORDER_CONSTANT)
    boxes, logits = _run("face_detection_short_range", crop / np.float32(127.5) - 1, "regressors", "classificators")
    likely = np.flatnonzero(logits > least_confidence)
    logits, boxes = logits[likely], boxes.reshape(-1, 8, 2)[likely] / 128  # centre, size, two eyes, ...
    centres, sides = boxes[:, 0] + _ANCHORS[likely], boxes[:, 1].mean(axis=1)
    found = []
    unclaimed = sides > 0
    for best in np.argsort(-logits):
        if unclaimed[best]:
            same = unclaimed & (np.linalg.norm(centres - centres[best], axis=1) < sides[best] / 2)
            unclaimed &= ~same
            angle = window.angle + _direction((boxes[same, 3] - boxes[same, 2]).mean(axis=0))
            square = Square(window.place(centres[same].mean(axis=0)), window.side * sides[same].mean(), angle)
            found.append((float(logits[best]), square))
    return found


def fit_mesh(picture: Pyramid, square: Square) -> Mesh:
    """The mesh of a face that fills about two thirds of the square."""
    crop = picture.sample(square, 192, cv2.BORDER_REPLICATE)
    points, logit = _run("face_landmark", crop / np.float32(255), "conv2d_21", "conv2d_31")
    return Mesh(square.place(points.reshape(-1, 3)[:, :2] / 192), float(logit[0]))


def with_eyes(picture: Pyramid, mesh: Mesh) -> np.ndarray:
    """The mesh's points, then for each eye the iris net's 16 on the lids and 5 on the iris: (510, 2)."""
    parts = [mesh.points]
    for mirrored, corners in zip((False, True), _EYE_CORNERS, strict=True):  # the net knows only one eye
        left, right = mesh.points[list(corners)]
        square = Square((left + right) / 2, 2.3 * float(np.hypot(*(right - left))), _direction(right - left), mirrored)
        crop = picture.sample(square, 64, cv2.BORDER_REPLICATE)
        lids, iris = _run("iris_landmark", crop / np.float32(255), "output_eyes_contours_and_brows", "output_iris")
        parts.append(square.place(np.r_[lids[:48], iris].reshape(-1, 3)[:, :2] / 64))
    return np.concatenate(parts)


def _direction(vector: np.ndarray) -> float:
    return float(np.arctan2(vector[1], vector[0]))


def _run(name: str, crop: np.ndarray, *outputs: str) -> list[np.ndarray]:
    nets = vars(_loaded)
    if name not in nets:
        nets[name] = cv2.dnn.readNetFromTFLite(np.fromfile(model_file(MEDIAPIPE, f"{name}.tflite"), np.uint8))
    nets[name].setInput(np.ascontiguousarray(crop.transpose(2, 0, 1)[None]))
    return [output.astype(np.float64).ravel() for output in nets[name].forward(outputs)]
