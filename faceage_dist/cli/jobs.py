"""`faceage jobs`."""

import sys
from datetime import timedelta
from typing import Annotated, Any

import typer

from faceage_dist.cli.common import Json, emit

app = typer.Typer(help="Run batches, evaluations and sweeps on a cluster. Example: faceage jobs list")

JobId = Annotated[str, typer.Argument(metavar="JOB", help="The id that `submit` printed.")]
JobsAddress = Annotated[
    str | None, typer.Option("--address", help="A head's Jobs API, http://HOST:8265; this machine's by default.")
]


def _line(job: dict[str, Any]) -> str:
    counts = f"{job['done']} of {job['total']} done, {job['failed']} failed" if job["total"] else "nothing done"
    left = f", {timedelta(seconds=round(job['seconds_left']))} left" if job["seconds_left"] is not None else ""
    return f"{job['id']}  {job['state']:<11}  {counts}{left}  {job['command']}"


def _report(as_json: bool, job: dict[str, Any]) -> None:
    advice = {
        "failed": f"\nTo see why: faceage jobs logs {job['id']}",
        **dict.fromkeys(("interrupted", "cancelled"), f"\nTo carry on: faceage jobs resume {job['id']}"),
    }
    emit(as_json, job, f"{_line(job)}\nOutput: {job['out']}{advice.get(job['state'], '')}")


def _check_usage(context: typer.Context, words: list[str]) -> None:
    """Parse the job's command here, so that a slip shows now and not in a log."""
    parent: Any = context.find_root()
    command = parent.command
    while words and hasattr(command, "get_command") and (inner := command.get_command(parent, words[0])):
        command, name, words = inner, words[0], words[1:]
        parent = command.make_context(name, list(words), parent=parent)


@app.command()
def submit(
    context: typer.Context,
    command: Annotated[list[str], typer.Argument(help="After `--`: a batch, evaluate or sweep command.")],
    address: JobsAddress = None,
    as_json: Json = False,
) -> None:
    """Start a job and print its id. Paths are relative to the current folder.

    Example: faceage jobs submit -- batch people.csv --out run
    """
    from faceage_dist.workflows.jobs import submit_job

    _check_usage(context, command)
    job = submit_job(command, address)
    emit(as_json, job, job["id"])


@app.command("list")
def list_(as_json: Json = False) -> None:
    """Show every job, oldest first.

    Example: faceage jobs list
    """
    from faceage_dist.workflows.jobs import list_jobs

    jobs = list_jobs()
    emit(as_json, jobs, "\n".join(map(_line, jobs)) or "No jobs.")


@app.command()
def status(job_id: JobId, as_json: Json = False) -> None:
    """Show a job's state, how many items are done and failed, and the time left.

    Example: faceage jobs status 1f3a9c20
    """
    from faceage_dist.workflows.jobs import job_status

    _report(as_json, job_status(job_id))


@app.command()
def logs(
    job_id: JobId,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing until the job ends.")] = False,
    as_json: Json = False,
) -> None:
    """Print a job's output.

    Example: faceage jobs logs 1f3a9c20 --follow
    """
    from faceage_dist.workflows.jobs import job_log

    if as_json:
        emit(True, {"id": job_id, "log": "".join(job_log(job_id, follow))}, "")
        return
    for text in job_log(job_id, follow):
        print(text, end="", flush=True)


@app.command()
def wait(
    job_id: JobId,
    timeout: Annotated[float | None, typer.Option(min=0, help="Stop waiting after this many seconds.")] = None,
    as_json: Json = False,
) -> None:
    """Wait for a job to end. Its output goes to stderr, and the exit status is its command's.

    Example: faceage jobs wait 1f3a9c20
    """
    from faceage_dist.workflows.jobs import job_log, wait_for_job

    for text in job_log(job_id, follow=True, timeout=timeout):
        print(text, end="", file=sys.stderr, flush=True)
    job = wait_for_job(job_id, timeout)
    _report(as_json, job)
    raise typer.Exit(job["exit_status"] if job["state"] in ("succeeded", "failed") else 1)


@app.command()
def cancel(job_id: JobId, as_json: Json = False) -> None:
    """Stop a job. What it has finished is kept.

    Example: faceage jobs cancel 1f3a9c20
    """
    from faceage_dist.workflows.jobs import cancel_job

    _report(as_json, cancel_job(job_id))


@app.command()
def resume(job_id: JobId, address: JobsAddress = None, as_json: Json = False) -> None:
    """Carry on with a job that was cancelled, was interrupted or failed.

    Example: faceage jobs resume 1f3a9c20
    """
    from faceage_dist.workflows.jobs import resume_job

    _report(as_json, resume_job(job_id, address))


@app.command()
def fetch(
    job_id: JobId, to: Annotated[str, typer.Option(help="A new or empty folder.")], as_json: Json = False
) -> None:
    """Copy a job's output, from a shared path or S3, to this machine.

    Example: faceage jobs fetch 1f3a9c20 --to results
    """
    from faceage_dist.workflows.jobs import fetch_job

    files = fetch_job(job_id, to)
    emit(as_json, {"id": job_id, "to": to, "files": files}, f"Copied {files} files to {to}")
