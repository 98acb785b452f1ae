"""`faceage sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from faceage_dist.cli.common import Address, Db, Json, Out, Ray, Workers
from faceage_dist.cli.ranking import print_ranking


def sweep(
    file: Annotated[Path, typer.Argument(metavar="SWEEP.toml", help="The grid, random search or named cells.")],
    out: Out,
    db: Db = None,
    ray: Ray = True,
    address: Address = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Compare methods, settings and seeds, and rank them. The same command resumes.

    \b
    Example: faceage sweep examples/localisation.toml --db fgnet.zarr --out localisation
    """
    from faceage_dist.workflows.sweep import run_sweep

    print_ranking(run_sweep(file, out, db, ray=ray, address=address, workers=workers), out, as_json)
