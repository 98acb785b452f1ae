"""The `faceage` command."""

import importlib
import signal
import sys

import typer

from faceage_dist.errors import FaceageError

app = typer.Typer(
    help="Show how a face ages. Start with: faceage demo",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for _name in ["age.demo", "age.age", "estimate.estimate", "landmarks.landmarks", "batch.batch", "sweep.sweep",
              "db", "evaluate", "jobs", "cluster", "models"]:
    _module, _, _command = _name.partition(".")
    try:
        _loaded = importlib.import_module(f"faceage_dist.cli.{_module}")
    except ModuleNotFoundError:
        continue
    if _command:
        app.command()(getattr(_loaded, _command))
    else:
        app.add_typer(_loaded.app, name=_module, no_args_is_help=True)


def main() -> None:
    # A scheduler's SIGTERM unwinds as Ctrl-C does, so that workers stop and the run stays resumable.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except (FaceageError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status if isinstance(error, FaceageError) else 1)
