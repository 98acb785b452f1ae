"""Who drives a run, and how far it is.

The rule needs only exclusive creation, which NFS and S3 both have, and no timeout. A driver takes the next number by
creating `drivers/<number>.json`, and names whatever it stores by that number. The highest number owns the run, and a
driver that sees a higher one stops. Only a driver that is plainly alive on this machine is not taken over from.
"""

import json
import secrets
import socket
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from faceage_dist.errors import FaceageError, InputError
from faceage_dist.runtime.processes import is_alive
from faceage_dist.runtime.storage import Folder

# Used only to describe a run whose driver is on another machine, never to decide who owns it.
_SILENT_SECONDS = 600

# This process's drivers that have left: on a full disk, their files can't say so.
_left: set[str] = set()


@dataclass(frozen=True)
class Driver:
    folder: Folder
    number: int
    token: str

    def report(self, status: dict[str, Any]) -> None:
        self.folder.write(_file_name(self.number), _status_file(status, self.token))

    def leave(self, status: dict[str, Any]) -> None:
        _left.add(self.token)
        self.report(status)

    def check_owner(self) -> None:
        if self.folder.exists(_file_name(self.number + 1)):
            raise FaceageError("another command has taken this run over, and will finish it")


def take_over(run: Folder) -> Driver:
    folder, token = run / "drivers", secrets.token_hex(8)
    while True:
        number, status = _newest(folder)
        if status["state"] == "running" and _alive_here(status):
            raise InputError(f"{run.url}: process {status['pid']} is working on this run; let it finish, or stop it")
        if folder.create(_file_name(number + 1), _status_file({"state": "running"}, token)):
            return Driver(folder, number + 1, token)


def run_status(location: str | Path | Folder) -> dict[str, Any]:
    """`state` (waiting, running, interrupted or finished), `stage`, `total`, `done`, `failed` and `seconds_left`.

    `done` counts the items that succeeded. The counts are those of the stage that the run has reached.
    """
    _, status = _newest(Folder.at(location) / "drivers")
    if status["state"] == "running":
        here = status["host"] == socket.gethostname()
        if not (_alive_here(status) if here else time.time() - status["updated"] < _SILENT_SECONDS):
            status |= {"state": "interrupted", "seconds_left": None}
    blank = {"state": "waiting", "stage": None, "total": 0, "done": 0, "failed": 0, "seconds_left": None}
    return {key: status.get(key, default) for key, default in blank.items()}


def _file_name(number: int) -> str:
    return f"{number:04d}.json"


def _newest(folder: Folder) -> tuple[int, dict[str, Any]]:
    numbers = [int(stem) for name in folder.list() if (stem := name.removesuffix(".json")).isdigit()]
    if not numbers:
        return 0, {"state": "waiting"}
    return max(numbers), json.loads(folder.read(_file_name(max(numbers))))


def _status_file(status: dict[str, Any], token: str) -> bytes:
    process = psutil.Process()
    identity = {"host": socket.gethostname(), "pid": process.pid, "born": process.create_time(), "token": token}
    return json.dumps(status | identity | {"updated": time.time()}).encode()


def _alive_here(status: dict[str, Any]) -> bool:
    here = status["host"] == socket.gethostname()
    return here and status["token"] not in _left and is_alive(status["pid"], status["born"])
