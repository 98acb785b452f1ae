"""`faceage evaluate`."""

from typing import Annotated

import typer

from faceage_dist.cli import common
from faceage_dist.cli.ranking import print_ranking

app = typer.Typer(help="Measure aging or age estimation on a database. Each person is left out in turn.")


@app.command()
def aging(
    db: Annotated[str, typer.Option("--db", help="A database with people at several ages.")],
    out: common.Out,
    method: Annotated[
        list[str] | None,
        typer.Option("--method", "--methods", help="The methods to compare: repeat it, or use commas."),
    ] = None,
    subjects: Annotated[str, typer.Option(help="all, odd or even, by the subject's number.")] = "all",
    sample: Annotated[int | None, typer.Option(help="Only this many pairs, always the same ones.")] = None,
    min_gap: Annotated[float, typer.Option(help="The fewest years between a pair's photos.")] = 10,
    backward: Annotated[bool, typer.Option("--backward", help="Make the later photo younger.")] = False,
    judges: Annotated[
        bool | None, typer.Option("--judges/--no-judges", help="Judge age and identity; by default, if installed.")
    ] = None,
    preset: common.Preset = None,
    seed: common.Seed = None,
    shape_strength: common.ShapeStrength = None,
    texture_strength: common.TextureStrength = None,
    set_values: common.SetValues = None,
    ray: common.Ray = True,
    address: common.Address = None,
    workers: common.Workers = None,
    as_json: common.Json = False,
) -> None:
    """Age each pair's earlier photo, and compare it with the true later one. The same command resumes.

    \b
    Example: faceage evaluate aging --db fgnet.zarr --method evolved,local-mean,prototype --sample 300 --out compared
    """
    from faceage_dist.workflows.evaluate_aging import evaluate_aging

    settings = common.settings_from(
        set_values, preset=preset, seed=seed, shape_strength=shape_strength, texture_strength=texture_strength
    )
    methods = [name for given in method or [] for name in given.replace(",", " ").split()]
    pairs = {"subjects": subjects, "sample": sample, "min_gap": min_gap, "backward": backward}
    summary = evaluate_aging(
        db, out, methods, settings, pairs=pairs, judges=judges, ray=ray, address=address, workers=workers
    )
    print_ranking(summary, out, as_json)


@app.command()
def estimation(
    db: Annotated[str, typer.Option("--db", help="A database of photos with known ages.")],
    out: common.Out,
    folds: Annotated[int, typer.Option(help="How many folds the people are dealt into.")] = 25,
    leave_one_out: Annotated[bool, typer.Option("--leave-one-out", help="One fold for each person instead.")] = False,
    estimator: Annotated[list[str] | None, typer.Option(help="Only default, or only linear.")] = None,
    grey_copies: Annotated[bool, typer.Option(help="Also train and test on grey copies of the photos.")] = True,
    seed: Annotated[int, typer.Option(help="Decides who shares a fold.")] = 0,
    ray: common.Ray = True,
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
    table = [["estimator", "MAE (95% interval)", "within 5", "best, median, worst fold", "in 90% interval"]]
    for name, report in summary["estimators"].items():
        error = "{value:.2f} ({low:.2f} to {high:.2f})".format(**report["metrics"]["mae"])
        by_fold = "{best:.2f}, {median:.2f}, {worst:.2f}".format(**report["fold_mae"])
        table.append([name, error, f"{report['cs5']:.1%}", by_fold, f"{report['coverage']:.1%}"])
    lines = [
        f"{summary['photos']} photos of {summary['people']} {people} in {summary['folds']} folds; errors in years.",
        common.aligned(table),
        f"report.html, summary.json and results.csv are in {out}",
    ]
    common.emit(as_json, summary, "\n".join(lines))
