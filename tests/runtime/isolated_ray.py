"""Run in an empty network namespace: use an embedded Ray and a local cluster, and print what they did there."""

import fcntl
import json
import os
import random
import signal
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from faceage_dist.runtime.pool import open_executor
from faceage_dist.workflows.clusters import cluster_status, start_node, stop_nodes

SET_INTERFACE_FLAGS, UP = 0x8914, 1


def attempts_to_leave():
    """The kernel's count of connections and packets with no route, and of datagrams to nobody, such as DNS queries."""
    lines = [line.split() for line in Path("/proc/net/snmp").read_text().splitlines()]
    counters = {
        names[0] + name: value
        for names, values in zip(lines[::2], lines[1::2], strict=True)
        for name, value in zip(names, values, strict=True)
    }
    with suppress(FileNotFoundError):
        counters.update(line.split() for line in Path("/proc/net/snmp6").read_text().splitlines())
    return sum(int(counters.get(name, 0)) for name in ("Ip:OutNoRoutes", "Udp:NoPorts", "Ip6OutNoRoutes"))


def listening():
    return [found.laddr.ip for found in psutil.net_connections() if found.status in ("LISTEN", "NONE")]


def process_state():
    return dict(os.environ), random.getstate(), signal.getsignal(signal.SIGTERM), sys.excepthook


def stranger(address):
    """What a client with another token is told."""
    code = f"from faceage_dist.runtime.pool import *\nwith open_executor(True, {address!r}): print('let in')"
    environment = {**os.environ, "RAY_AUTH_TOKEN": "a guess"}
    result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    return result.stdout + result.stderr


def main():
    report = {}
    with socket.socket() as probe:
        probe.connect_ex(("127.0.0.1", 9))  # loopback is still down, so this has no route
        report["counted_probe"] = attempts_to_leave()
        fcntl.ioctl(probe, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    with open_executor(ray=False):  # pins the thread counts, which is meant to last
        before = process_state()
    with open_executor(ray=True, workers=1) as executor:
        import ray

        report["results"] = list(executor.map(pow, executor.share(2), [3, 4]))
        report["embedded"] = listening()
        report["stranger"] = stranger(ray.get_runtime_context().gcs_address)
    report["changed"] = [(a, b) for a, b in zip(map(repr, before), map(repr, process_state()), strict=True) if a != b]
    start_node(cpus=0)
    try:
        start_node(join="auto", cpus=1)
        report["nodes"] = len(cluster_status()["nodes"])
        report["cluster"] = listening()
    finally:
        stop_nodes()
    report["attempts_to_leave"] = attempts_to_leave() - report["counted_probe"]
    print(json.dumps(report))


if __name__ == "__main__":
    main()
