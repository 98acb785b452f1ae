"""A face morphing through its ages, as an MP4 or a GIF."""

import io
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from faceage_dist.errors import FaceageError
from faceage_dist.faces.photo import SYNTHETIC_TAG
from faceage_dist.models.ages import age_at, growth
from faceage_dist.report.pictures import Window, scaled_to
from faceage_dist.report.strip import captioned
from faceage_dist.warp.piecewise import rasterise, triangulate

HEIGHTS = {"mp4": 640, "gif": 360}
"""By format."""
FRAMES_A_SECOND = 25
_MORPH_FRAMES, _HELD_FRAMES = 100, 15
_CODEC = "mp4v"  # OpenCV's wheels have no H.264 encoder
_XMP_BOX = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:description><rdf:Alt>'
    f'<rdf:li xml:lang="x-default">{SYNTHETIC_TAG}</rdf:li>'
    "</rdf:Alt></dc:description></rdf:Description></rdf:RDF></x:xmpmeta>"
)


@dataclass(frozen=True)
class Keyframe:
    age: float
    pixels: np.ndarray
    landmarks: np.ndarray


def animation(keyframes: Sequence[Keyframe], window: Window, kind: str) -> bytes:
    """The `window` of pictures of different ages, which are in order of age."""
    heads = [_head(keyframe, window, HEIGHTS[kind]) for keyframe in keyframes]
    frames = (captioned(pixels, f"{age:.0f} (synthetic)") for age, pixels in morph(heads))
    return _mp4(frames) if kind == "mp4" else _gif(frames, heads)


def morph(keyframes: Sequence[Keyframe]) -> Iterator[tuple[float, np.ndarray]]:
    """Each frame's age and pixels. Time passes as a face changes: childhood takes longer than as many later years."""
    first, last = keyframes[0], keyframes[-1]
    times = growth(np.array([keyframe.age for keyframe in keyframes]))
    yield from [(first.age, first.pixels)] * _HELD_FRAMES
    for (before, after), (start, end) in zip(pairwise(keyframes), pairwise(times), strict=True):
        flow = _flow(before, after)
        count = max(round(_MORPH_FRAMES * (end - start) / (times[-1] - times[0])), 2)
        for share in np.linspace(0, 1, count + 1)[1:].tolist():
            early, late = _moved(before.pixels, flow * -share), _moved(after.pixels, flow * (1 - share))
            yield float(age_at(start + share * (end - start))), cv2.addWeighted(early, 1 - share, late, share, 0)
    yield from [(last.age, last.pixels)] * _HELD_FRAMES


def _head(keyframe: Keyframe, window: Window, height: int) -> Keyframe:
    crop = keyframe.pixels[window]
    landmarks = (keyframe.landmarks - [window[1].start, window[0].start] + 0.5) * height / len(crop) - 0.5
    return Keyframe(keyframe.age, scaled_to(crop, height), landmarks)


def _flow(before: Keyframe, after: Keyframe) -> np.ndarray:
    """(H, W, 2): how far each pixel of the picture half way moves from `before` to `after`."""
    middle = (before.landmarks + after.landmarks) / 2
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    still = middle.mean(axis=0) + np.ptp(middle, axis=0) * np.column_stack([np.cos(turns), np.sin(turns)])
    points = np.concatenate([middle, still])
    height, width = before.pixels.shape[:2]
    mesh = rasterise(points, triangulate(points), (height, width))
    start, end = (mesh.map_from(np.concatenate([each.landmarks, still])) for each in (before, after))
    return cv2.GaussianBlur(end - start, (0, 0), height / 200)


def _moved(pixels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return cv2.remap(pixels, offsets, None, flags, borderMode=cv2.BORDER_REFLECT_101)


def _mp4(frames: Iterable[np.ndarray]) -> bytes:
    with tempfile.TemporaryDirectory(prefix="faceage-") as scratch:
        path, writer, count = str(Path(scratch) / "ages.mp4"), cv2.VideoWriter(), 0
        for frame in frames:
            height, width = (side - side % 2 for side in frame.shape[:2])  # as the codec needs
            if not count:
                writer.open(path, cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*_CODEC), FRAMES_A_SECOND, (width, height))
            writer.write(cv2.cvtColor(frame[:height, :width], cv2.COLOR_RGB2BGR))
            count += 1
        writer.release()
        # OpenCV reports neither a missing codec nor a full disk.
        reader = cv2.VideoCapture(path, cv2.CAP_FFMPEG)
        written = sum(iter(reader.grab, False))
        reader.release()
        if written != count:
            raise FaceageError(
                f"only {written} of the MP4's {count} frames could be written in {Path(scratch).parent}; "
                "free some space there, or try --animation-format gif"
            )
        tag = b"uuid" + _XMP_BOX + _XMP.encode()
        return Path(path).read_bytes() + (4 + len(tag)).to_bytes(4) + tag


def _gif(frames: Iterable[np.ndarray], keyframes: Sequence[Keyframe]) -> bytes:
    # One palette for all frames, so that nothing flickers.
    colours = np.concatenate([captioned(keyframe.pixels[::3, ::3], "0") for keyframe in keyframes])
    palette = Image.fromarray(colours).quantize()
    first, *rest = (Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    file = io.BytesIO()
    timing = {"duration": 1000 // FRAMES_A_SECOND, "loop": 0}
    first.save(file, "GIF", save_all=True, append_images=rest, comment=SYNTHETIC_TAG, optimize=False, **timing)
    return file.getvalue()
