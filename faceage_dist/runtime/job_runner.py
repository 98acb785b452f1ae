"""A job's entrypoint on the head: run its command where it was submitted, and keep its log and exit status."""

import json
import os
import signal
import subprocess
import sys
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from faceage_dist.runtime.jobs import Job
from faceage_dist.runtime.pool import JOB_CLUSTER
from faceage_dist.runtime.storage import Folder


def main(location: str, wanted_version: str) -> int:
    folder = Folder.at(location)
    if (found := version("faceage")) != wanted_version:
        sys.exit(f"it has faceage {found}, but this is {wanted_version}. Install one version everywhere.")
    if not folder.exists("job.json"):
        sys.exit(f"it can't see {folder}. Submit on the head, or set FACEAGE_STATE to a folder that it shares.")
    job = Job(**json.loads(folder.read("job.json")))
    if not Path(job.directory).is_dir():
        sys.exit(f"it can't see {job.directory}. Submit from a folder that it shares.")
    environment = {**os.environ, "HOME": job.home}  # `~` in a path is the submitter's
    environment[JOB_CLUSTER] = environment.pop("RAY_ADDRESS")
    # The pool passes settings on by itself, and without a runtime environment its actors start sooner.
    del environment["RAY_JOB_CONFIG_JSON_ENV_VAR"]
    signal.signal(signal.SIGTERM, lambda *_: None)  # Ray signals the command too; stay to record how it ends
    folder.create("log.txt", b"")
    with Path(location, "log.txt").open("a") as log:
        print(f"--- attempt {job.attempt}, {datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC", file=log, flush=True)
        command = [sys.executable, "-P", "-m", "faceage_dist", *job.arguments]
        process = subprocess.Popen(command, cwd=job.directory, env=environment, stdout=log, stderr=log)
        folder.write(f"{job.attempt}.started", b"")
        status = process.wait()
    folder.write(f"{job.attempt}.exit", str(status).encode())
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
