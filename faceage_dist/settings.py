"""The one settings model: flags, TOML files, jobs and result.json all go through it."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from faceage_dist.errors import InputError


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class GPSettings(Section):
    """Genetic programming of the person-specific change. No generations turns it off."""

    generations: int = Field(10, ge=0, le=100_000)
    population: int = Field(150, ge=4, le=100_000)
    max_depth: int = Field(6, ge=1, le=17)
    selection: Literal["tournament", "proportionate"] = "tournament"
    tournament_size: int = Field(4, ge=1)
    crossover_rate: float = Field(0.8, ge=0, le=1)
    node_mutation_rate: float = Field(0.1, ge=0, le=1)
    subtree_mutation_rate: float = Field(0.1, ge=0, le=1)
    folds: int = Field(3, ge=2, le=20)


class GASettings(Section):
    """The genetic algorithm that evolves the NURBF warp. No generations leaves the uniform RBF."""

    generations: int = Field(6, ge=0, le=100_000)
    population: int = Field(8, ge=4, le=10_000)
    sub_controls: int = Field(6, ge=3, le=32)
    pairs: int = Field(8, ge=1, le=200)
    fitness_size: int = Field(32, ge=16, le=256)


class ExampleSettings(Section):
    """The example pairs, and the local models that are built on them."""

    pairs: int = Field(150, ge=2, le=2000)
    nearest: int = Field(15, ge=1, le=200)
    tolerance: float = Field(0.2, gt=0, le=1)
    modes: int = Field(8, ge=1, le=200)
    mean: Literal["averages", "pairs"] = "averages"
    inputs: Literal["midway", "first"] = "midway"
    predictor: Literal["gp", "ridge"] = "gp"


class FinishSettings(Section):
    """What the pipeline adds to every method's change."""

    reach_age: bool = True
    likeness: bool = True
    detail: float = Field(1.0, ge=0, le=3)
    hair: bool = True
    skull: bool = True


class EstimationSettings(Section):
    estimator: Literal["default", "linear"] = "default"
    grey: bool = False


class Settings(Section):
    preset: Literal["fast", "default", "paper"] = "default"
    method: str = "prototype"
    seed: int = Field(0, ge=0)
    shape_strength: float = Field(1.0, ge=0, le=3)
    texture_strength: float = Field(1.0, ge=0, le=3)
    warp: Literal["nurbf", "rbf", "piecewise"] = "nurbf"
    examples: ExampleSettings = ExampleSettings()
    finish: FinishSettings = FinishSettings()
    gp: GPSettings = GPSettings()
    ga: GASettings = GASettings()
    estimation: EstimationSettings = EstimationSettings()


PRESETS: dict[str, dict[str, Any]] = {
    "fast": {"gp.generations": 3, "ga.generations": 0},
    "default": {},
    "paper": {
        "method": "evolved",
        "examples.pairs": 22,
        "examples.nearest": 22,
        "examples.modes": 21,
        "examples.mean": "pairs",
        "examples.inputs": "first",
        "finish.reach_age": False,
        "finish.likeness": False,
        "finish.detail": 0,
        "finish.hair": False,
        "finish.skull": False,
        "gp.generations": 500,
        "gp.population": 200,
        "gp.selection": "proportionate",
        "ga.generations": 500,
        "ga.population": 32,
        "ga.pairs": 22,
        "ga.fitness_size": 64,
    },
}


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested tables as (dotted key, value)."""
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def setting_names() -> list[str]:
    return [key for key, _ in flatten(Settings().model_dump())]


def unknown(kind: str, given: str, valid: list[str]) -> InputError:
    """The refusal of a misspelt name, with the nearest valid one."""
    nearest = difflib.get_close_matches(given, valid, n=1, cutoff=0)
    return InputError(f"unknown {kind} {given!r}; did you mean {nearest[0]!r}?")


def make_settings(values: Mapping[str, Any] | None = None) -> Settings:
    """The chosen preset with `values` on top. Keys are dotted or nested; None leaves a setting alone."""
    given = {key: value for key, value in flatten(values or {}) if value is not None}
    preset = str(given.get("preset", "default"))
    if preset not in PRESETS:
        raise unknown("preset", preset, list(PRESETS))
    names = setting_names()
    nested: dict[str, Any] = {}
    for key, value in (PRESETS[preset] | given).items():
        if key not in names:
            raise unknown("setting", key, names)
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    try:
        return Settings(**nested)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise InputError(f"setting {key} = {first['input']!r}: {first['msg']}") from None
