"""This machine's part in a cluster: the nodes that we started here, and the secrets that they share."""

import ipaddress
import json
import os
import secrets
import socket
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil
from platformdirs import user_state_path

from faceage_dist.errors import FaceageError, InputError
from faceage_dist.runtime.nodes import LOOPBACK, NodeSpec, await_node, clear_node, launch_node
from faceage_dist.runtime.processes import is_alive
from faceage_dist.runtime.storage import Folder
from faceage_dist.runtime.threads import usable_cores

PORT = 6379
JOBS_PORT = 8265
_TLS_FILES = {"RAY_TLS_CA_CERT": "ca.crt", "RAY_TLS_SERVER_CERT": "tls.crt", "RAY_TLS_SERVER_KEY": "tls.key"}
_STOP_SECONDS = 15


@dataclass(frozen=True)
class NodeRecord:
    pid: int
    born: float
    scratch: str
    address: str
    jobs_url: str | None  # a head's alone
    cpus: int
    tls: str | None

    def is_running(self) -> bool:
        return is_alive(self.pid, self.born)


def state_folder() -> Folder:
    """Where the token and the records of nodes and jobs are kept."""
    return Folder.at(os.environ.get("FACEAGE_STATE") or user_state_path("faceage"))


def _node_folder() -> Folder:
    return state_folder() / "nodes" / socket.gethostname()  # machines may share one home


def recorded_nodes() -> list[NodeRecord]:
    folder = _node_folder()
    return [NodeRecord(**json.loads(folder.read(name))) for name in folder.list()]


def running_nodes() -> list[NodeRecord]:
    return [node for node in recorded_nodes() if node.is_running()]


def token_path() -> Path:
    return Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or f"{state_folder()}/token")


def token() -> str:
    with suppress(OSError, UnicodeError):
        found = (os.environ.get("RAY_AUTH_TOKEN") or token_path().read_text()).strip()
        if found and found.isascii() and found.isprintable():  # some other file, such as a key, must not be sent
            return found
    raise InputError(
        f"There is no cluster token in {token_path()}. Copy the head's token file there, "
        "or set RAY_AUTH_TOKEN_PATH or RAY_AUTH_TOKEN."
    )


def _local_tls() -> str | None:
    return next((node.tls for node in running_nodes()), None)


def credentials(tls: str | None = None) -> dict[str, str]:
    """Ray's settings for the token, and for the certificates in `tls` or else those of this machine's nodes."""
    settings = {"RAY_AUTH_TOKEN": token()}
    if tls := tls or _local_tls():
        settings["RAY_USE_TLS"] = "1"
        for setting, name in _TLS_FILES.items():
            if not Path(tls, name).is_file():
                raise InputError(f"--tls {tls}: {name} is missing. It needs {', '.join(_TLS_FILES.values())}.")
            settings[setting] = str(Path(tls, name))
    return settings


def reach(address: str) -> tuple[str, str]:
    """The head's address as IP:PORT, once it has answered, and the IP address at which it sees this machine."""
    if address == "auto":
        if not (nodes := running_nodes()):
            raise InputError("--address auto: no node runs on this machine. Start one with `faceage cluster up`.")
        address = nodes[0].address
    host, _, port = address.partition(":")
    if not (port or "0").isdecimal() or int(port or PORT) > 65535:
        raise InputError(f"{address} is not the address of a head. Write it as HOST:PORT, such as 10.0.0.1:{PORT}.")
    head = _ip_address(host), int(port or PORT)
    try:
        with socket.create_connection(head, timeout=10) as connection:
            return f"{head[0]}:{head[1]}", connection.getsockname()[0]
    except OSError as error:
        raise FaceageError(f"No head answers at {address}: {error.strerror or error}.") from error


def _ip_address(host: str) -> str:
    try:
        found = ipaddress.ip_address(socket.gethostbyname(host))
    except (OSError, UnicodeError) as error:
        raise InputError(f"{host} is neither a known host nor an IPv4 address.") from error
    if found.is_unspecified:
        raise InputError(f"'{host}' names no one machine. Give the address by which other machines reach it.")
    return LOOPBACK if found.is_loopback else str(found)


def _check_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        raise InputError(f"Can't listen on {host}:{port}: {os.strerror(error.errno or 0)}.") from error


def start_node(
    join: str | None = None,
    host: str | None = None,
    port: int = PORT,
    jobs_port: int = JOBS_PORT,
    cpus: int | None = None,
    tls: str | None = None,
) -> NodeRecord:
    """Start a head, or a worker that joins the head at `join`. The node outlives this process."""
    cpus = usable_cores() if cpus is None else cpus
    tls = str(Path(tls).absolute()) if tls else _local_tls()
    for node in recorded_nodes():
        if not node.is_running():
            stop_node(node)
        elif node.jobs_url and not join:
            raise InputError(f"A head already runs here, at {node.address}. `faceage cluster down` stops it.")
    if join:
        join, seen_as = reach(join)
        spec = NodeSpec(cpus, _ip_address(host or seen_as), join)
        _check_free(spec.host, 0)
    else:
        host = _ip_address(host or LOOPBACK)
        # Ray's TLS doesn't cover the Jobs API, which would otherwise carry the token in the clear.
        spec = NodeSpec(cpus, host, port=port, jobs_host=LOOPBACK if tls else host, jobs_port=jobs_port)
        _check_free(host, port)
        _check_free(spec.jobs_host, jobs_port)
        state_folder().create("token", secrets.token_hex(32).encode())
    supervisor = launch_node(spec, credentials(tls))
    try:
        started = await_node(supervisor)
        jobs_url = None if join else f"http://{spec.jobs_host}:{jobs_port}"
        born = psutil.Process(started.pid).create_time()
        record = NodeRecord(started.pid, born, started.scratch, started.address, jobs_url, cpus, tls)
        _node_folder().write(f"{record.pid}.json", json.dumps(asdict(record)).encode())
    except BaseException:
        supervisor.terminate()  # unrecorded, it could never be stopped
        raise
    return record


def stop_node(node: NodeRecord) -> None:
    if node.is_running():
        supervisor = psutil.Process(node.pid)
        supervisor.terminate()
        deadline = time.monotonic() + _STOP_SECONDS
        while node.is_running() and time.monotonic() < deadline:
            time.sleep(0.05)
        if node.is_running():
            supervisor.kill()
    clear_node(node.scratch)  # in case the supervisor was killed
    _node_folder().delete(f"{node.pid}.json")
