"""Commands run by a cluster's head. Ray forgets them when the head restarts, so each has a folder of its own here.

The submitter writes `job.json`, and `<attempt>.cancelled`; the head writes `log.txt`, `<attempt>.started` and
`<attempt>.exit`. Ray is asked only about an attempt that has not ended.
"""

import json
import re
import secrets
import shlex
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from faceage_dist.errors import FaceageError, InputError
from faceage_dist.runtime.cluster import state_folder
from faceage_dist.runtime.jobs_api import HeadGone, call
from faceage_dist.runtime.nodes import forwarded_settings
from faceage_dist.runtime.storage import Folder

ACTIVE = ("pending", "running")
POLL_SECONDS = 0.5
_START_SECONDS = 180


@dataclass(frozen=True)
class Job:
    id: str
    arguments: list[str]  # of the faceage command
    directory: str
    home: str
    out: str
    submitted: str
    url: str
    attempt: int = 1

    @property
    def folder(self) -> Folder:
        return _jobs_folder() / self.id

    @property
    def log(self) -> Path:
        return Path(self.folder.url, "log.txt")

    @property
    def ray_id(self) -> str:
        return f"faceage-{self.id}-{self.attempt}"

    def has(self, event: str) -> bool:
        return self.folder.exists(f"{self.attempt}.{event}")

    def exit_status(self) -> int | None:
        return int(self.folder.read(f"{self.attempt}.exit")) if self.has("exit") else None


def _jobs_folder() -> Folder:
    return state_folder() / "jobs"


def find_job(job_id: str) -> Job:
    if not (re.fullmatch(r"\w+", job_id) and _jobs_folder().exists(f"{job_id}/job.json")):
        raise InputError(f"There is no job {job_id} in {_jobs_folder()}. `faceage jobs list` shows those there are.")
    return Job(**json.loads(_jobs_folder().read(f"{job_id}/job.json")))


def all_jobs() -> list[Job]:
    folder = _jobs_folder()
    jobs = [find_job(name) for name in folder.list() if folder.exists(f"{name}/job.json")]
    return sorted(jobs, key=lambda job: job.submitted)


def state_of(job: Job) -> str:
    """pending, running, succeeded, failed, cancelled or interrupted."""
    if not job.has("exit"):
        try:
            if (state := call(job.url, f"/api/jobs/{job.ray_id}")["status"].lower()) in ACTIVE:
                return state
        except HeadGone:
            pass
    status = job.exit_status()  # only now: the job may have ended while we asked
    if status == 0:
        return "succeeded"
    if job.has("cancelled"):
        return "cancelled"
    return "failed" if status in (1, 2) else "interrupted"


def submit(arguments: Sequence[str], out: str, url: str) -> Job:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    job = Job(secrets.token_hex(4), list(arguments), str(Path.cwd()), str(Path.home()), out, now, url)
    try:
        _start(job)
    except FaceageError:
        job.folder.delete()
        raise
    return job


def resume(job: Job, url: str) -> Job:
    if (state := state_of(job)) in ACTIVE:
        raise InputError(f"Job {job.id} is still {state}.")
    call(url, "/api/version")  # a head that isn't there must not cost the job its last state
    job = replace(job, attempt=job.attempt + 1, url=url)
    _start(job)
    return job


def cancel(job: Job) -> None:
    """Stop the job, and wait until it has stopped."""
    if state_of(job) not in ACTIVE:
        return
    job.folder.write(f"{job.attempt}.cancelled", b"")
    call(job.url, f"/api/jobs/{job.ray_id}/stop", {})
    while state_of(job) in ACTIVE:
        time.sleep(POLL_SECONDS)


def _start(job: Job) -> None:
    """Hand the job to the head, and wait until it runs there or can't."""
    job.folder.write("job.json", json.dumps(asdict(job)).encode())
    # The entrypoint goes through a shell, so the user's arguments stay in job.json.
    words = shlex.join(["-m", "faceage_dist.runtime.job_runner", job.folder.url, version("faceage")])
    request = {
        "submission_id": job.ray_id,
        "entrypoint": f'exec "${{FACEAGE_PYTHON:-python}}" {words}',
        "runtime_env": {"env_vars": forwarded_settings() | {"RAY_JOB_STOP_WAIT_TIME_S": "20"}},
    }
    call(job.url, "/api/jobs/", request)
    deadline = time.monotonic() + _START_SECONDS
    while not job.has("started"):
        answer = call(job.url, f"/api/jobs/{job.ray_id}")
        if answer["status"].lower() not in ACTIVE and not job.has("started"):
            raise FaceageError(f"The head could not start the job: {answer['message'].strip().splitlines()[-1]}")
        if time.monotonic() > deadline:
            cancel(job)
            raise FaceageError(f"The head at {job.url} did not start the job in {_START_SECONDS} s.")
        time.sleep(POLL_SECONDS)
