"""Keep the subject recognisable under a change that was learned from other people's clear photos."""

import cv2
import numpy as np

from faceage_dist.aging.method import Task
from faceage_dist.faces.markup import face_mask
from faceage_dist.faces.regions import DOWN, FEATURES, SKIN, grown, ramp, soft
from faceage_dist.faces.tone import blur, tone_of
from faceage_dist.models.ages import growth
from faceage_dist.models.morphable import Traits

_BAND_SIGMAS = (1.2, 3)
_CLEAR_BANDS = np.array([0.073, 0.116])
"""The mean size of each band around the features, in a clear photo: 1.3 times the median of UTKFace's young adults."""
_MOST_RESTORED = 1.5
_USUAL_CONTRAST = 0.13
_AROUND_FEATURES = grown(FEATURES, 3) & (DOWN > -12)
_RESTORED = soft(grown(face_mask(), -4), 3) * ramp(DOWN, -32, -18)
_RESTORED_WHEN_YOUNGER = soft(FEATURES, 1.5)


def restored_features(task: Task) -> Traits:
    """More contrast for the subject's own features, band by band, which the change would drown in a faded photo."""
    brightness = _brightness(task)
    bands = -np.diff([brightness, *(blur(brightness, sigma) for sigma in _BAND_SIGMAS)], axis=0)
    gains = np.clip(_CLEAR_BANDS / (np.abs(bands[:, _AROUND_FEATURES]).mean(axis=1) + 1e-4), 1, _MOST_RESTORED) - 1
    # Features pale in old age, and next to the photo's own age the picture must meet the photo.
    share = (0.6 + 0.4 * ramp(task.target_age, 70, 45)) * min(
        abs(float(growth(task.target_age) - growth(task.subject.age))) / 0.25, 1
    )
    change = Traits.none()
    change.tone[..., 0] = np.tensordot(gains * share, bands, 1) * (
        _RESTORED if task.target_age > task.subject.age else _RESTORED_WHEN_YOUNGER
    )
    return change


def onto_own_features(task: Task, change: Traits) -> Traits:
    """`change` moved from the average face's brows, lids and folds toward the subject's, at the photo's contrast."""
    average = task.usual_tone[..., 0]
    own, usual = (picture - blur(picture, 6) for picture in (_brightness(task), np.ascontiguousarray(average)))
    contrasts = [picture[SKIN | FEATURES].std() + 1e-4 for picture in (own, usual)]
    pair = [
        cv2.convertScaleAbs(np.clip(each / size, -3.2, 3.2) + 3.2, alpha=40)
        for each, size in zip((own, usual), contrasts, strict=True)
    ]
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow.setFinestScale(0)
    # Part of the way: all the way would also keep the childish layout that the change is meant to undo.
    moves = 0.4 * np.clip(blur(flow.calc(*pair, None), 2.5), -4, 4)  # type: ignore[call-overload]
    tone = cv2.remap(change.tone, moves, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP)
    return Traits(change.geometry, tone * np.float32(np.clip(contrasts[0] / _USUAL_CONTRAST, 0.5, 1.2) ** 0.4))


def _brightness(task: Task) -> np.ndarray:
    return np.ascontiguousarray(tone_of(task.subject.face.texture)[..., 0])
