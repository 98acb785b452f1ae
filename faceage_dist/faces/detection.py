"""Find the faces in a photo, choose one, and give its 68 points."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from faceage_dist.errors import InputError
from faceage_dist.faces.conversion import shipped_map
from faceage_dist.faces.nets import Mesh, Pyramid, Square, detect, fit_mesh, with_eyes
from faceage_dist.faces.photo import Photo

MAX_TURN = 1.25  # a little past a three-quarter view
SMALLEST_FACE = 32  # pixels

_SMALLEST_SEEN = 0.16  # the detector misses faces under this share of its window
_HALVINGS = 3  # of the window, so faces down to 2% of the photo's longer side
_TILE_STEP = 0.6
_BYSTANDER = 0.4  # a face under this share of the largest one's width is background
_MESH_MARGIN = 1.5
# Log-odds. Both nets must be sure of a face, or the detector sure at a second look.
_DETECTOR_LIKELY, _DETECTOR_SURE = -0.5, 0.7
_MESH_LIKELY, _MESH_SURE, _MESH_CERTAIN = 0.0, 8.0, 14.0
_CLEARLY_BETTER = 4.0


class NoSingleFace(InputError):
    """Raised with the problem, and then the options that get round it."""

    def __str__(self) -> str:
        return "".join(self.args)


def find_face_points(photo: Photo, face: int | None = None) -> np.ndarray:
    """The (68, 2) points of the photo's only face, or of number `face`, counting from 1 at the left."""
    return shipped_map("mesh") @ find_mesh_points(photo, face)


def find_mesh_points(photo: Photo, face: int | None = None) -> np.ndarray:
    picture = Pyramid(photo.pixels)
    height, width = photo.pixels.shape[:2]
    mesh = _choose(_find_faces(picture, np.array([width, height])), face, photo.name)
    if mesh.turn > MAX_TURN:
        raise InputError(f"{photo.name}: the face is in profile; use a photo that shows both eyes and cheeks")
    return with_eyes(picture, mesh)


def _choose(faces: list[Mesh], number: int | None, name: str) -> Mesh:
    if not faces:
        raise NoSingleFace(
            f"{name}: no face found",
            ". One in profile, covered or very small is missed: "
            "use a photo from the front, crop it closer, or give landmarks with --points and no --face",
        )
    if number is None and len(faces) == 1:
        return faces[0]
    if number is not None and 1 <= number <= len(faces):
        return faces[number - 1]
    listing = "; ".join(
        f"{index}: at x={square.centre[0]:.0f}, y={square.centre[1]:.0f}, {square.side:.0f} pixels across"
        for index, square in enumerate((mesh.square() for mesh in faces), 1)
    )
    problem = f"{len(faces)} faces found" if number is None else f"there is no face {number}"
    raise NoSingleFace(f"{name}: {problem}", f"; choose with --face N ({listing})")


def _find_faces(picture: Pyramid, size: np.ndarray) -> list[Mesh]:
    """The faces from left to right."""
    whole = Square((size - 1) / 2, float(size.max()))
    faces = _large_faces(picture, whole)
    for halvings in range(_HALVINGS):
        side = whole.side / 2**halvings
        if _SMALLEST_SEEN * side <= max(SMALLEST_FACE, _BYSTANDER * _widest(faces)):
            break
        for window in _tiles(size, side / 2):
            faces = _search(picture, window, faces)
    faces = [mesh for mesh in faces if mesh.square().side >= _BYSTANDER * _widest(faces)]
    return sorted(faces, key=lambda mesh: mesh.square().centre[0])


def _large_faces(picture: Pyramid, whole: Square) -> list[Mesh]:
    """A close-up needs room around it, and a scan may lie on its side or its head."""
    faces = _search(picture, whole, []) or _search(picture, replace(whole, side=1.6 * whole.side), [])
    # The nets also see a poor upright face in a turned one, so a poor one has to stand comparison.
    for quarters in (2, 1, -1):
        best = max((mesh.confidence for mesh in faces), default=-np.inf)
        if best > _MESH_CERTAIN:
            break
        turned = _search(picture, replace(whole, angle=quarters * np.pi / 2), [])
        if any(mesh.confidence > best + _CLEARLY_BETTER for mesh in turned):
            faces = turned
    return faces


def _search(picture: Pyramid, window: Square, known: list[Mesh]) -> list[Mesh]:
    """The `known` faces and the window's new ones."""
    faces = list(known)
    for confidence, square in detect(picture, window, _DETECTOR_LIKELY):
        if _is_known(square, faces):
            continue
        mesh = _settle(picture, replace(square, side=_MESH_MARGIN * square.side))
        if mesh.confidence < _MESH_LIKELY or _is_known(mesh.square(), faces):
            continue
        if (mesh.confidence > _MESH_SURE and confidence > _DETECTOR_SURE) or _detected_again(picture, mesh):
            faces.append(mesh)
    return faces


def _settle(picture: Pyramid, square: Square) -> Mesh:
    """Fit the mesh again in its own square until it stays put, so that it depends little on the first guess."""
    mesh = fit_mesh(picture, square)
    for _ in range(4):
        if mesh.confidence < _MESH_LIKELY - 10:
            break
        last, mesh = mesh, fit_mesh(picture, mesh.square(_MESH_MARGIN))
        if np.linalg.norm(mesh.points - last.points, axis=1).mean() < 0.012 * mesh.square().side:
            break
    return mesh


def _detected_again(picture: Pyramid, mesh: Mesh) -> bool:
    """Whether the detector is sure of the face when shown it level, centred and at the size it knows best."""
    return any(_is_known(square, [mesh]) for _, square in detect(picture, mesh.square(2.4), _DETECTOR_SURE))


def _is_known(square: Square, faces: list[Mesh]) -> bool:
    known = (mesh.square() for mesh in faces)
    return any(np.linalg.norm(square.centre - other.centre) < other.side / 2 for other in known)


def _widest(faces: list[Mesh]) -> float:
    return max((mesh.square().side for mesh in faces), default=0.0)


def _tiles(size: np.ndarray, side: float) -> Iterator[Square]:
    spare = np.maximum(size - side, 0)
    counts = np.ceil(spare / (_TILE_STEP * side)).astype(int) + 1
    columns, rows = (np.linspace(-0.5, 0.5, count) for count in counts)
    return (Square((size - 1) / 2 + spare * [x, y], side) for y in rows for x in columns)
