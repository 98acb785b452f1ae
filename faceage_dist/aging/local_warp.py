"""The warp that reshapes the photo: a NURBF evolved on the example pairs, or one of its plainer rivals."""

from typing import Any

import cv2
import numpy as np

from faceage_dist.aging.method import Task
from faceage_dist.database.pairs import Pairs
from faceage_dist.faces.face import reshape_texture
from faceage_dist.faces.markup import BETWEEN_PUPILS, EARS, NECK, REFERENCE, SKULL, transform
from faceage_dist.faces.tone import tone_of, without_lighting
from faceage_dist.warp.nurbf import Nurbf, uniform
from faceage_dist.warp.piecewise import piecewise_map, triangulate
from faceage_dist.warp.render import warp_picture

_STILL_RING = (REFERENCE[SKULL + EARS + NECK] - BETWEEN_PUPILS) * 1.6 + BETWEEN_PUPILS


def local_nurbf(task: Task, examples: tuple[Pairs, ...]) -> tuple[Nurbf, dict[str, Any]]:
    """The chromosome to render with, and its record where it was evolved."""
    options = task.settings.ga
    if task.settings.warp != "nurbf" or not options.generations or not examples:
        return uniform(REFERENCE, options.sub_controls), {}
    from faceage_dist.warp.training import train_nurbf

    each = max(options.pairs // len(examples), 1)
    firsts = task.encoding.rows[np.concatenate([pairs.firsts[:each] for pairs in examples])]
    seconds = task.encoding.rows[np.concatenate([pairs.seconds[:each] for pairs in examples])]
    trained = train_nurbf(
        REFERENCE, *_pictures(task, firsts), *_pictures(task, seconds), options, task.seed("warp"), task.executor
    )
    curve = np.round(trained.fitness_curve, 6).tolist()
    record = {"fitness_curve": curve, "evaluations": trained.evaluations, "cpu_seconds": trained.cpu_seconds}
    return trained.nurbf, {"warp_evolution": record}


def _pictures(task: Task, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    geometries = task.database.geometry[rows]
    brightness = (without_lighting(tone_of(texture[..., :3])[..., 0]) for texture in task.database.textures(rows))
    return np.array([reshape_texture(*each) for each in zip(brightness, geometries, strict=True)]), geometries


def reshaped(task: Task, pixels: np.ndarray, geometry: np.ndarray, nurbf: Nurbf) -> np.ndarray:
    face = task.subject.face
    if task.settings.warp != "piecewise":
        return warp_picture(pixels, face.geometry, geometry, face.to_photo, nurbf)
    source, target = (transform(face.to_photo, np.concatenate([at, _STILL_RING])) for at in (face.geometry, geometry))
    where = piecewise_map(source, target, triangulate(target), pixels.shape[:2])
    return cv2.remap(pixels, where, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT_101)
