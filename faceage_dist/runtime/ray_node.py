"""The process that supervises one Ray node, and leaves neither a process nor a file behind when it ends."""

import json
import os
import signal
import sys
import tempfile
import threading
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any, TextIO

from faceage_dist.runtime.nodes import EMBEDDED, MARK, Node, NodeSpec, clear_node

LONGEST_TEMP_FOLDER = 24  # Ray's socket paths lie under it, and hold 107 bytes

# The last of two equal options counts. A port of -1 is Ray's word for a service that isn't there, but the raylet still
# wants two processes to watch: these wait on its pipe, and so end with it.
_IDLE_AGENTS = [
    "--dashboard_agent_command=sh -c cat", "--dashboard_agent_listen_port=-1", "--metrics-agent-port=-1",
    "--metrics_export_port=-1", "--runtime_env_agent_command=sh -c cat", "--runtime_env_agent_port=-1",
]  # fmt: skip


def leave_out_services() -> None:
    """Ray has no switch for its API server and its two agents, which take most of its start-up.

    They serve jobs, metrics, usage reports and runtime environments, and an embedded node has none of those.
    """
    from ray._private import node, services, utils

    def start_process(command: list[str], kind: str, **options: Any) -> Any:
        return start_with_agents(command + _IDLE_AGENTS if kind == "raylet" else command, kind, **options)

    start_with_agents, services.start_ray_process = services.start_ray_process, start_process
    node.Node.start_api_server = lambda *_, **__: None
    utils.get_dashboard_dependency_error = lambda: None  # it imports all that they would use


def start_ray(spec: NodeSpec, scratch: Path) -> Any:
    # With this file in its home, Ray doesn't ask cloud metadata services where it is running.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ["HOME"] = os.environ[MARK] = str(scratch)
    # Not `ray start`: that refuses workers on loopback, and opens a Ray Client port that we have no use for.
    from ray._private.node import Node as RayNode
    from ray._private.parameter import RayParams
    from ray._private.utils import write_ray_address

    if spec.embedded:
        leave_out_services()
    parameters = RayParams(
        node_ip_address=spec.host,
        gcs_address=spec.join,
        gcs_server_port=spec.port,
        num_cpus=spec.cpus,
        num_gpus=0,
        resources={EMBEDDED: 1} if spec.embedded else None,
        temp_dir=str(scratch / "r"),  # Ray opens its folder to everyone, so it goes inside one that is closed
        include_dashboard=not (spec.embedded or spec.join),
        dashboard_host=spec.jobs_host,
        dashboard_port=spec.jobs_port,
        dashboard_agent_listen_port=0,
        include_log_monitor=False,
        no_monitor=True,
    )
    node = RayNode(parameters, head=not spec.join, shutdown_at_exit=False, spawn_reaper=True)
    # Without this file, Ray sends a job to any one of the Rays on the machine, such as a running batch's.
    write_ray_address(node.address, node.get_temp_dir_path())
    return node


def supervise(spec: NodeSpec, scratch: Path, answer: TextIO) -> None:
    try:
        node = start_ray(spec, scratch)
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        return
    print(json.dumps(asdict(Node(os.getpid(), node.address, str(scratch)))), file=answer, flush=True)
    while not any(name in ("raylet", "gcs_server") for name, _ in node.dead_processes()):
        time.sleep(0.5)


def stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the pipe closes, however its other end died
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def main() -> None:
    spec = NodeSpec(**json.loads(sys.argv[1]))
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    folder = tempfile.gettempdir()
    scratch = Path(
        tempfile.mkdtemp(prefix="fa", dir=folder if len(os.fsencode(folder)) <= LONGEST_TEMP_FOLDER else "/tmp")
    )

    def end(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        clear_node(str(scratch))
        os._exit(0)

    try:
        signal.signal(signal.SIGTERM, end)
        if spec.embedded:
            threading.Thread(target=stop_with_parent, daemon=True).start()
        supervise(spec, scratch, answer)
    finally:
        end()


if __name__ == "__main__":
    main()
