import os
import subprocess
import sys

GAIN = """
import numpy as np
from faceage_dist.evolve.gp.generations import gain
gain(np.ones(4, "f"), np.ones((2, 4), "f"))
"""


def test_compiling_is_announced_and_a_cached_kernel_is_not(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    runs = [
        subprocess.run([sys.executable, "-c", GAIN], env=environment, capture_output=True, check=True) for _ in "12"
    ]
    assert [run.stderr.count(b"compiling") for run in runs] == [1, 0]
