"""Start a Ray node under a supervising process of our own, with settings that keep Ray off the network."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil

from faceage_dist.errors import FaceageError
from faceage_dist.runtime.downloads import cache_folder
from faceage_dist.runtime.threads import ONE_THREAD

LOOPBACK = "127.0.0.1"
MARK = "FACEAGE_NODE"  # in the environment of every process of a node: its scratch folder
EMBEDDED = "faceage_embedded"  # a Ray resource that marks a node as one program's own

_FOLDER_SETTINGS = ("FACEAGE_CACHE", "FACEAGE_MODELS", "NUMBA_CACHE_DIR")

RAY_SETTINGS = {
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",  # or Ray reports that reporting is off
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or Ray uploads the working directory
    "RAY_gcs_rpc_server_reconnect_timeout_s": "20",  # a lost head never comes back with its state
}


class TokenRefused(FaceageError):
    def __str__(self) -> str:
        return "The cluster refused the token. Set RAY_AUTH_TOKEN_PATH to a copy of the head's token file."


@dataclass(frozen=True)
class NodeSpec:
    cpus: int
    host: str = LOOPBACK
    join: str | None = None  # the head's address; without one, this node is the head
    port: int | None = None
    jobs_host: str = LOOPBACK
    jobs_port: int | None = None
    embedded: bool = False  # ends with the process that started it, and takes no jobs


@dataclass(frozen=True)
class Node:
    pid: int  # of the supervisor: every process of the node descends from it and ends with it
    address: str  # of the head
    scratch: str


def is_loopback(address: str) -> bool:
    return address.split(":")[0] in (LOOPBACK, "localhost")


def launch_node(spec: NodeSpec, credentials: Mapping[str, str]) -> subprocess.Popen[str]:
    environment = {
        # Ray's processes get a private HOME, so whatever is found through the real one is spelt out.
        "FACEAGE_CACHE": str(cache_folder()),
        "XDG_CACHE_HOME": str(Path.home() / ".cache"),
        **{name: value for name, value in os.environ.items() if not name.startswith(("RAY_AUTH", "RAY_ADDRESS"))},
        "FACEAGE_PYTHON": sys.executable,
        "SPT_NOENV": "1",  # or a process that retitles itself wipes its environment, and the mark with it
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        # Left on, Ray looks for a route to a public DNS server, and swaps a loopback address for the one it finds.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        **forwarded_settings(),
        **ONE_THREAD,
        **RAY_SETTINGS,
        **credentials,
    }
    complaints = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115  (not a pipe: the node outlives its reader)
    supervisor = subprocess.Popen(
        [sys.executable, "-m", "faceage_dist.runtime.ray_node", json.dumps(asdict(spec))],
        env=environment,
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=complaints,
        text=True,
        start_new_session=True,
    )
    supervisor.stderr = complaints
    return supervisor


def await_node(supervisor: subprocess.Popen[str]) -> Node:
    assert supervisor.stdout and supervisor.stderr
    with supervisor.stdout as pipe, supervisor.stderr as complaints:
        if answer := pipe.readline():
            return Node(**json.loads(answer))
        supervisor.wait()
        complaints.seek(0)
        reason = complaints.read().strip()
    if "InvalidAuthToken" in reason:
        raise TokenRefused
    if "Failed to connect to GCS" in reason:
        raise FaceageError("The head did not let this node in. Give --tls to every node or to none, with one ca.crt.")
    raise FaceageError(f"Ray could not start: {reason[-1000:]}")


def clear_node(scratch: str) -> None:
    """Kill a node's processes and remove its files. They carry its mark even once they have lost their parent."""
    doomed = [p for p in psutil.process_iter(["environ"]) if (p.info["environ"] or {}).get(MARK) == scratch]
    for process in doomed:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(doomed, timeout=1)
    shutil.rmtree(scratch, ignore_errors=True)


def forwarded_settings() -> dict[str, str]:
    """The cache and S3 settings of this process, for work that runs elsewhere on its behalf."""
    from faceage_dist.runtime.s3 import s3_environment

    folders = {name: str(Path(os.environ[name]).absolute()) for name in _FOLDER_SETTINGS if os.environ.get(name)}
    return folders | s3_environment()
