"""The page of one face at several ages."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from faceage_dist.aging.pipeline import AgedFace
from faceage_dist.aging.subject import Subject
from faceage_dist.database.store import Database
from faceage_dist.faces.markup import REFERENCE
from faceage_dist.report.charts import COLOURS, Numbers, Series, chart
from faceage_dist.report.page import render_page
from faceage_dist.report.pictures import Window, data_url, database_head, head_window
from faceage_dist.report.warps import chequerboard_picture, influence_picture
from faceage_dist.warp.nurbf import uniform

_LARGE, _SMALL, _EXAMPLE = 800, 360, 160
_EXAMPLE_PEOPLE = 6


def face_page(
    subject: Subject,
    faces: Sequence[AgedFace],
    alternatives: Sequence[Sequence[AgedFace]],
    summary: dict[str, Any],
    examples_from: Database | None = None,
) -> bytes:
    """`summary` is what result.json holds. No other person's photo is shown without `examples_from`."""
    window = head_window(subject.photo.pixels.shape, subject.face.to_photo)
    before = data_url(subject.photo.pixels[window], _LARGE, synthetic=False)
    stops = {subject.age: {"picture": before}} | {
        aged.target_age: _stop(aged, others, window, summary["settings"]["gp"]["generations"], examples_from)
        for aged, others in zip(faces, alternatives, strict=True)
        if aged.target_age != subject.age
    }
    furthest = max(faces, key=lambda aged: ("warp_evolution" in aged.record, abs(aged.target_age - subject.age)))
    return render_page(
        "face.html",
        name=PurePath(subject.photo.name).name,
        summary=summary,
        before=before,
        stops=sorted(stops.items()),
        first=max(stops, key=lambda age: abs(age - subject.age)),
        warp=_warp(subject, furthest) if summary["settings"]["warp"] != "piecewise" else None,
        show_examples=examples_from is not None,
    )


def _stop(
    aged: AgedFace, others: Sequence[AgedFace], window: Window, generations: int, examples_from: Database | None
) -> dict[str, Any]:
    """What the page shows while its slider is at one age."""
    evolutions = aged.record.get("evolutions", [])
    names = [f"{run['part']}, from {run['ages'][0]:.3g} to {run['ages'][1]:.3g}" for run in evolutions]
    curves = [
        _fitness(name, run["fitness_curve"], number % COLOURS)
        for number, (name, run) in enumerate(zip(names, evolutions, strict=True))
    ]
    stages = aged.earlier | {generations: aged.pixels} if aged.earlier else {}
    return {
        "picture": data_url(aged.pixels[window], _LARGE),
        "record": aged.record,
        "alternatives": [(data_url(other.pixels[window], _SMALL), other.record["alternative"]) for other in others],
        "stages": [(generation, data_url(pixels[window], _SMALL)) for generation, pixels in stages.items()],
        "fitness": chart("Fitness of the formulas", "generation", "training error", curves) if curves else "",
        "formulas": {name: run["formulas"] for name, run in zip(names, evolutions, strict=True)},
        "examples": _examples(examples_from, aged.record.get("examples", [])) if examples_from else [],
    }


def _fitness(name: str, curve: Numbers, colour: int = 0) -> Series:
    return Series(name, np.arange(len(curve)), curve, colour)


def _warp(subject: Subject, aged: AgedFace) -> dict[str, Any] | None:
    if aged.nurbf is None:
        return None
    kernels, fitness = {"Uniform RBF": uniform(REFERENCE, aged.nurbf.angles.shape[1])}, ""
    if run := aged.record.get("warp_evolution"):
        kernels = {"Evolved NURBF": aged.nurbf} | kernels
        curve = _fitness("warp", 100 * np.divide(run["fitness_curve"], run["fitness_curve"][0] or 1))
        fitness = chart("Fitness of the warp", "generation", "error, % of the uniform RBF's", [curve])
    source, target = subject.face.geometry, aged.geometry
    pictures = {f"{name}: influence": influence_picture(nurbf, target) for name, nurbf in kernels.items()}
    pictures |= {
        f"{name}: chequerboard": chequerboard_picture(nurbf, source, target) for name, nurbf in kernels.items()
    }
    urls = {caption: data_url(pixels, _SMALL) for caption, pixels in pictures.items()}
    return {"age": aged.target_age, "pictures": urls, "fitness": fitness}


def _examples(database: Database, examples: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The people whose pairs weigh most, each at the two ages of their heaviest pair."""
    catalog, shown = database.catalog, []
    heaviest = {example["person"]: example for example in sorted(examples, key=lambda example: example["weight"])}
    for example in sorted(heaviest.values(), key=lambda example: -example["weight"])[:_EXAMPLE_PEOPLE]:
        own = np.flatnonzero(catalog.person == example["person"])
        rows = [int(own[np.nanargmin(np.abs(catalog.age[own] - age))]) for age in example["ages"]]
        shown.append(example | {"photos": [database_head(database, row, _EXAMPLE) for row in rows]})
    return shown
