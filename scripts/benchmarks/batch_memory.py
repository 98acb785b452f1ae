"""The peak memory of a batch's driver, and the files that it leaves, at two sizes.

The target age is the photo's own: the workers are quick, and the driver still gets every picture and array.
"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from scripts.benchmarks.batch import SOURCE_AGE, batch_command, scratch_with_database, write_manifest
from scripts.benchmarks.measure import Row


def _peak_mebibytes(folder: Path, rows: int) -> float:
    write_manifest(folder, rows, (SOURCE_AGE,))
    peak = 0
    command = [sys.executable, *batch_command(f"run{rows}", 2)]
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as driver:
        while driver.poll() is None:  # the kernel's own peak would take in the driver's children
            with suppress(psutil.Error):
                peak = max(peak, driver.memory_info().rss)
            time.sleep(0.01)
    if driver.returncode:
        raise RuntimeError(f"the batch of {rows} rows failed")
    return peak / 2**20


def run(quick: bool) -> list[Row]:
    few, many = (100, 1000) if quick else (1000, 10_000)
    with scratch_with_database() as folder:
        small, large = _peak_mebibytes(folder, few), _peak_mebibytes(folder, many)
        files = sum(path.suffix != ".png" for path in (folder / f"run{many}").rglob("*"))
    return [
        Row(f"the driver's peak memory, {many:,} rows", large, "MiB", f"{few:,} rows", small, large / small, "flat"),
        Row(f"files and folders besides the {many:,} PNGs", files, "inodes"),
    ]
