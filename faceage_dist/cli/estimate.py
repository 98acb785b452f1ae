"""`faceage estimate` and `faceage evaluate estimation`."""

from dataclasses import asdict
from typing import Annotated, Any

import typer
from typer import Option

from faceage_dist.cli import common
from faceage_dist.cli.sweep import Ray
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
    from faceage_dist.runtime.progress import progress, say
    from faceage_dist.workflows.databases import open_database
    from faceage_dist.workflows.estimate import estimate as estimate_one

    if points and len(photos) > 1:
        raise InputError("--points belongs to one face: give one photo")
    settings, database = common.settings_from(None, estimation={"estimator": estimator}), open_database(db)
    rows: list[dict[str, Any]] = []
    lines = []
    for photo in progress(photos, len(photos), "Photos"):
        try:
            found = estimate_one(
                photo, points=points, face=face, exclude_subject=exclude_subject, db=database, settings=settings
            )
        except InputError as error:
            say(f"error: {error}")
            rows.append({"photo": photo, "age": None, "low": None, "high": None, "error": str(error)})
        else:
            rows.append({"photo": photo} | asdict(found))
            lines.append(f"{photo}: {found.age:g} years (90% interval {found.low:g} to {found.high:g})")
    note = ["This is the starter database, whose people are invented; --db names another."]
    common.emit(as_json, rows, "\n".join(lines + note * (database.invented and bool(lines))))
    if len(lines) < len(rows):
        raise typer.Exit(1 if lines else InputError.exit_status)


def estimation(
    db: Annotated[str, Option("--db", help="A database of photos with known ages.")],
    out: common.Out,
    folds: Annotated[int, Option(help="How many folds the people are dealt into.")] = 25,
    leave_one_out: Annotated[bool, Option("--leave-one-out", help="One fold for each person instead.")] = False,
    estimator: Annotated[list[str] | None, Option(help="Only default, or only linear.")] = None,
    grey_copies: Annotated[bool, Option(help="Also train and test on grey copies of the photos.")] = True,
    seed: Annotated[int, Option(help="Decides who shares a fold.")] = 0,
    ray: Ray = True,
    address: common.Address = None,
    workers: common.Workers = None,
    as_json: common.Json = False,
) -> None:
    """Cross-validate the age estimators by person. The same command resumes.

    \b
    Example: faceage evaluate estimation --db fgnet.zarr --leave-one-out --out estimation
    """
    from faceage_dist.workflows.evaluate_estimation import evaluate_estimation

    summary = evaluate_estimation(
        db, out, estimator or (), folds=None if leave_one_out else folds, grey_copies=grey_copies, seed=seed,
        ray=ray, address=address, workers=workers,
    )  # fmt: skip
    people = "invented people" if summary["invented"] else "people"
    lines = [
        f"{summary['photos']} photos of {summary['people']} {people} in {summary['folds']} folds; errors in years.",
        f"{'estimator':<14}{'MAE (95% interval)':<22}{'within 5':<10}{'best, median, worst fold':<26}in 90% interval",
    ]
    for name, report in summary["estimators"].items():
        error = "{value:.2f} ({low:.2f} to {high:.2f})".format(**report["metrics"]["mae"])
        by_fold = "{best:.2f}, {median:.2f}, {worst:.2f}".format(**report["fold_mae"])
        lines.append(f"{name:<14}{error:<22}{report['cs5']:<10.1%}{by_fold:<26}{report['coverage']:.1%}")
    common.emit(as_json, summary, "\n".join([*lines, f"report.html, summary.json and results.csv are in {out}"]))
