"""Start, describe and stop this machine's part in a cluster."""

import time
from typing import Any

from faceage_dist.errors import FaceageError
from faceage_dist.runtime import cluster
from faceage_dist.runtime.cluster import NodeRecord, start_node
from faceage_dist.runtime.jobs_api import call

__all__ = ["cluster_status", "describe_node", "hold_node", "start_node", "stop_nodes"]


def describe_node(node: NodeRecord) -> dict[str, Any]:
    return {
        "role": "head" if node.jobs_url else "worker",
        "running": node.is_running(),
        "pid": node.pid,
        "cpus": node.cpus,
        "address": node.address,
        "jobs_url": node.jobs_url,
        "tls": bool(node.tls),
        "token_file": str(cluster.token_path()),
        "logs": f"{node.scratch}/r/session_latest/logs",
    }


def hold_node(node: NodeRecord) -> None:
    """Stay as long as the node does, and stop it when interrupted: schedulers and containers expect that."""
    try:
        while node.is_running():
            time.sleep(1)
    finally:
        cluster.stop_node(node)
    raise FaceageError("The node has stopped, or has lost its head.")


def cluster_status() -> dict[str, Any]:
    """`local`: the nodes started on this machine. `nodes`: on a head, every node of its cluster."""
    local = [describe_node(node) for node in cluster.recorded_nodes()]
    nodes = [
        {"host": node["node_ip"], "alive": node["state"] == "ALIVE", "cpus": int(node["resources_total"].get("CPU", 0))}
        for head in local
        if head["running"] and head["jobs_url"]
        for node in call(head["jobs_url"], "/api/v0/nodes?limit=10000")["data"]["result"]["result"]
    ]
    return {"local": local, "nodes": nodes}


def stop_nodes() -> int:
    """Stop the nodes that `start_node` started on this machine, and no others."""
    nodes = sorted(cluster.recorded_nodes(), key=lambda node: bool(node.jobs_url))
    running = sum(node.is_running() for node in nodes)
    for node in nodes:
        cluster.stop_node(node)
    return running
