"""Whether a process that was noted down earlier is still there."""

import psutil


def is_alive(pid: int, born: float) -> bool:
    try:
        process = psutil.Process(pid)
        # Process ids are reused, and a killed process lingers until its parent collects it.
        return abs(process.create_time() - born) < 1 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
