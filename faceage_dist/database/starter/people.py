"""A person who doesn't exist, drawn at any age."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import cv2
import numpy as np

from faceage_dist.database.starter import head
from faceage_dist.database.starter.creases import creases
from faceage_dist.database.starter.statistics import AGES, GENDERS, GROUPS, TONE_STEP, WINDOW, ZOOM, statistics
from faceage_dist.faces.markup import BETWEEN_PUPILS, FACE_POINTS, REFERENCE, TRIANGLES, mesh, with_head
from faceage_dist.faces.regions import ramp
from faceage_dist.faces.tone import BLACK, apply_tone, blur, unfold
from faceage_dist.models.ages import growth
from faceage_dist.warp.piecewise import piecewise_map

_SPREAD = 0.6
"""Of real faces' variation, much of which is light and expression."""
_FOREHEAD_ROWS = 64
_FACE = np.s_[
    WINDOW[0].start + head.MARGIN[1] - _FOREHEAD_ROWS : WINDOW[0].stop + head.MARGIN[1],
    WINDOW[1].start + head.MARGIN[0] : WINDOW[1].stop + head.MARGIN[0],
]
_UNSEEN = head.brow_and_temples()[_FACE].copy()
_DARK_HAIR, _BROWN_HAIR, _GREY_HAIR = np.array([[34, 29, 28], [74, 54, 41], [150, 147, 144]], np.float32)
_BACKDROP, _SHIRT = np.array([[206, 214, 222], [62, 84, 112]], np.float32)


@dataclass(frozen=True)
class Person:
    gender: str
    group: str
    number: int
    """Numbers 2n and 2n + 1 differ from their group's average in opposite ways, so that together they keep it."""

    @property
    def _cell(self) -> tuple[int, int]:
        return GENDERS.index(self.gender), GROUPS.index(self.group)

    def _random(self, *key: int) -> np.random.Generator:
        return np.random.default_rng([*self._cell, *key])

    @cached_property
    def _codes(self) -> np.ndarray:
        """(2, mode): of shape and of tone."""
        codes = self._random(0, self.number // 2).standard_normal((2, len(statistics().shape_modes)), np.float32)
        return np.clip(codes, -1.8, 1.8) * _SPREAD * (-1) ** self.number

    @cached_property
    def _creases(self) -> np.ndarray:
        return creases(self._random(1, self.number))

    @cached_property
    def _pores(self) -> np.ndarray:
        return blur(self._random(2, self.number).standard_normal(self._creases.shape, np.float32), 0.6) * 0.018

    @cached_property
    def _skin(self) -> np.ndarray:
        """Its colour, brighter than in the average snapshot."""
        logs = statistics().skins[self._cell] + np.array([0.07 - np.log(BLACK), 0, 0], np.float32)
        return apply_tone(np.zeros((1, 1, 3), np.uint8), logs[None, None])[0, 0]

    def draw(self, age: float) -> tuple[np.ndarray, np.ndarray]:
        """A portrait and its 68 points, the same every time."""
        known = statistics()
        # People's looks set the pace at which they age, and grow more marked: that is what evolution can find.
        seeming = age + 0.12 * max(age - 12, 0) * float(self._codes[:, 0].sum()) * ramp(age, 110, 50)
        shape_code, tone_code = self._codes * np.float32(0.65 + 0.4 * ramp(age, 0, 40))
        place = np.interp(growth(seeming), growth(np.array(AGES)), range(len(AGES)))
        shares = np.maximum(1 - np.abs(place - np.arange(len(AGES))), 0).astype(np.float32)

        shape = np.tensordot(shares, known.shapes[self._cell], 1) + np.tensordot(shape_code, known.shape_modes, 1)
        tone = np.tensordot(shares @ known.tone_weights[self._cell], _sharp_basis(), 1)
        tone = unfold(tone + cv2.resize(np.tensordot(tone_code * TONE_STEP, known.tone_modes, 1), tone.shape[1::-1]))
        tone[..., 0] += self._pores + self._creases * np.float32(
            np.interp(seeming, [25, 50, 70, 90], [0, 0.35, 1, 1.2])
        )
        flat = self._with_head(tone, age)

        geometry = with_head(REFERENCE[:FACE_POINTS] + shape)
        return _shaped(flat, geometry), head.in_frame(geometry[:FACE_POINTS] - BETWEEN_PUPILS)

    def _with_head(self, tone: np.ndarray, age: float) -> np.ndarray:
        long = self.gender == "female" and age >= 4
        cut = head.LONG if long else head.COILED if self.group == "black" else head.SHORT
        still, hair, face = _surroundings(cut, tuple(self._skin))
        young = _BROWN_HAIR if self.group == "white" else _DARK_HAIR
        picture = still + cv2.transform(hair, (young + (_GREY_HAIR - young) * ramp(age, 35, 85))[:, None])
        tone = cv2.copyMakeBorder(tone, _FOREHEAD_ROWS, 0, 0, 0, cv2.BORDER_REPLICATE)
        tone = cv2.blendLinear(blur(tone, 10), tone, _UNSEEN, 1 - _UNSEEN)
        picture[_FACE] += face * apply_tone(np.tile(self._skin, (*tone.shape[:2], 1)), tone)
        return cv2.convertScaleAbs(picture)


@lru_cache(maxsize=2)
def _surroundings(cut: head.Cut, skin: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All that doesn't change with age, then how brightly the hair's colour shows, and how much of the face does."""
    cover, shade, behind = head.hair(cut)
    still, hair = head.backdrop()[..., None] * _BACKDROP * (1 - behind[..., None]), behind * 0.35
    for (part, brightness), colour in (
        (head.ears_and_neck(cut != head.LONG), np.array([1, 0.99, 0.975], np.float32) * np.array(skin, np.float32)),
        (head.shirt(), _SHIRT),
    ):
        still, hair = still + part[..., None] * (brightness[..., None] * colour - still), hair * (1 - part)
    open_air = (1 - cover) * (1 - head.face_cover())
    face = (1 - cover) * head.face_cover() * (1 - 0.5 * blur(cover, 2 * ZOOM))
    return still * open_air[..., None], hair * open_air + shade, face[_FACE][..., None].repeat(3, axis=2)


@cache
def _sharp_basis() -> np.ndarray:
    """Averaging blurs whatever the points don't pin down, so the finer bands are lifted again."""
    basis = statistics().tone_basis * np.float32(TONE_STEP)
    return np.array([2.05 * each - 0.8 * blur(each, 1.2) - 0.25 * blur(each, 4) for each in basis])


def _shaped(flat: np.ndarray, geometry: np.ndarray) -> np.ndarray:
    source, target = (head.in_frame(mesh(points) - BETWEEN_PUPILS) for points in (REFERENCE, geometry))
    # The mesh's border is moved out past the frame, and the map is found at half size.
    centre = source[:FACE_POINTS].mean(axis=0)
    for points in (source, target):
        points[len(geometry) :] += 0.7 * (points[len(geometry) :] - centre)
    where = piecewise_map(source, target / 2 - 0.25, TRIANGLES, (head.FRAME[0] // 2, head.FRAME[1] // 2))
    where = cv2.resize(cv2.GaussianBlur(where, (5, 5), 0, borderType=cv2.BORDER_REPLICATE), head.FRAME[::-1])
    return cv2.remap(flat, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
