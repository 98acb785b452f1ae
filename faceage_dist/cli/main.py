"""The `faceage` command."""

import gc
import io
import signal
import sys

import typer

from faceage_dist.cli import age, batch, cluster, db, estimate, evaluate, jobs, landmarks, models, sweep
from faceage_dist.cli.common import printable
from faceage_dist.errors import FaceageError

app = typer.Typer(
    help="Show how a face ages. Start with: faceage demo",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (age.demo, age.age, estimate.estimate, landmarks.landmarks, batch.batch, sweep.sweep):
    app.command()(command)
for group in (db, evaluate, jobs, cluster, models):
    app.add_typer(group.app, name=group.__name__.rpartition(".")[2], no_args_is_help=True)


def main() -> None:
    # A scheduler's SIGTERM unwinds as Ctrl-C does, so that workers stop and the run stays resumable.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal can't show must not end the command
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="faceage")
    except (FaceageError, OSError) as error:
        print(printable(f"error: {error}"), file=sys.stderr)
        sys.exit(error.exit_status if isinstance(error, FaceageError) else 1)
    finally:
        gc.freeze()  # or Python searches all that was imported for garbage as it exits, a tenth of a short command
