"""Fit the shipped conversions to the 68 face points, and print their errors, cross-validated by person.

    python -m scripts.fit_landmark_maps FGNET_FOLDER LONDON_FOLDER [--write]

FG-NET's hand-placed points are the truth for the mesh, and for iBUG's markup as dlib's predictor places it (the
`judges` extra). The London Set's WebMorph points are matched to the detected ones.
"""

import argparse
from importlib.metadata import distribution
from pathlib import Path

import dlib
import numpy as np

from faceage_dist.errors import InputError
from faceage_dist.faces.conversion import MAPS_FILE, WEBMORPH_POINTS, affine_fit, learn_conversion, point_error
from faceage_dist.faces.detection import find_mesh_points
from faceage_dist.faces.landmark_files import read_points
from faceage_dist.faces.markup import FACE_POINTS, LIPS, MIRROR
from faceage_dist.faces.photo import read_photo

FOLDS = 10
WEBMORPH_LIPS = [*range(87, 94), *range(108, 103, -1)]
IBUG_PREDICTOR = "face_recognition_models/models/shape_predictor_68_face_landmarks.dat"


def fit(markup: str, given: np.ndarray, truth: np.ndarray, people: np.ndarray, ridge: float) -> np.ndarray:
    folds = np.unique(people, return_inverse=True)[1] % FOLDS
    found = np.empty_like(truth)
    for fold in range(FOLDS):
        held = folds == fold
        found[held] = learn_conversion(given[~held], truth[~held], ridge) @ given[held]
    error = point_error(found, truth)
    print(f"{markup}: {len(error)} faces, mean error {error.mean():.2%}, median {np.median(error):.2%}")
    return learn_conversion(given, truth, ridge)


def shape_modes(faces: np.ndarray, count: int = 8) -> np.ndarray:
    """The (68, count) patterns in which the points of `faces` (k, 68, 2) most move together, along x or y."""
    aligned = np.hstack([(face - face.mean(axis=0)) @ affine_fit(face)[0] for face in faces])
    return np.linalg.svd(np.hstack([aligned, aligned[MIRROR[:FACE_POINTS]]]), full_matrices=False)[0][:, :count]


def ibug_points(predictor: dlib.shape_predictor, pixels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    (left, top), (right, bottom) = truth.min(axis=0).astype(int), truth.max(axis=0).astype(int)
    return np.array(
        [(point.x, point.y) for point in predictor(pixels, dlib.rectangle(left, top, right, bottom)).parts()]
    )


def fit_fgnet(folder: Path) -> dict[str, np.ndarray]:
    predictor = dlib.shape_predictor(str(distribution("face-recognition-models").locate_file(IBUG_PREDICTOR)))
    paths = sorted((folder / "images").iterdir())
    faces = []
    for path in paths:
        photo, truth = read_photo(path), read_points(folder / "points" / f"{path.stem.lower()}.pts")
        try:
            faces.append((path.name[:3], truth, find_mesh_points(photo), ibug_points(predictor, photo.pixels, truth)))
        except InputError as error:
            print(error)
    print(f"found {len(faces)} of {len(paths)} faces ({len(faces) / len(paths):.1%})")
    people, truth, mesh, ibug = map(np.array, zip(*faces, strict=True))
    # The predictor goes astray on some faces, infants mostly; they would teach the conversion its mistakes.
    sound = point_error(learn_conversion(ibug, truth) @ ibug, truth) < 0.06
    return {
        "mesh": fit("mesh", mesh, truth, people, ridge=0.05),
        "ibug": fit("ibug", ibug[sound], truth[sound], people[sound], ridge=3.0),
        "modes": shape_modes(truth),
    }


def fit_london(folder: Path, mesh_map: np.ndarray) -> np.ndarray:
    paths = sorted(folder.glob("*.tem"))
    given = np.array([read_points(path) for path in paths])
    detected = np.array([mesh_map @ find_mesh_points(read_photo(path.with_suffix(".jpg"))) for path in paths])
    conversion = fit("webmorph", given, detected, np.arange(len(paths)), ridge=0.3)
    # The detector draws full and thin lips much alike, and both markups have the same twelve points around them.
    conversion[LIPS] = np.eye(WEBMORPH_POINTS)[WEBMORPH_LIPS]
    return conversion


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("fgnet", type=Path)
    parser.add_argument("london", type=Path)
    parser.add_argument("--write", action="store_true", help=f"replace the package's {MAPS_FILE.name}")
    arguments = parser.parse_args()
    maps = fit_fgnet(arguments.fgnet)
    maps["webmorph"] = fit_london(arguments.london, maps["mesh"])
    if arguments.write:
        np.savez_compressed(
            MAPS_FILE, allow_pickle=False, **{markup: weights.astype(np.float32) for markup, weights in maps.items()}
        )


if __name__ == "__main__":
    main()
