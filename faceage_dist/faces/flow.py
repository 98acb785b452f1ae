"""Optical flow between two textures: what the landmarks are too few to line up."""

import cv2
import numpy as np


def flow_between(first: np.ndarray, second: np.ndarray, fine: bool = False) -> np.ndarray:
    """(H, W, 2): how far off each pixel of `first` is in `second`. Both have a contrast of about one."""
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow.setFinestScale(0)
    if fine:
        flow.setPatchSize(6)
        flow.setPatchStride(2)
        flow.setVariationalRefinementAlpha(8)
    pair = [cv2.convertScaleAbs(np.clip(picture, -3.2, 3.2) + 3.2, alpha=40) for picture in (first, second)]
    return flow.calc(*pair, None)  # type: ignore[call-overload]


def moved(picture: np.ndarray, moves: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    """`picture` with each pixel read from `moves` away."""
    return cv2.remap(picture, moves, None, interpolation | cv2.WARP_RELATIVE_MAP, borderMode=cv2.BORDER_REPLICATE)
