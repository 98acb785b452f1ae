"""Read a sweep's TOML file into the cells that it describes."""

import itertools
import math
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import numpy as np
from pydantic import Field, StrictFloat, StrictInt, ValidationError, model_validator

from faceage_dist.aging.methods import method_named
from faceage_dist.errors import InputError
from faceage_dist.evaluation.pairs import PairChoice, stable_hash
from faceage_dist.evaluation.ranking import UNCHANGED
from faceage_dist.faces.photo import read_file
from faceage_dist.runtime.tables import resolve_path
from faceage_dist.settings import Section, Settings, flatten, make_settings, setting_names, unknown

MAX_CELLS = 1000
MAX_SWEEP_BYTES = 2**20

Model = TypeVar("Model", bound=Section)
Values = dict[str, Any]


class Sweep(Section):
    """What a sweep file holds. Its cells are every combination of a named cell, a grid point and a random draw."""

    task: Literal["aging", "estimation"] = "aging"
    db: str | None = None
    pairs: PairChoice = PairChoice()
    judges: bool | None = None
    folds: int = Field(25, ge=2)
    settings: Values = Field(default_factory=dict)
    cells: dict[str, Values] = Field(default_factory=dict)
    grid: Values = Field(default_factory=dict)
    random: Values = Field(default_factory=dict)
    draws: int = Field(20, ge=1)
    draw_seed: int = Field(0, ge=0)


class Range(Section):
    """Uniform from `low` to `high`, or in their logarithms. Whole numbers at both ends give whole numbers."""

    low: StrictInt | StrictFloat = Field(ge=-1e15, le=1e15)
    high: StrictInt | StrictFloat = Field(ge=-1e15, le=1e15)
    log: bool = False

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must be at most high, and above 0 with log")
        return self

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    def at(self, share: float) -> float:
        low, high = self.low, self.high + self.whole
        value = low * (high / low) ** share if self.log else low + (high - low) * share
        return min(max(math.floor(value) if self.whole else float(f"{value:.4g}"), self.low), self.high)


@dataclass(frozen=True)
class Cell:
    name: str
    """Cells that differ only in their seed have one name, and are averaged in the ranking."""
    varied: Values
    settings: Settings


def read_sweep(path: Path) -> Sweep:
    data = read_file(path, MAX_SWEEP_BYTES)
    try:
        sweep = checked(Sweep, tomllib.loads(data.decode("utf-8-sig")))
        cells_of(sweep)
    except UnicodeDecodeError:
        raise InputError(f"{path}: save the file as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if sweep.db and min(sweep.db) < " ":
        raise InputError(f"{path}: db = {sweep.db!r} holds a backslash escape; write / or use single quotes")
    if sweep.db is None or "://" in sweep.db:
        return sweep
    return sweep.model_copy(update={"db": str(resolve_path(path, sweep.db))})


def checked(model: type[Model], values: Mapping[str, Any], prefix: str = "") -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelt key also leaves one missing, and is the better thing to report.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = prefix + ".".join(map(str, first["loc"]))
    if first["type"] != "extra_forbidden":
        raise InputError(f"{key.rstrip('.')} = {first['input']!r}: {first['msg']}")
    valid = [prefix + name for name in model.model_fields]
    if model is Sweep:
        table = "grid" if isinstance(first["input"], list) else "settings"
        valid += [f"pairs.{name}" for name in PairChoice.model_fields] + [f"{table}.{name}" for name in setting_names()]
    raise unknown("key", key, valid)


def cells_of(sweep: Sweep) -> list[Cell]:
    _refuse_idle_keys(sweep)
    named = {name: dict(_dotted(values)) for name, values in sweep.cells.items()} or {"": {}}
    if UNCHANGED in named:
        raise InputError(f"no cell may be named {UNCHANGED!r}: that is the baseline, which is always measured")
    grid = {key: _choices(f"grid.{key}", values) for key, values in _dotted(sweep.grid)}
    spaces = {key: _space(key, space) for key, space in _dotted(sweep.random, ranges=True)}
    own = [{key for values in named.values() for key in values}, set(grid), set(spaces)]
    if twice := [key for first, second in itertools.combinations(own, 2) for key in sorted(first & second)]:
        raise InputError(f"{twice[0]} is varied in two of [cells], [grid] and [random]; keep one")
    if sweep.task == "estimation":
        for key in sorted(set().union(*own)):
            if key != "seed" and not key.startswith("estimation."):
                raise InputError(f"{key} has no effect on estimation")
    draws = sweep.draws if spaces else 1
    if (count := len(named) * math.prod(map(len, grid.values())) * draws) > MAX_CELLS:
        raise InputError(f"this sweep has {count:,} cells, and the limit is {MAX_CELLS:,}")

    cells = {}
    for (name, values), draw, *point in itertools.product(named.items(), range(draws), *grid.values()):
        swept = {key: _draw(space, [sweep.draw_seed, draw, stable_hash(key)]) for key, space in spaces.items()}
        swept |= zip(grid, point, strict=True)
        settings = make_settings(dict(_dotted(sweep.settings)) | values | swept)
        method_named(settings.method)
        parts = [str(value) if key == "method" else f"{key}={value}" for key, value in swept.items() if key != "seed"]
        plain = settings.method if sweep.task == "aging" else settings.estimation.estimator
        cell = Cell(" ".join([name, *parts]).strip() or plain, values | swept, settings)
        cells[cell.name, settings.seed] = cell
    return list(cells.values())


def _refuse_idle_keys(sweep: Sweep) -> None:
    if not sweep.model_fields_set:
        raise InputError("the sweep is empty: it needs a table such as [grid]")
    idle = {"aging": {"folds"}, "estimation": {"pairs", "judges"}}[sweep.task] & sweep.model_fields_set
    if idle:
        raise InputError(f"{min(idle)} has no effect when task is {sweep.task!r}")
    if "draws" in sweep.model_fields_set and not sweep.random:
        raise InputError("draws needs a [random] table to draw from")


def _choices(key: str, values: Any) -> list[Any]:
    choices = values if isinstance(values, list) else [values]
    if not choices or any(isinstance(choice, list | dict) for choice in choices):
        raise InputError(f"{key} must be a list of one or more plain values")
    return choices


def _dotted(table: Values, prefix: str = "", ranges: bool = False) -> Iterator[tuple[str, Any]]:
    """Nested tables as (setting, value), where with `ranges` a setting's value may be a table too."""
    names = setting_names()
    for name, value in table.items():
        key = prefix + name
        if value == {}:
            raise InputError(f"{key} is an empty table")
        if key in names and (ranges or not isinstance(value, dict)):
            yield key, value
        elif isinstance(value, dict):
            yield from _dotted(value, f"{key}.", ranges)
        else:
            raise unknown("setting", key, names)


def _space(key: str, given: Any) -> Range | list[Any]:
    if not isinstance(given, dict):
        return _choices(f"random.{key}", given)
    space = checked(Range, given, f"random.{key}.")
    if space.whole and isinstance(dict(flatten(Settings().model_dump()))[key], float):
        raise InputError(f"random.{key} would draw whole numbers alone: write {space.low}.0 and {space.high}.0")
    return space


def _draw(space: Range | list[Any], seed: list[int]) -> Any:
    share = np.random.default_rng(seed).random()
    return space.at(share) if isinstance(space, Range) else space[int(share * len(space))]
