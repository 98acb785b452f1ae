"""Real processes, disturbed: each run must end with the files and arrays of an undisturbed one."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest

from faceage_dist.runtime.drivers import run_status
from faceage_dist.settings import make_settings
from faceage_dist.workflows.batch import age_batch
from scripts.chaos import differences, pictures, wait_until
from tests.generated_faces import write_people

ROWS = 40
QUICK = {"preset": "fast", "method": "prototype", "finish.reach_age": False, "finish.hair": False, "finish.detail": 0}
UNSHARE = ["unshare", *(["--map-root-user"] if os.getuid() else [])]
needs_namespaces = pytest.mark.skipif(sys.platform != "linux", reason="namespaces are Linux's")


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, generated_db):
    folder = tmp_path_factory.mktemp("batch")
    write_people(folder, range(101, 101 + ROWS // 2), (20,))
    rows = [f"images/{path.name},points/{path.stem.lower()}.pts,20,35 50" for path in sorted(folder.glob("images/*"))]
    (folder / "list.csv").write_text("\n".join(["photo,points,age,target_age", *rows]))
    summary = age_batch(folder / "list.csv", folder / "run", db=generated_db, settings=make_settings(QUICK), ray=False)
    assert summary["done"] == ROWS, summary["failures"][0]
    return folder / "run"


@pytest.fixture
def command(undisturbed, generated_db, tmp_path):
    options = ["--db", generated_db, "--out", tmp_path / "run", "--json"]
    options += [f"--set={key}={value}" for key, value in QUICK.items()]
    return [sys.executable, "-m", "faceage_dist", "batch", undisturbed.with_name("list.csv"), *options]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


@contextmanager
def at_work(command, run):
    """A driver, paused as it wrote a picture. After the block it runs to its end, as must all that it started."""
    before = {path: path.stat().st_ino for path in run.glob("images/*.png")}

    def wrote():
        return any(before.get(path) != path.stat().st_ino for path in run.glob("images/*.png"))

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(command, process_group=0, **pipes) as driver:
        try:
            wait_until(lambda: wrote() or driver.poll() is not None, "a picture")
            assert driver.poll() is None, driver.stderr.read()
            driver.suspend()
            started = driver.children(recursive=True)
            yield driver
            with suppress(psutil.NoSuchProcess):
                driver.resume()
            driver.said = "".join(driver.communicate(timeout=300))
        finally:
            with suppress(psutil.NoSuchProcess):
                driver.kill()
    wait_until(lambda: not any(map(alive, started)), "the driver's processes to end")


def test_a_run_survives_signals_and_the_death_of_its_driver_and_actors(command, undisturbed, tmp_path):
    run, on_ray = tmp_path / "run", [*command, "--ray", "--workers", "1"]
    for blow, status in ((signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 143)):
        with at_work(on_ray, run) as driver:
            os.killpg(driver.pid, blow)
        assert (driver.returncode, run_status(run)["state"]) == (status, "interrupted"), driver.said
        assert "Traceback" not in driver.said

    with at_work([*on_ray, "--workers", "2"], run) as driver:
        actors = [child for child in driver.children(recursive=True) if child.name().startswith("ray::Worker")]
        assert len(actors) == 2 and pictures(run) < ROWS
        for actor in actors:
            actor.kill()
    assert driver.returncode == 0, driver.said
    assert '"reused": 0' not in driver.said
    assert differences(run, undisturbed) == []

    next(run.glob("images/*")).write_bytes(b"half")
    assert len(differences(run, undisturbed)) == 1


def test_a_run_survives_the_death_of_its_head(command, undisturbed, tmp_path):
    with at_work([*command, "--workers", "1"], tmp_path / "run") as driver:
        for process in driver.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()
    assert driver.returncode == 1, driver.said
    subprocess.run([*command, "--no-ray"], check=True)
    assert differences(tmp_path / "run", undisturbed) == []


@needs_namespaces
def test_a_full_disk_leaves_a_run_that_resumes(command, undisturbed, tmp_path):
    (tmp_path / "run").mkdir()
    script = """
        mount -t tmpfs -o size=3m none run
        "$@" 2>said; echo $? >status
        mount -o remount,size=100m run
        "$@" && cp -a run kept
    """
    subprocess.run([*UNSHARE, "--mount", "sh", "-c", script, "sh", *command, "--no-ray"], cwd=tmp_path, check=True)
    said = (tmp_path / "said").read_text()
    assert (tmp_path / "status").read_text() == "1\n"
    assert "No space left" in said and "the same command resumes" in said and "Traceback" not in said
    assert differences(tmp_path / "kept", undisturbed) == []


@needs_namespaces
def test_two_drivers_on_two_machines_leave_one_whole_run(command, undisturbed, tmp_path):
    elsewhere = [*UNSHARE, "--uts", sys.executable, "-c"]
    elsewhere += ["import os, socket, sys; socket.sethostname('elsewhere'); os.execv(sys.argv[1], sys.argv[1:])"]
    with (
        at_work([*elsewhere, *command, "--no-ray"], tmp_path / "run") as first,
        at_work([*command, "--no-ray"], tmp_path / "run") as second,
    ):
        first.resume()
    assert first.returncode == 1 and "Traceback" not in first.said
    assert second.returncode == 0, second.said
    # Both may have done a row, which is then stored twice, alike.
    assert [found for found in differences(tmp_path / "run", undisturbed) if "2 times" not in found] == []


def test_failed_rows_give_status_1_and_bad_input_status_2(command, tmp_path):
    (tmp_path / "list.csv").write_text("photo,target_age\ngone.jpg,30\n")
    command[4] = tmp_path / "list.csv"
    failed = subprocess.run(command, capture_output=True, text=True)
    assert failed.returncode == 1 and "gone.jpg" in json.loads(failed.stdout)["failures"][0]["error"]
    refused = subprocess.run([*command, "--set=seed=1"], capture_output=True, text=True)
    assert refused.returncode == 2 and "seed" in refused.stderr
