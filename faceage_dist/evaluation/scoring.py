"""Score one aged picture against the true photo of that person at the target age."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from faceage_dist.database.store import Database
from faceage_dist.evaluation.judges import Judges
from faceage_dist.evaluation.pairs import Pair, parity, rows_by_person, stable_hash
from faceage_dist.faces.face import sample_texture
from faceage_dist.faces.markup import FACE_POINTS, PUPILS, face_mask, similarity, transform, with_head
from faceage_dist.runtime.executor import Executor, InProcess
from faceage_dist.runtime.progress import progress

GALLERY_SIZE = 100
"""Rank-1 falls as a gallery grows, so a limit keeps it comparable between databases, and its cost linear."""

_PHOTOS_A_TASK = 25

Row = dict[str, Any]


@dataclass(frozen=True)
class Readings:
    """What the judges read in real photos."""

    judges: Judges
    rows: np.ndarray
    """(n,) database rows, ascending."""
    ages: np.ndarray
    identities: np.ndarray
    gallery: np.ndarray
    """(people, most photos): the rows of the people whom a picture may be mistaken for, repeated to one length."""


def read_real_photos(
    database: Database, executor: Executor | None = None, pairs: Sequence[Pair] | None = None
) -> Readings:
    """The readings of the gallery, and of the photos of `pairs`: by default, of everyone who has photos at two ages."""
    people, judges = rows_by_person(database.catalog), Judges()
    chosen = [people[person] for person in sorted(people, key=stable_hash)[:GALLERY_SIZE]]
    gallery = np.array([np.resize(own, max(map(len, chosen))) for own in chosen])
    rows = np.union1d(gallery, np.concatenate(list(people.values())) if pairs is None else pairs)

    def judge_all() -> dict[str, np.ndarray]:
        pool = executor or InProcess()
        tasks = [rows[start : start + _PHOTOS_A_TASK] for start in range(0, len(rows), _PHOTOS_A_TASK)]
        judged = pool.map(_judge_rows, pool.share((database, judges)), tasks)
        done = progress(judged, len(tasks), "Judging the real photos")
        ages, identities = zip(*(reading for readings in done for reading in readings), strict=True)
        return {"ages": np.array(ages), "identities": np.array(identities)}

    name = f"judges-{hashlib.sha256(rows.tobytes()).hexdigest()[:16]}"
    return Readings(judges, rows, gallery=gallery, **database.cached(name, judge_all))


def _judge_rows(shared: tuple[Database, Judges], rows: np.ndarray) -> list[tuple[float, np.ndarray]]:
    database, judges = shared
    return [judges.read(database.photo(row).pixels, database.face_points(row)) for row in rows.tolist()]


@dataclass(frozen=True)
class Scorer:
    """Gives a pair's row of results. Without `readings` the judges' columns are left out."""

    database: Database
    readings: Readings | None

    def score(self, pair: Pair, pixels: np.ndarray, landmarks: np.ndarray) -> Row:
        """The row for an aged picture and its (68, 2) landmarks."""
        # From the picture itself, so that whatever rendering loses or adds is measured.
        texture = np.dstack(sample_texture(pixels, with_head(landmarks)))
        row = self._describe(pair) | self._errors(pair, landmarks, texture)
        if not (readings := self.readings):
            return row
        return row | self._verdicts(readings, pair, *readings.judges.read(pixels, landmarks))

    def unchanged(self, pair: Pair) -> Row:
        """The row for the source photo as it is."""
        landmarks, texture = self.database.geometry[pair.source, :FACE_POINTS], self.database.textures([pair.source])[0]
        row = self._describe(pair) | self._errors(pair, landmarks, texture)
        if not (readings := self.readings):
            return row
        at = np.searchsorted(readings.rows, pair.source)
        return row | self._verdicts(readings, pair, float(readings.ages[at]), readings.identities[at])

    def _describe(self, pair: Pair) -> Row:
        catalog, (source, target) = self.database.catalog, pair
        return {
            "person": str(catalog.person[source]),
            "parity": parity(str(catalog.person[source])),
            "gender": str(catalog.gender[source]),
            "ethnicity": str(catalog.ethnicity[source]),
            "source_row": source,
            "target_row": target,
            "source_photo": str(catalog.name[source]),
            "target_photo": str(catalog.name[target]),
            "source_age": float(catalog.age[source]),
            "target_age": float(catalog.age[target]),
        }

    def _errors(self, pair: Pair, landmarks: np.ndarray, texture: np.ndarray) -> Row:
        return {
            "landmark_error": landmark_error(landmarks, self.database.geometry[pair.target, :FACE_POINTS]),
            "texture_error": texture_error(texture, self.database.textures([pair.target])[0]),
        }

    def _verdicts(self, readings: Readings, pair: Pair, age: float, identity: np.ndarray) -> Row:
        catalog = self.database.catalog
        target_age, gender = float(catalog.age[pair.target]), catalog.gender[pair.source]
        others = readings.gallery[catalog.person[readings.gallery[:, 0]] != catalog.person[pair.source]]
        others = others[np.arange(len(others)), np.abs(catalog.age[others] - target_age).argmin(axis=1)]
        others = others[: GALLERY_SIZE - 1]
        at = np.searchsorted(readings.rows, [pair.target, *others])
        distances = np.linalg.norm(readings.identities[at] - identity, axis=1).astype(float)
        nearer = distances[1:] <= distances[0]
        return {
            "judged_age": age,
            "real_judged_age": float(readings.ages[at[0]]),
            "rank": 1 + int(nearer.sum()),
            "same_gender_rank": 1 + int(nearer[catalog.gender[others] == gender].sum()) if gender else None,
            "distance": float(distances[0]),
            "impostor_distances": distances[1:].round(4).tolist(),
        }


def landmark_error(landmarks: np.ndarray, truth: np.ndarray) -> float:
    """The mean distance after turning, scaling and shifting onto `truth`, as a share of its pupil distance."""
    misses = transform(similarity(landmarks, truth), landmarks) - truth
    return float(np.linalg.norm(misses, axis=1).mean() / np.linalg.norm(np.subtract(*truth[PUPILS])))


def texture_error(texture: np.ndarray, truth: np.ndarray) -> float:
    """The RMS difference of two faces' brightness, each scaled to mean 0 and variance 1. Textures are RGB and mask."""
    shared = face_mask() & (texture[..., 3] > 0) & (truth[..., 3] > 0)
    first, second = (each[shared][:, :3].mean(axis=1) for each in (texture, truth))
    first, second = ((each - each.mean()) / max(each.std(), 1) for each in (first, second))
    return float(np.sqrt(np.mean((first - second) ** 2)))
