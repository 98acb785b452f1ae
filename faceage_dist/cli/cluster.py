"""`faceage cluster`."""

import sys
from typing import Annotated, Any

import typer

from faceage_dist.cli.common import Json, emit

app = typer.Typer(help="Run a cluster's head on this machine, or join one. Example: faceage cluster up")


def _node_text(node: dict[str, Any]) -> str:
    jobs = f", jobs at {node['jobs_url']}" if node["jobs_url"] else ""
    state = f"running as process {node['pid']}" if node["running"] else "not running any more"
    return f"{node['role']} of {node['address']}{jobs}, {node['cpus']} CPUs{', TLS' * node['tls']}: {state}"


@app.command()
def up(
    join: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Join this head as a worker.")] = None,
    host: Annotated[
        str | None, typer.Option(help="The address at which others reach this machine. Without it, a head is local.")
    ] = None,
    port: Annotated[int, typer.Option(min=1024, max=65535, help="The head's port for nodes.")] = 6379,
    jobs_port: Annotated[int, typer.Option(min=1024, max=65535, help="The head's port for jobs.")] = 8265,
    cpus: Annotated[
        int | None, typer.Option(min=0, help="How many workers may run here; one a core by default.")
    ] = None,
    tls: Annotated[str | None, typer.Option(metavar="DIR", help="A folder of ca.crt, tls.crt and tls.key.")] = None,
    block: Annotated[bool, typer.Option("--block", help="Stay in the foreground; stop the node on leaving.")] = False,
    as_json: Json = False,
) -> None:
    """Start a head, or a worker that joins one.

    Example: faceage cluster up --join 10.0.0.1:6379
    """
    from faceage_dist.workflows.clusters import describe_node, hold_node, start_node

    started = start_node(join, host, port, jobs_port, cpus, tls)
    node = describe_node(started)
    advice = f"\nTo add a node, give it {node['token_file']} and run: faceage cluster up --join {node['address']}"
    emit(as_json, node, _node_text(node) + (advice if host and not join else ""))
    if block:
        sys.stdout.flush()
        hold_node(started)


@app.command()
def status(as_json: Json = False) -> None:
    """Show this machine's nodes and, on a head, the whole cluster. Exits with 1 if none runs here.

    Example: faceage cluster status
    """
    from faceage_dist.workflows.clusters import cluster_status

    found = cluster_status()
    lines = [_node_text(node) for node in found["local"]] or ["No node runs on this machine."]
    lines += [f"  {node['host']}: {node['cpus']} CPUs{'' if node['alive'] else ', dead'}" for node in found["nodes"]]
    emit(as_json, found, "\n".join(lines))
    raise typer.Exit(0 if any(node["running"] for node in found["local"]) else 1)


@app.command()
def down(as_json: Json = False) -> None:
    """Stop the nodes that `up` started on this machine. Their jobs can be resumed later.

    Example: faceage cluster down
    """
    from faceage_dist.workflows.clusters import stop_nodes

    stopped = stop_nodes()
    emit(as_json, {"stopped": stopped}, f"Nodes stopped: {stopped}")
