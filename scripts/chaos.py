"""python -m scripts.chaos [--kills N] [--seed N]: kill -9 parts of a cluster while it runs a submitted batch.

Actors, whole nodes, the driver and the head take turns, at random moments. Each run must finish, or resume, to the
same files and arrays as an undisturbed run in one process. Needs root and iproute2, for the hosts' namespaces.
"""

import argparse
import json
import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np

from faceage_dist.workflows.batch_results import read_batch
from scripts.namespace_cluster import ADDRESSES, WORKERS, Cluster, check, namespace_cluster, write_inputs

VICTIMS = ("actor", "node", "driver", "head")
PATIENCE = 300
# A slow method, or the batch would be over before the second kill.
BATCH = ("batch", "manifest.csv", "--db", "faces.zarr", "--method", "evolved", "--set", "gp.generations=60", "--out")


def differences(run: Path, reference: Path) -> list[str]:
    """How a finished batch differs from the reference: in its table, its pictures, its arrays, or by repeats."""
    if (run / "results.csv").read_bytes() != (reference / "results.csv").read_bytes():
        return ["results.csv"]
    ours, theirs = ({path.name: path.read_bytes() for path in (at / "images").iterdir()} for at in (run, reference))
    found = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
    for row, expected in zip(read_batch(run), read_batch(reference), strict=True):
        for array in ("pixels", "texture", "landmarks") if row.status == "ok" else ():
            if not np.array_equal(getattr(row, array)(), getattr(expected, array)()):
                found.append(f"{array} of {row.id} at {row.target_age}")
    markers = (json.loads(path.read_bytes()) for path in (run / "records").glob("*.json"))
    stored = Counter(key for marker in markers for key, entry in marker.items() if entry["error"] is None)
    return found + [f"{key} is stored {times} times" for key, times in stored.items() if times > 1]


def pictures(run: Path) -> int:
    return len(list(run.glob("images/*.png")))


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {PATIENCE} s for {what}")
        time.sleep(0.05)


def strike(cluster: Cluster, run: Path, rows: int, victim: str, dice: random.Random) -> str | None:
    """Kill `victim` a few pictures on, or as the job starts. Gives the host, or None if the run got to its end."""
    worker = dice.choice(WORKERS)
    host, text = {
        "actor": (worker, "ray::Worker"),
        "node": (worker, ""),
        "driver": ("head", "faceage_dist batch"),
        "head": ("head", ""),
    }[victim]
    due, ended = min(pictures(run) + dice.randrange(8), rows), (run / "results.csv").exists
    wait_until(lambda: ended() or (pictures(run) >= due and cluster.processes(host, text)), f"the {victim}")
    time.sleep(dice.uniform(0, 0.3))
    return host if not ended() and cluster.kill(host, text) else None


def disturbed_run(cluster: Cluster, name: str, rows: int, victims: list[str], dice: random.Random) -> None:
    """Run one batch, and take off `victims` those that were killed during it."""
    run = cluster.folder / name
    job = cluster.ask("head", "jobs", "submit", "--", *BATCH, name)["id"]
    while victims and pictures(run) < rows and (host := strike(cluster, run, rows, victims[0], dice)):
        victim = victims.pop(0)
        print(f"{name}: killed the {victim} ({host}) at {pictures(run)} of {rows} pictures", flush=True)
        if victim == "node":
            cluster.up(host)
        elif victim == "head":
            cluster.restart()
        if victim in ("driver", "head") and cluster.ask("head", "jobs", "wait", job)["state"] != "succeeded":
            cluster.ask("head", "jobs", "resume", job)
    state = cluster.ask("head", "jobs", "wait", "--timeout", str(PATIENCE), job)["state"]
    check(f"{name} finished", state == "succeeded", cluster.faceage("head", "jobs", "logs", job).stdout)
    found = differences(run, cluster.folder / "undisturbed")
    check(f"{name} equals the undisturbed run", not found, found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    dice = random.Random(arguments.seed)
    victims = list(islice(cycle(VICTIMS), arguments.kills))
    dice.shuffle(victims)
    planned = dict(Counter(victims))
    with tempfile.TemporaryDirectory() as folder, namespace_cluster(Path(folder)) as cluster:
        rows = write_inputs(cluster)
        undisturbed = cluster.faceage("client", *BATCH, "undisturbed", "--no-ray")
        check("the undisturbed run has no failed row", undisturbed.returncode == 0, undisturbed)
        names = (f"run-{number}" for number in count(1))
        while victims:
            disturbed_run(cluster, next(names), rows, victims, dice)
        for host in (*WORKERS, "head"):
            cluster.ask(host, "cluster", "down")
        left = [process for host in ADDRESSES for process in cluster.processes(host)]
        check(f"no process is left after these kills: {planned}", not left, left)


if __name__ == "__main__":
    main()
