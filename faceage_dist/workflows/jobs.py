"""Run a batch, an evaluation or a sweep on a cluster, as a job that outlives its terminal."""

import codecs
import shlex
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from faceage_dist.errors import FaceageError, InputError
from faceage_dist.runtime import jobs
from faceage_dist.runtime.drivers import run_status
from faceage_dist.runtime.jobs_api import default_url
from faceage_dist.runtime.storage import Folder, make_private_folder

COMMANDS = ("batch", "evaluate", "sweep")


def submit_job(arguments: Sequence[str], address: str | None = None) -> dict[str, Any]:
    """Submit the words that would follow `faceage`, and return the job's status once it runs."""
    if not arguments or arguments[0] not in COMMANDS:
        raise InputError(f"A job is one of {', '.join(COMMANDS)}: faceage jobs submit -- batch people.csv --out run")
    if _option(arguments, "--address"):
        raise InputError("A job runs on the cluster that it is submitted to: put --address before the `--`.")
    if not (out := _option(arguments, "--out")):
        raise InputError("A job needs --out, the folder that it writes to.")
    if not (url := address or default_url()):
        raise InputError("No head runs on this machine. Start one with `faceage cluster up`, or give --address.")
    return _status(jobs.submit(arguments, Folder.at(out).url, url))


def _option(arguments: Sequence[str], name: str) -> str | None:
    value = None
    for word, following in zip(arguments, [*arguments[1:], None], strict=True):
        if word == name:
            value = following
        elif word.startswith(f"{name}="):
            value = word.partition("=")[2]
    return value


def _status(job: jobs.Job, state: str | None = None) -> dict[str, Any]:
    state = state or jobs.state_of(job)
    try:
        run = run_status(job.out)
    except (OSError, FaceageError):  # one run that is out of reach must not hide the other jobs
        run = {}
    return {
        "id": job.id,
        "state": state,
        **{key: run.get(key) for key in ("stage", "total", "done", "failed")},
        "seconds_left": run.get("seconds_left") if state == "running" else None,
        "exit_status": job.exit_status(),
        "attempt": job.attempt,
        "submitted": job.submitted,
        "command": shlex.join(job.arguments),
        "out": job.out,
    }


def job_status(job_id: str) -> dict[str, Any]:
    return _status(jobs.find_job(job_id))


def list_jobs() -> list[dict[str, Any]]:
    def listed(job: jobs.Job) -> dict[str, Any]:
        try:
            return _status(job)
        except FaceageError:  # such as a head that wants another token; `job_status` gives the reason
            return _status(job, "unknown")

    return [listed(job) for job in jobs.all_jobs()]


def job_log(job_id: str, follow: bool = False, timeout: float | None = None) -> Iterator[str]:
    """The output of every attempt, in pieces; with `follow`, until the job ends."""
    job = jobs.find_job(job_id)
    if not job.log.exists():
        return
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    with job.log.open("rb") as log:
        for _ in _polls_while_active(job, timeout) if follow else ():
            yield decoder.decode(log.read())
        yield decoder.decode(log.read(), final=True)


def wait_for_job(job_id: str, timeout: float | None = None) -> dict[str, Any]:
    job = jobs.find_job(job_id)
    for _ in _polls_while_active(job, timeout):
        pass
    return _status(job)


def _polls_while_active(job: jobs.Job, timeout: float | None) -> Iterator[None]:
    started = time.monotonic()
    while jobs.state_of(job) in jobs.ACTIVE:
        yield
        if timeout is not None and time.monotonic() - started > timeout:
            raise FaceageError(f"Job {job.id} is still at work after {timeout:g} s, and goes on.")
        time.sleep(jobs.POLL_SECONDS)


def cancel_job(job_id: str) -> dict[str, Any]:
    job = jobs.find_job(job_id)
    jobs.cancel(job)
    return _status(job)


def resume_job(job_id: str, address: str | None = None) -> dict[str, Any]:
    """Run the job's command again, which carries on from what is finished."""
    job = jobs.find_job(job_id)
    return _status(jobs.resume(job, address or default_url() or job.url))


def fetch_job(job_id: str, to: str | Path) -> int:
    """Copy the job's run folder to a new local folder, and count the files."""
    job = jobs.find_job(job_id)
    source, target = Folder.at(job.out), Folder.at(to)
    if (state := jobs.state_of(job)) in jobs.ACTIVE:
        raise InputError(f"Job {job.id} is still {state}. `faceage jobs wait {job.id}` waits for it.")
    if not source.list():
        raise InputError(f"Job {job.id} has left nothing in {source}.")
    if target.path is None or target.list() or f"{target}/".startswith(f"{source}/"):
        raise InputError(f"--to {to}: name a new or empty local folder, outside {source}.")
    make_private_folder(target.path)
    return _copy(source, target)


def _copy(source: Folder, target: Folder) -> int:
    copied = 0
    for name in source.list():
        child = source / name
        if child.path.is_dir() if child.path else child.list():
            copied += _copy(child, target / name)
        else:
            target.write(name, source.read(name))
            copied += 1
    return copied
