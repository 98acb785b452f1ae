"""Options and output that commands share."""

import json
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from faceage_dist.errors import InputError
from faceage_dist.runtime.progress import progress, say

if TYPE_CHECKING:
    from faceage_dist.settings import Settings

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document; progress goes to stderr.")]
Db = Annotated[str | None, typer.Option("--db", help="A database: a folder or an s3:// URL.")]
Out = Annotated[str, typer.Option("--out", help="The folder to write to.")]
Method = Annotated[
    str | None,
    typer.Option(
        "--method",
        help="prototype (the default), evolved, local-mean, ethnicity-mean, gender-mean, global-mean, appearance "
        "or lookup.",
    ),
]
Preset = Annotated[str | None, typer.Option("--preset", help="fast, default or paper.")]
Seed = Annotated[int | None, typer.Option("--seed", help="The same seed gives the same pixels.")]
SetValues = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any setting, such as gp.generations=200.")
]
ShapeStrength = Annotated[float | None, typer.Option("--shape-strength", help="Scales the change of shape.")]
TextureStrength = Annotated[
    float | None, typer.Option("--texture-strength", help="Scales the change of skin and hair.")
]
Ray = Annotated[bool, typer.Option("--ray/--no-ray", help="Work on Ray actors, or on threads of this process.")]
Address = Annotated[str | None, typer.Option("--address", help="Run on the Ray cluster at this address.")]
Workers = Annotated[int | None, typer.Option("--workers", min=1, help="How many work at once; one a core by default.")]


def settings_from(set_values: list[str] | None, **flags: Any) -> "Settings":
    from faceage_dist.settings import make_settings

    for text in set_values or []:
        key, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"--set {text}: write it as KEY=VALUE")
        flags[key.strip()] = value.strip()
    return make_settings(flags)


def emit(as_json: bool, document: Any, text: str) -> None:
    print(json.dumps(document, indent=2) if as_json else printable(text))


def printable(text: str) -> str:
    """File names and labels must not drive the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A table with names on the left and numbers to their right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in rows)


def for_each_photo(photos: Sequence[str], work: Callable[[str], dict[str, Any]]) -> tuple[list[dict[str, Any]], int]:
    """A row for each photo, which holds `error` if that photo is bad, and the command's exit status."""
    rows = []
    for photo in progress(photos, len(photos), "Photos"):
        try:
            rows.append({"photo": photo} | work(photo))
        except InputError as error:
            say(printable(f"error: {error}"))
            rows.append({"photo": photo, "error": str(error)})
    failed = sum("error" in row for row in rows)
    return rows, InputError.exit_status if failed == len(rows) else min(failed, 1)
