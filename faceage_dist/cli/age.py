"""`faceage age` and `faceage demo`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from faceage_dist.cli import common


def age(
    photo: Annotated[Path, Argument(help="A photo of the face.")],
    to: Annotated[str, Option(help="Target ages, older or younger: 20,30,40.")],
    source_age: Annotated[float | None, Option("--from", help="The age in the photo; estimated if missing.")] = None,
    gender: Annotated[str | None, Option(help="female or male. Give it: the result is better.")] = None,
    ethnicity: Annotated[str | None, Option(help="A group that `faceage db info` lists.")] = None,
    points: Annotated[Path | None, Option(help="Landmarks (.pts, .tem, .ljson); detected if missing.")] = None,
    face: Annotated[int | None, Option(min=1, help="Which of several faces, from 1 at the left.")] = None,
    exclude_subject: Annotated[str | None, Option(help="A database person to leave out of everything.")] = None,
    also: Annotated[list[str] | None, Option(metavar="PHOTO[@AGE]", help="Another photo of this person.")] = None,
    relatives: Annotated[
        list[str] | None, Option(metavar="PHOTO[@AGE[,GENDER]]", help="A photo of a parent or sibling.")
    ] = None,
    keep_mask: Annotated[Path | None, Option(help="A picture, white where a scar or mole must stay.")] = None,
    examples: Annotated[
        str, Option(help="Database people to learn from or to bar: 002,005 or smoker=yes or not:007.")
    ] = "",
    alternatives: Annotated[int, Option(help="How many other plausible outcomes to show.")] = 0,
    animate: Annotated[bool, Option("--animate", help="Also write the face morphing through the ages.")] = False,
    animation_format: Annotated[
        Literal["mp4", "gif"] | None, Option(help="mp4 by default. It implies --animate.")
    ] = None,
    show_examples: Annotated[
        bool, Option("--show-examples", help="Put photos of the database people it learned from in the report.")
    ] = False,
    method: common.Method = None,
    preset: common.Preset = None,
    seed: common.Seed = None,
    shape_strength: common.ShapeStrength = None,
    texture_strength: common.TextureStrength = None,
    set_values: common.SetValues = None,
    db: common.Db = None,
    out: Annotated[str | None, Option(help="The folder to write to; by default the photo's name with -aged.")] = None,
    ray: Annotated[bool, Option("--ray", help="Evolve on an embedded Ray, and not on threads.")] = False,
    address: common.Address = None,
    workers: common.Workers = None,
    as_json: common.Json = False,
) -> None:
    """Show one face older or younger.

    Example: faceage age me.jpg --to 40,60,80 --gender female
    """
    from faceage_dist.workflows.age import age as age_photo
    from faceage_dist.workflows.inputs import parse_other_photo
    from faceage_dist.workflows.landmarks import face_stem

    settings = common.settings_from(
        set_values, method=method, preset=preset, seed=seed, shape_strength=shape_strength,
        texture_strength=texture_strength,
    )  # fmt: skip
    result = age_photo(
        photo, to, source_age=source_age, gender=gender, ethnicity=ethnicity, points=points, face=face,
        exclude_subject=exclude_subject, also=[parse_other_photo(text) for text in also or []],
        relatives=[parse_other_photo(text) for text in relatives or []], keep_mask=keep_mask,
        examples=examples, alternatives=alternatives, db=db,
        out=out or f"{face_stem(photo, face, points)}-aged", keep_others=not out,
        animate=animation_format or ("mp4" if animate else None), show_examples=show_examples, settings=settings,
        ray=ray, address=address, workers=workers,
    )  # fmt: skip
    common.emit(as_json, result.summary, _told(result.summary))


def demo(
    out: Annotated[str | None, Option(help="The folder to write to; by default demo.")] = None,
    as_json: common.Json = False,
) -> None:
    """Age an invented person from the starter database. Needs no photo and no download.

    Example: faceage demo --out first-try
    """
    from faceage_dist.workflows.demo import demo as run_demo

    summary = run_demo(out or "demo", keep_others=not out).summary
    common.emit(as_json, summary, _told(summary))


def _told(summary: dict[str, Any]) -> str:
    lines = []
    if interval := summary["source_age_interval"]:
        estimate = f"{summary['source_age']:g} (90% interval {interval[0]:g} to {interval[1]:g})"
        lines.append(f"The age in the photo was estimated as {estimate}; give --from if you know it.")
    if summary["database"]["invented"]:
        lines.append("These results come from the starter database, whose people are invented.")
    if summary["left_out"]:
        lines.append(f"Left out of the database: {', '.join(summary['left_out'])}.")
    for output in summary["outputs"]:
        lines.append(f"Age {output['age']:g}: {output['image']}")
        if averages := output.get("averages"):
            target = averages["target"]
            lines.append(f"  averages: {target['people']} people, {target['years_off']:g} years from that age")
        if (pairs := output.get("pairs")) and pairs["count"]:
            how = "" if output["basis"] == "pairs" else f" ({output['basis']})"
            lines.append(
                f"  pairs{how}: {pairs['count']} of {pairs['people']} people, {pairs['years_off']:g} years off"
            )
        elif pairs:
            lines.append("  pairs: none span these ages")
        if output.get("evolutions"):
            share = output["evolved_share"]
            lines.append(f"  evolved: {share['shape']:.0%} of the change of shape, {share['texture']:.0%} of texture")
        lines += [f"  alternative: {other['image']}" for other in output["alternatives"]]
    lines += [f"{name.capitalize()}: {summary[name]}" for name in ("strip", "animation", "report") if name in summary]
    if summary["earlier"]:
        lines.append(f"Kept from earlier runs: {', '.join(summary['earlier'])}")
    return "\n".join(lines)
