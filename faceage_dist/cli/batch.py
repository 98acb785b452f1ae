"""`faceage batch`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from faceage_dist.cli import common


def batch(
    source: Annotated[
        Path, Argument(metavar="MANIFEST|FOLDER", help="A CSV table with photo and target_age, or a folder of photos.")
    ],
    out: Annotated[str, Option(help="The run's folder or s3:// URL: a new one, or one to resume.")],
    to: Annotated[str | None, Option(help="Target ages for a folder, or for rows without one: 40,60.")] = None,
    source_age: Annotated[float | None, Option("--from", help="For rows without an age; else it is estimated.")] = None,
    gender: Annotated[str | None, Option(help="For rows without one.")] = None,
    ethnicity: Annotated[str | None, Option(help="For rows without one.")] = None,
    face: Annotated[int | None, Option(min=1, help="For rows without one.")] = None,
    exclude_subject: Annotated[str | None, Option(help="For rows without one.")] = None,
    examples: Annotated[str, Option(help="Database people to learn from or to bar, as for `age`.")] = "",
    alternatives: Annotated[int, Option(help="How many other plausible outcomes to write for each row.")] = 0,
    method: common.Method = None,
    preset: common.Preset = None,
    seed: common.Seed = None,
    shape_strength: common.ShapeStrength = None,
    texture_strength: common.TextureStrength = None,
    set_values: common.SetValues = None,
    db: common.Db = None,
    ray: Annotated[
        bool | None, Option("--ray/--no-ray", help="Ray actors or threads; by default Ray, unless the batch is tiny.")
    ] = None,
    address: common.Address = None,
    workers: common.Workers = None,
    as_json: common.Json = False,
) -> None:
    """Age many photos. The same command again resumes, and retries the rows that failed.

    A manifest's optional columns are id, age, gender, ethnicity, points, exclude_subject, face, keep_mask, also
    and relatives.

    Example: faceage batch portraits --to 40,60 --out aged
    """
    from faceage_dist.workflows.batch import age_batch

    settings = common.settings_from(
        set_values, method=method, preset=preset, seed=seed, shape_strength=shape_strength,
        texture_strength=texture_strength,
    )  # fmt: skip
    summary = age_batch(
        source, out, to=to, source_age=source_age, gender=gender, ethnicity=ethnicity, face=face,
        exclude_subject=exclude_subject, examples=examples, alternatives=alternatives, db=db,
        settings=settings, ray=ray, address=address, workers=workers,
    )  # fmt: skip
    common.emit(as_json, summary, _told(summary))
    if summary["failed"]:
        raise Exit(1)


def _told(summary: dict[str, Any]) -> str:
    lines = [f"failed: {row['id']!r:.60} at {row['target_age']!s:.20}: {row['error']}" for row in summary["failures"]]
    if unlisted := summary["failed"] - len(lines):
        lines.append(f"failed: {unlisted} more")
    if summary["source_ages_estimated"]:
        lines.append(f"The age in the photo was estimated for {summary['source_ages_estimated']} of the pictures.")
    if summary["database"]["invented"]:
        lines.append("These results come from the starter database, whose people are invented.")
    reused = f" ({summary['reused']} of them before)" if summary["reused"] else ""
    lines.append(f"{summary['done']} of {summary['total']} pictures made{reused}: {summary['results']}")
    lines.append(f"Report: {summary['report']}")
    return "\n".join(lines)
