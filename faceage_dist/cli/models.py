"""`faceage models`."""

from pathlib import Path
from typing import Annotated

import typer

from faceage_dist.cli.common import Json, emit

app = typer.Typer(help="Fetch the pretrained nets for offline use. Example: faceage models fetch")


@app.command()
def fetch(
    to: Annotated[Path | None, typer.Option(help="A folder to name in FACEAGE_MODELS; the cache by default.")] = None,
    as_json: Json = False,
) -> None:
    """Download the landmark nets, and the age judge if the judges are installed, for offline machines.

    Example: faceage models fetch --to /shared/faceage-models
    """
    from faceage_dist.workflows.nets import fetch_nets

    fetched = fetch_nets(to)
    emit(as_json, fetched, "\n".join(fetched["files"]))
