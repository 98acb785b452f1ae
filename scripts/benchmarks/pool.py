"""How well the actor pool keeps many workers busy. The tasks sleep, so a few cores can stand in for 32."""

import time

import numpy as np

from faceage_dist.runtime.executor import Executor
from faceage_dist.runtime.pool import open_executor
from scripts.benchmarks.measure import Row, seconds

ACTORS = 32
FACE_SECONDS = 0.5


def _sleep(_: None, duration: float) -> None:
    time.sleep(duration)


def _wall_seconds(executor: Executor, durations: list[float]) -> float:
    return seconds(lambda: list(executor.map(_sleep, executor.share(None), durations)), 1, time.perf_counter)


def run(quick: bool) -> list[Row]:
    tasks = ACTORS * (10 if quick else 60)
    random = np.random.default_rng(0)
    loads = {
        "even tasks": np.full(tasks, FACE_SECONDS),
        "uneven tasks (0 to 2x)": random.uniform(0, 2 * FACE_SECONDS, tasks),
        "uneven tasks (1 in 20 takes 5x)": FACE_SECONDS * np.where(random.random(tasks) < 0.05, 5, 1),
    }
    started = time.perf_counter()
    with open_executor(ray=True, workers=2) as executor:
        rows = [Row("start embedded Ray with 2 actors", time.perf_counter() - started, "s")]
        rows.append(Row("an empty item on 2 actors", _wall_seconds(executor, [0.0] * 1000), "ms"))
    with open_executor(ray=True, workers=ACTORS) as executor:
        for name, durations in loads.items():
            efficiency = 100 * durations.sum() / ACTORS / _wall_seconds(executor, durations.tolist())
            rows.append(Row(f"{ACTORS} actors, {tasks} {name}", efficiency, "% efficiency", target="at least 90"))
    return rows
