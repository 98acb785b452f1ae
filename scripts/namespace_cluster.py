"""A cluster of several hosts on one machine, each in a network namespace of its own. Needs root and iproute2.

`python -m scripts.namespace_cluster` runs a submitted batch of generated faces on a head and two workers, and checks
that a client without the token is refused. The hosts reach each other alone: the machine's own network is not touched.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

ADDRESSES = {"head": "10.77.0.1", "worker1": "10.77.0.2", "worker2": "10.77.0.3", "client": "10.77.0.4"}
WORKERS = ("worker1", "worker2")
HEAD = f"{ADDRESSES['head']}:6379"
JOBS_URL = f"http://{ADDRESSES['head']}:8265"


def _enter(holder: int) -> list[str]:
    return ["nsenter", f"--target={holder}", "--net", "--uts"]


@dataclass
class Cluster:
    folder: Path  # the hosts' shared storage, and the folder that commands run in
    holders: dict[str, int]  # for each host, a process that keeps its namespaces in being
    supervisors: dict[str, int] = field(default_factory=dict)

    def faceage(self, host: str, *arguments: str, **environment: str) -> subprocess.CompletedProcess[str]:
        command = [*_enter(self.holders[host]), sys.executable, "-m", "faceage_dist", *arguments]
        environment = {**os.environ, "FACEAGE_STATE": str(self.folder / "state"), **environment}
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)

    def ask(self, host: str, group: str, command: str, *arguments: str) -> Any:
        """The JSON that a command prints, such as `ask("head", "jobs", "status", job_id)`."""
        result = self.faceage(host, group, command, "--json", *arguments)
        if not result.stdout:
            raise RuntimeError(f"faceage {group} {command} on {host}: {result.stderr}")
        return json.loads(result.stdout)

    def up(self, host: str) -> None:
        """Start the host's node: the head has no CPUs to offer, and a worker has one."""
        role = ["--host", ADDRESSES[host], "--cpus", "0"] if host == "head" else ["--join", HEAD, "--cpus", "1"]
        self.supervisors[host] = self.ask(host, "cluster", "up", *role)["pid"]

    def restart(self) -> None:
        """What an operator does after losing the head: every node down, and up again."""
        for host in (*WORKERS, "head"):
            self.ask(host, "cluster", "down")
        for host in ("head", *WORKERS):
            self.up(host)

    def processes(self, host: str, containing: str = "") -> list[psutil.Process]:
        """The host's processes whose command line holds some text: "ray::Worker" finds the actors."""
        network, found = Path(f"/proc/{self.holders[host]}/ns/net").readlink(), []
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                here = Path(f"/proc/{process.pid}/ns/net").readlink() == network
                if here and process.pid != self.holders[host] and containing in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def kill(self, host: str, containing: str = "") -> int:
        """Kill -9 those processes, by default the whole node, and count them."""
        victims = self.processes(host, containing)
        for process in victims:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        return len(victims)


def _new_namespaces(stack: ExitStack, name: str) -> int:
    """They last until the holder's input closes, so that even a killed script leaves none behind."""
    script = 'hostname "$0" && ip link set lo up && echo ready && exec cat'
    command = ["unshare", "--net", "--uts", "sh", "-c", script, name]
    holder = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
    if not (holder.stdout and holder.stdout.readline()):
        sys.exit("Can't make a network namespace. This needs root, util-linux and iproute2.")
    return holder.pid


def _ip(holder: int, *commands: str) -> None:
    subprocess.run([*_enter(holder), "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


@contextmanager
def namespace_cluster(folder: Path) -> Iterator[Cluster]:
    """A running head and two workers, and a client host with no node, joined by a bridge."""
    with ExitStack() as stack:
        switch = _new_namespaces(stack, "switch")
        _ip(switch, "link add switch up type bridge")
        cluster = Cluster(folder.absolute(), {host: _new_namespaces(stack, host) for host in ADDRESSES})
        for host, holder in cluster.holders.items():
            _ip(switch, f"link add {host} up master switch type veth peer name eth0 netns {holder}")
            _ip(holder, f"address add {ADDRESSES[host]}/24 dev eth0", "link set eth0 up")
        try:
            for host in ("head", *WORKERS):
                cluster.up(host)
            yield cluster
        finally:
            for host in (*WORKERS, "head"):
                cluster.faceage(host, "cluster", "down")


def write_inputs(cluster: Cluster) -> int:
    """A database `faces.zarr` of generated people, and `manifest.csv`, whose rows are counted."""
    from tests.generated_faces import write_people

    people = cluster.folder / "people"
    write_people(people, 16, (5, 12, 20, 30, 45))
    metadata = str(people / "subjects.csv")
    cluster.ask("head", "db", "import", str(people), "--metadata", metadata, "--db", "faces.zarr")
    photos = sorted(people.glob("images/*A12*"))
    rows = [(photo, people / "points" / f"{photo.stem.lower()}.pts", 12, age) for photo in photos for age in (30, 45)]
    with (cluster.folder / "manifest.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("photo", "points", "age", "target_age"), *rows])
    return len(rows)


def check(claim: str, holds: object, evidence: object = "") -> None:
    if not holds:
        sys.exit(f"FAILED: {claim}\n{evidence}")
    print(f"ok: {claim}", flush=True)


def main() -> None:
    batch = ["--address", JOBS_URL, "--", "batch", "manifest.csv", "--db", "faces.zarr", "--out", "run"]
    with tempfile.TemporaryDirectory() as folder, namespace_cluster(Path(folder)) as cluster:
        nodes = cluster.ask("head", "cluster", "status")["nodes"]
        check("three nodes, at three addresses", len({node["host"] for node in nodes if node["alive"]}) == 3, nodes)
        rows = write_inputs(cluster)

        for what, command in {"job": ["jobs", "submit", *batch], "node": ["cluster", "up", "--join", HEAD]}.items():
            refused = cluster.faceage("client", *command, RAY_AUTH_TOKEN="not-the-token")
            check(f"a {what} with the wrong token is refused", "refused the token" in refused.stderr, refused)
        ask = f"import http.client as h; c = h.HTTPConnection('{JOBS_URL[7:]}'); c.request('GET', '/api/jobs/')"
        bare = [*_enter(cluster.holders["client"]), sys.executable, "-c", f"{ask}; print(c.getresponse().status)"]
        status = subprocess.check_output(bare, text=True).strip()
        check("a client with no token is refused", status == "401", status)

        job, worked = cluster.ask("client", "jobs", "submit", *batch), set()
        while job["state"] in ("pending", "running"):
            worked |= {host for host in ADDRESSES if cluster.processes(host, "ray::Worker.run")}
            time.sleep(0.5)
            job = cluster.ask("client", "jobs", "status", job["id"])
        log = cluster.faceage("client", "jobs", "logs", job["id"]).stdout
        check(f"the batch did all {rows} rows", (job["state"], job["done"]) == ("succeeded", rows), f"{job}\n{log}")
        check("both workers worked, and the head did not", worked == set(WORKERS), worked)
        check("it wrote a picture a row", len(list(Path(folder, "run").rglob("*.png"))) == rows)

        for host in (*WORKERS, "head"):
            cluster.ask(host, "cluster", "down")
        left = [process for host in ADDRESSES for process in cluster.processes(host)]
        check("no process is left", not left, left)


if __name__ == "__main__":
    main()
