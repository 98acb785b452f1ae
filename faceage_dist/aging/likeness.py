"""Keep the subject recognisable under a change that was learned from other people's clear photos."""

import numpy as np

from faceage_dist.aging.method import Task
from faceage_dist.faces.flow import flow_between, moved
from faceage_dist.faces.regions import DOWN, FEATURES, INNER_FACE, SKIN, grown, ramp, soft
from faceage_dist.faces.tone import blur
from faceage_dist.models.morphable import Traits

_BAND_SIGMAS = (1.2, 3)
_CLEAR_BANDS = np.array([0.073, 0.116])
"""The mean size of each band around the features, in a clear photo: 1.3 times the median of UTKFace's young adults."""
_IN_AND_OUT_OF_FOCUS = (0.56, 0.36)
_MOST_RESTORED = 1.5
_USUAL_CONTRAST = 0.13
_AROUND_FEATURES = grown(FEATURES, 3) & (DOWN > -12)
_RESTORED_WHEN_YOUNGER = soft(FEATURES, 1.5)


def restored_features(task: Task) -> Traits:
    """More contrast for the subject's own features, band by band, which the change would drown in a faded photo."""
    bands, sizes = _bands(task)
    gains = np.clip(_CLEAR_BANDS / sizes, 1, _MOST_RESTORED) - 1
    # Features pale in old age, and next to the photo's own age the picture must meet the photo.
    share = (1 - 0.6 * ramp(task.target_age, 45, 70)) * min(abs(task.span) / 0.25, 1)
    change = Traits.none()
    change.tone[..., 0] = np.tensordot(gains * share, bands, 1) * (
        INNER_FACE if task.span > 0 else _RESTORED_WHEN_YOUNGER
    )
    return change


def in_own_focus(task: Task, relief: np.ndarray, zoom: int) -> np.ndarray:
    """New lines as soft as the photo: on a blurred one, sharp lines look drawn."""
    fine, coarse = _bands(task)[1]
    if (sigma := zoom * float(ramp(fine / coarse, *_IN_AND_OUT_OF_FOCUS))) < 0.2:
        return relief
    softened = blur(relief, sigma)
    return softened * np.sqrt(relief.std() / (softened.std() + 1e-9))


def _bands(task: Task) -> tuple[np.ndarray, np.ndarray]:
    """The subject's finest two bands of brightness, and their mean sizes around the features."""
    brightness = np.ascontiguousarray(task.own_tone[..., 0])
    bands = -np.diff([brightness, *(blur(brightness, sigma) for sigma in _BAND_SIGMAS)], axis=0)
    return bands, np.abs(bands[:, _AROUND_FEATURES]).mean(axis=1) + 1e-4


def onto_own_features(task: Task, tone: np.ndarray) -> np.ndarray:
    """A change of tone moved from the average face's brows, lids and folds toward the subject's, at their contrast."""
    own, usual = (np.ascontiguousarray(each[..., 0]) for each in (task.own_tone, task.usual_tone))
    details = [picture - blur(picture, 6) for picture in (own, usual)]
    contrasts = [detail[SKIN | FEATURES].std() + 1e-4 for detail in details]
    # Part of the way: all the way would also keep the childish layout that the change is meant to undo.
    moves = 0.6 * np.clip(blur(flow_between(details[0] / contrasts[0], details[1] / contrasts[1]), 2.5), -4, 4)
    # Where the light leaves the subject's own relief flat, it would leave the new relief flat too.
    own_relief, usual_relief = (blur((picture - blur(picture, 4)) ** 2, 9) + 2e-4 for picture in (own, usual))
    lit = np.sqrt(own_relief / usual_relief)
    gain = (
        np.clip(contrasts[0] / _USUAL_CONTRAST, 0.5, 1.2) ** 0.4 * np.clip(lit / np.median(lit[SKIN]), 0.4, 2.5) ** 0.7
    )
    return moved(tone, moves) * gain[..., None].astype(np.float32)
