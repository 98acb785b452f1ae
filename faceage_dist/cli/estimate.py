"""`faceage estimate`."""

from dataclasses import asdict
from typing import Annotated, Any

import typer
from typer import Option

from faceage_dist.cli import common
from faceage_dist.errors import InputError


def estimate(
    photos: Annotated[list[str], typer.Argument(metavar="PHOTO...")],
    db: common.Db = None,
    estimator: Annotated[str | None, Option(help="default, or linear: that of the appearance model.")] = None,
    points: Annotated[str | None, Option(help="The photo's landmark file; detected if missing.")] = None,
    face: Annotated[int | None, Option(min=1, help="Which of several faces, from 1 at the left.")] = None,
    exclude_subject: Annotated[str | None, Option(help="Leave this person of the database out.")] = None,
    as_json: common.Json = False,
) -> None:
    """Estimate the age in each photo, with a 90% interval.

    Example: faceage estimate me.jpg you.jpg
    """
    from faceage_dist.workflows.databases import open_database
    from faceage_dist.workflows.estimate import estimate as estimate_one

    if points and len(photos) > 1:
        raise InputError("--points belongs to one face: give one photo")
    settings, database = common.settings_from(None, estimation={"estimator": estimator}), open_database(db)
    given: dict[str, Any] = {"points": points, "face": face, "exclude_subject": exclude_subject, "settings": settings}
    rows, status = common.for_each_photo(photos, lambda photo: asdict(estimate_one(photo, db=database, **given)))
    told = "{photo}: {age:g} years (90% interval {low:g} to {high:g})"
    lines = [told.format(**row) for row in rows if "error" not in row]
    if lines and database.invented:
        lines.append("This is the starter database, whose people are invented; --db names another.")
    common.emit(as_json, [dict.fromkeys(["photo", "age", "low", "high"]) | row for row in rows], "\n".join(lines))
    raise typer.Exit(status)
