import json
import os
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="network namespaces are Linux's")
def test_ray_stays_on_loopback_contacts_nothing_and_leaves_the_user_alone(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    isolate = ["unshare", "--net", *(["--map-root-user"] if os.getuid() else [])]
    environment = {**os.environ, "HOME": str(home), "FACEAGE_STATE": str(tmp_path / "state")}
    environment["RAY_JOB_CONFIG_JSON_ENV_VAR"] = json.dumps({"runtime_env": {"env_vars": {"OF": "another Ray's job"}}})
    script = Path(__file__).with_name("isolated_ray.py")
    report = json.loads(subprocess.check_output([*isolate, sys.executable, script], env=environment, timeout=300))
    assert (report["results"], report["nodes"]) == ([8, 16], 2)
    for hosts in (report["embedded"], report["cluster"]):
        assert hosts
        assert set(hosts) <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert report["counted_probe"] > 0
    assert report["attempts_to_leave"] == 0
    assert "refused the token" in report["stranger"]
    assert report["changed"] == []
    assert list(home.iterdir()) == []


DRIVER = """
import os, signal, time
from faceage_dist.runtime.pool import open_executor

def work(_, seconds):
    time.sleep(seconds)
    return os.environ["HOME"]

signal.signal(signal.SIGINT, signal.default_int_handler)
with open_executor(ray=True, workers=1) as executor:
    for scratch in executor.map(work, executor.share(None), [0, 600]):
        print(scratch, flush=True)
"""


def still_running(processes, seconds=60):
    def running(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + seconds
    while (processes := list(filter(running, processes))) and time.monotonic() < deadline:
        time.sleep(0.1)
    return processes


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda blow: blow.name)
def test_nothing_outlives_the_driver(blow):
    with subprocess.Popen([sys.executable, "-c", DRIVER], stdout=subprocess.PIPE, text=True, process_group=0) as driver:
        scratch = Path(driver.stdout.readline().strip())
        mode = stat.S_IMODE(scratch.stat().st_mode)
        started = psutil.Process(driver.pid).children(recursive=True)
        names = {process.name() for process in started}
        os.killpg(driver.pid, blow)
        driver.wait(60)
    assert {"raylet", "gcs_server"} <= names
    assert mode == 0o700
    assert still_running(started) == []
    assert not scratch.exists()
