"""What `age` returns, and the files that it writes."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from faceage_dist.aging.pipeline import AgedFace
from faceage_dist.aging.subject import Subject
from faceage_dist.database.store import Database
from faceage_dist.errors import InputError
from faceage_dist.faces.markup import transform
from faceage_dist.faces.photo import encode_picture
from faceage_dist.report.animation import HEIGHTS, Keyframe, animation
from faceage_dist.report.face import face_page
from faceage_dist.report.page import REPORT
from faceage_dist.report.pictures import head_window
from faceage_dist.report.strip import strip
from faceage_dist.runtime.outputs import owners, write_outputs

_RECORD = "result.json"
_MADE_FROM = ("photo", "inputs", "source_age", "gender", "ethnicity", "database", "left_out", "settings", "versions")


@dataclass(frozen=True)
class AgeResult:
    subject: Subject
    faces: list[AgedFace]
    """One for each target age, in the order given."""
    alternatives: list[list[AgedFace]]
    """Those of each of `faces`."""
    summary: dict[str, Any]
    """What result.json holds."""


def check_animation(animate: str | None, out: Path | None) -> None:
    if animate is not None and animate not in HEIGHTS:
        raise InputError(f"an animation is {' or '.join(HEIGHTS)}, not {animate!r}")
    if animate and out is None:
        raise InputError("an animation is written to a folder: give `out`")


def write_result(
    result: AgeResult, out: Path, owner: str, animate: str | None, examples_from: Database | None, inputs: Iterable[str]
) -> None:
    """Write the pictures, the strip, the page and result.json, and put their paths in the result's summary."""
    subject, summary, files = result.subject, result.summary, {}

    def add(name: str, data: bytes) -> str:
        files[name] = data
        return str((out / name).resolve())

    def add_picture(stem: str, pixels: np.ndarray) -> str:
        return add(f"{stem}.png", encode_picture(pixels, subject.photo.grey))

    for aged, others, entry in zip(result.faces, result.alternatives, summary["outputs"], strict=True):
        stem = f"age-{aged.target_age:.10g}"
        entry["image"] = add_picture(stem, aged.pixels)
        entry["alternatives"] = [
            {"image": add_picture(f"{stem}-alternative-{number}", other.pixels), **other.record["alternative"]}
            for number, other in enumerate(others, start=1)
        ]
    window, shown = head_window(subject.photo.pixels.shape, subject.face.to_photo), _keyframes(result)
    captions = [f"{each.age:g} (the photo)" if each.age == subject.age else f"{each.age:g}" for each in shown]
    summary["strip"] = add_picture("strip", strip([each.pixels[window] for each in shown], captions))
    summary["report"] = add(REPORT, face_page(subject, result.faces, result.alternatives, summary, examples_from))
    try:
        if animate:
            summary["animation"] = add(f"ages.{animate}", animation(shown, window, animate))
    finally:  # an animation that fails doesn't take the pictures with it
        summary["earlier"] = {name: run for name, run in _pictures_in(out).items() if name not in files}
        add(_RECORD, json.dumps(summary, indent=1).encode())
        write_outputs(out, files, owner, inputs)


def _pictures_in(out: Path) -> dict[str, Any]:
    """What each picture of earlier runs was made from. They are the user's to delete."""
    if not owners(out, [_RECORD]):
        return {}
    last = json.loads((out / _RECORD).read_bytes())
    paths = [picture["image"] for entry in last["outputs"] for picture in (entry, *entry["alternatives"])]
    run = {key: last.get(key) for key in _MADE_FROM}
    runs = last.get("earlier", {}) | {Path(path).name: run for path in (*paths, last.get("animation")) if path}
    return {name: run for name, run in runs.items() if (out / name).exists()}


def _keyframes(result: AgeResult) -> list[Keyframe]:
    """The photo and the pictures, by age."""
    subject, face = result.subject, result.subject.face
    by_age = {aged.target_age: (aged.pixels, aged.geometry) for aged in result.faces}
    by_age[subject.age] = subject.photo.pixels, face.geometry
    return [Keyframe(age, by_age[age][0], transform(face.to_photo, by_age[age][1])) for age in sorted(by_age)]
