"""From the files of one photo to what is stored of it. This is the work that an import gives to its workers."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceage_dist.database.catalog import CatalogRow, file_digest
from faceage_dist.database.segments import Record
from faceage_dist.errors import InputError
from faceage_dist.faces.conversion import UnknownMarkup, to_face_points
from faceage_dist.faces.face import decompose
from faceage_dist.faces.landmark_files import parse_points
from faceage_dist.faces.photo import Photo, content_digest, decode_photo


@dataclass(frozen=True)
class Task:
    """The files of one photo. They travel with it, so workers need to see neither the source nor the database."""

    row: CatalogRow
    photo: bytes
    points: bytes
    points_name: str


def make_record(row: CatalogRow, data: bytes, photo: Photo, points: np.ndarray, face_points: np.ndarray) -> Record:
    """What is stored of the file `data`, which decodes to `photo`. It depends on no other photo."""
    face = decompose(photo, face_points)
    row = row._replace(grey="grey" if photo.grey else "", digest=content_digest(photo), file_digest=file_digest(data))
    texture = cv2.cvtColor(face.texture, cv2.COLOR_RGB2RGBA)
    texture[..., 3] *= face.mask
    return Record(row, data, points, face_points, face.geometry, texture)


def make_records(_: None, tasks: list[Task]) -> list[Record | tuple[str, str]]:
    """A record for each task, or its name and the reason why there is none."""
    results: list[Record | tuple[str, str]] = []
    for task in tasks:
        try:
            results.append(_record_of(task))
        except InputError as error:
            results.append((task.row.name, str(error)))
    return results


def _record_of(task: Task) -> Record:
    photo = decode_photo(task.photo, task.row.name)
    if not task.points_name:
        points, origin, face_points = np.empty((0, 2)), "detected", _detect(photo)
    else:
        points = parse_points(task.points, task.points_name)
        try:
            origin, face_points = "given", to_face_points(points, photo, task.points_name)
        except UnknownMarkup:
            origin, face_points = "paired", _detect_near(photo, points, task.points_name)
    return make_record(task.row._replace(points_origin=origin), task.photo, photo, points, face_points)


def _detect(photo: Photo) -> np.ndarray:
    from faceage_dist.faces.detection import find_face_points

    return find_face_points(photo)


def _detect_near(photo: Photo, points: np.ndarray, name: str) -> np.ndarray:
    """The 68 points of the face that `points` of an unknown markup are on."""
    low, high = points.min(axis=0), points.max(axis=0)
    margin, size = 0.5 * (high - low).max(), np.array(photo.pixels.shape[1::-1])
    left, top = corner = np.clip(low - margin, 0, size - 1).astype(int)
    right, bottom = np.clip(high + margin, corner + 1, size).astype(int)
    try:
        found = _detect(Photo(np.ascontiguousarray(photo.pixels[top:bottom, left:right]), photo.grey, photo.name))
    except InputError as error:
        raise InputError(f"{name}: a markup of {len(points)} points is learned from a detected face: {error}") from None
    centre = found.mean(axis=0) + corner
    if not ((low <= centre) & (centre <= high)).all():
        raise InputError(f"{name}: its {len(points)} points are not on the face in {photo.name}")
    return found + corner
