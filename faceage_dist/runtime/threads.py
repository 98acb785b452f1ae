"""One thread a library call: sums then add up in one order, and workers don't fight over cores."""

import os
import sys

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
    "1",
)


def single_threaded() -> None:
    """Pin BLAS, OpenMP and OpenCV to one thread for the rest of this process, whether loaded yet or not."""
    from threadpoolctl import threadpool_limits

    os.environ.update(ONE_THREAD)
    threadpool_limits(1)
    if opencv := sys.modules.get("cv2"):
        opencv.setNumThreads(1)


def usable_cores() -> int:
    """The cores that this process may run on, which a scheduler may have made fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
