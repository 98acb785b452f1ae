"""Measure aging methods against the true later photos in a database: a sweep whose cells are methods."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from faceage_dist.settings import Settings
from faceage_dist.workflows.sweep import run_sweep
from faceage_dist.workflows.sweep_file import Sweep, checked


def evaluate_aging(
    db: str | Path,
    out: str | Path,
    methods: Sequence[str] = (),
    settings: Settings | None = None,
    *,
    pairs: Mapping[str, Any] | None = None,
    judges: bool | None = None,
    ray: bool = True,
    address: str | None = None,
    workers: int | None = None,
) -> dict[str, Any]:
    """Run or resume the evaluation, and return its summary.

    `pairs` may hold `subjects`, `sample`, `min_gap` and `backward`. The judges are used if they are installed.
    """
    settings = settings or Settings()
    sweep = {
        "settings": settings.model_dump(),
        "grid": {"method": list(methods) or [settings.method]},
        "pairs": pairs or {},
        "judges": judges,
    }
    return run_sweep(checked(Sweep, sweep), out, db, ray=ray, address=address, workers=workers)
