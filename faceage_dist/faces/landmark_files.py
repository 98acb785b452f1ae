"""Landmark files (.pts, .tem, .ljson) to and from (n, 2) arrays of 0-based x, y."""

import json
import re
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from faceage_dist.errors import InputError
from faceage_dist.faces.photo import read_file

MAX_POINTS = 2000
MAX_LANDMARK_BYTES = 1 << 20
SUFFIXES = (".pts", ".tem", ".ljson")

_Lines = list[tuple[int, str]]


def read_points(path: str | Path) -> np.ndarray:
    return parse_points(read_file(path, MAX_LANDMARK_BYTES), str(path))


def parse_points(data: bytes, name: str) -> np.ndarray:
    """The points of a landmark file, in the format that the suffix of `name` gives."""
    parser = {".pts": _parse_pts, ".tem": _parse_tem, ".ljson": _parse_ljson}.get(Path(name).suffix.lower())
    if parser is None:
        raise InputError(f"{name}: not a landmark file; those end in {', '.join(SUFFIXES)}")
    if len(data) > MAX_LANDMARK_BYTES:
        raise InputError(f"{name}: the file is over the limit of {MAX_LANDMARK_BYTES >> 20} MiB")
    try:
        points = parser(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{name}: not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
    return checked_points(points, name)


def checked_points(given: ArrayLike, name: str) -> np.ndarray:
    """The points as floats, if they could be the landmarks of anything."""
    try:
        points = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name}: landmarks are rows of two numbers, x and y") from None
    if points.ndim != 2 or points.shape[1] != 2 or not 3 <= len(points) <= MAX_POINTS:
        raise InputError(f"{name}: landmarks are 3 to {MAX_POINTS:,} rows of x and y, not of shape {points.shape}")
    unusable = np.flatnonzero(~(np.abs(points) < 1e9).all(axis=1))
    if len(unusable):
        raise InputError(f"{name}: landmark {unusable[0]} (counting from 0) is missing, NaN or infinite")
    if (points == points[0]).all():
        raise InputError(f"{name}: the landmarks are all equal")
    return points


def format_pts(points: np.ndarray) -> str:
    rows = "".join(f"{x + 1:.3f} {y + 1:.3f}\n" for x, y in points)
    return f"version: 1\nn_points: {len(points)}\n{{\n{rows}}}\n"


def _parse_pts(text: str) -> np.ndarray:
    lines = _lines(re.sub("[{}]", " ", text))
    for index, (_, line) in enumerate(lines):
        if count := re.fullmatch(r"n_points\s*:?\s*(\d{1,9})", line, re.IGNORECASE):
            rows = [(number, row) for number, row in lines[index + 1 :] if not row.startswith("image_size")]
            if len(rows) == int(count[1]) and "}" not in text:
                raise ValueError("the closing } is missing, so the file may be cut short")
            return _coordinates(rows, int(count[1])) - 1  # the format counts pixels from 1
    raise ValueError("no line such as `n_points: 68`, so not a .pts file")


def _parse_tem(text: str) -> np.ndarray:
    lines = _lines(text)
    if not lines or not re.fullmatch(r"\d{1,9}", lines[0][1]):
        raise ValueError("the first line is not the number of points, so not a .tem file")
    count = int(lines[0][1])
    return _coordinates(lines[1 : count + 1], count)


def _parse_ljson(text: str) -> np.ndarray:
    try:
        document = json.loads(text)
        groups = document.get("groups") or {"": document}
        points = [np.array(group["landmarks"]["points"], np.float64)[:, ::-1] for group in groups.values()]
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON ({error})") from None
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError):
        raise ValueError("no `landmarks` with `points` as [y, x] pairs, so not LJSON version 2 or 3") from None
    if len(points) > 1:
        raise ValueError(f"holds {len(points)} groups of landmarks ({', '.join(groups)}); keep only the face's")
    return points[0]


def _lines(text: str) -> _Lines:
    """The numbered lines that hold more than spaces and comments."""
    stripped = (re.split("#|//", line)[0].strip() for line in text.splitlines())
    return [(number, line) for number, line in enumerate(stripped, 1) if line]


def _coordinates(rows: _Lines, count: int) -> np.ndarray:
    if count > MAX_POINTS:
        raise ValueError(f"{count:,} points are over the limit of {MAX_POINTS:,}")
    points = []
    for number, row in rows:
        fields = re.split(r"\s*;\s*|\s+,\s*|,?\s+", row)
        try:
            # A comma inside one of two numbers is a decimal comma; otherwise it parts them.
            x, y = (float(field.replace(",", ".")) for field in (fields if len(fields) > 1 else row.split(",")))
        except ValueError:
            raise ValueError(f"line {number}: expected two numbers, x and y, not {row[:40]!r}") from None
        points.append((x, y))
    if len(points) != count:
        raise ValueError(f"announces {count} points but holds {len(points)}")
    return np.array(points).reshape(-1, 2)
