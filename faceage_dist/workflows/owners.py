"""Whose results a folder holds, so that those of another photo or face are not replaced unasked."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from faceage_dist.faces.conversion import is_on_face
from faceage_dist.runtime.outputs import owners


@dataclass(frozen=True)
class Owner:
    """One face in one photo, known by its place: corrected landmarks leave it the same face."""

    photo_digest: str
    face_points: np.ndarray

    def __str__(self) -> str:
        return "{} {:.0f} {:.0f}".format(self.photo_digest, *self.face_points.mean(axis=0))

    def finds_another(self, folder: Path, names: Iterable[str]) -> bool:
        """Whether any of these files is the result of another face."""
        return not all(map(self._is, owners(folder, names)))

    def free_folder(self, folder: Path) -> Path:
        """The first of `folder`, `folder-2` and so on that holds no results of another face."""
        choices = (folder if number == 1 else Path(f"{folder}-{number}") for number in count(1))
        return next(each for each in choices if not self.finds_another(each, (path.name for path in each.glob("*"))))

    def _is(self, owner: str) -> bool:
        digest, *place = owner.split(" ")
        return digest == self.photo_digest and is_on_face(np.array(place, float), self.face_points)
