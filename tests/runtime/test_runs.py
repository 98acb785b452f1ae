import json
import os
import signal

import numpy as np
import pytest

from faceage_dist.errors import FaceageError, InputError
from faceage_dist.runtime.arrays import DamagedData, write_arrays
from faceage_dist.runtime.drivers import run_status
from faceage_dist.runtime.executor import InProcess
from faceage_dist.runtime.results import Outcome, Results
from faceage_dist.runtime.runs import open_run
from faceage_dist.runtime.storage import Folder

ITEMS = {f"key{number}": number for number in range(1, 7)}


def ramp(number):
    return np.arange(2 * number).reshape(-1, 2)


def work(hook, number):
    hook(number)
    return Outcome({"square": number**2}, {"ramp": ramp(number)}, {f"files/{number}.txt": b"%d" % number})


def complete(location, hook=lambda number: None, pinned=None):
    """The items that had to be done."""
    done = []
    with open_run(location, "test", pinned or {}) as run:
        run.complete(work, lambda number: (hook(number), done.append(number)), ITEMS, InProcess())
    return done


def assert_whole(location):
    folder = Folder.at(location)
    for result, number in zip(Results(folder).of(ITEMS), ITEMS.values(), strict=True):
        assert (result.error, result.record) == (None, {"square": number**2})
        np.testing.assert_array_equal(result.array("ramp"), ramp(number))
        assert folder.read(f"files/{number}.txt") == b"%d" % number


def at(item, action):
    return lambda number: action() if number == item else None


def move_driver_to_another_machine(folder):
    path = max((folder / "drivers").iterdir())
    path.write_text(json.dumps(json.loads(path.read_text()) | {"host": "elsewhere"}))


def test_finished_items_are_not_done_again(tmp_path):
    assert run_status(tmp_path)["state"] == "waiting"
    assert complete(tmp_path) == [1, 2, 3, 4, 5, 6]
    assert complete(tmp_path) == []
    assert_whole(tmp_path)
    status = run_status(tmp_path)
    assert [status[key] for key in ("state", "total", "done", "failed")] == ["finished", 6, 6, 0]


def test_an_item_fails_alone_and_is_tried_again(tmp_path):
    assert complete(tmp_path, at(3, lambda: 1 / 0)) == [1, 2, 4, 5, 6]
    (failed,) = Results(Folder.at(tmp_path)).of(["key3"])
    assert failed.error == "ZeroDivisionError: division by zero"
    assert run_status(tmp_path)["failed"] == 1
    assert complete(tmp_path) == [3]
    assert_whole(tmp_path)


@pytest.mark.parametrize(("number", "raised"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)])
def test_a_signal_keeps_what_was_done(tmp_path, number, raised):
    with pytest.raises(raised):
        complete(tmp_path, at(4, lambda: os.kill(os.getpid(), number)))
    assert run_status(tmp_path)["state"] == "interrupted"
    assert complete(tmp_path) == [4, 5, 6]
    assert_whole(tmp_path)


def test_a_deleted_file_is_made_again(tmp_path):
    complete(tmp_path)
    (tmp_path / "files/2.txt").unlink()
    assert complete(tmp_path) == [2]
    assert_whole(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": "0.0.1"}, "version = '0.0.1'"), ({"format": 2}, "format 2"), ({"gp": {"seed": 2}}, r"gp\.seed = 2")],
)
def test_a_run_is_not_resumed_with_anything_changed(tmp_path, change, message):
    complete(tmp_path, pinned={"gp": {"seed": 1}})
    pin = tmp_path / "run.json"
    pin.write_text(json.dumps(json.loads(pin.read_text()) | change))
    with pytest.raises(InputError, match=message):
        complete(tmp_path, pinned={"gp": {"seed": 1}})


@pytest.mark.parametrize("name", ["results.csv", "run.json"])
def test_a_users_files_are_left_alone(tmp_path, name):
    (tmp_path / name).write_text("mine")
    for location in (tmp_path, tmp_path / name):
        with pytest.raises(InputError, match=name):
            complete(location)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_run_is_its_owners_alone(tmp_path):
    tmp_path.chmod(0o755)
    complete(tmp_path)
    assert all(path.stat().st_mode & 0o077 == 0 for path in [tmp_path, *tmp_path.rglob("*")])


def test_a_live_driver_on_this_machine_is_not_taken_over_from(tmp_path):
    with open_run(tmp_path, "test", {}), pytest.raises(InputError, match=f"process {os.getpid()} is working"):
        complete(tmp_path)


def test_a_driver_on_another_machine_stops_when_taken_over_from(tmp_path):
    def second_driver():
        move_driver_to_another_machine(tmp_path)
        complete(tmp_path)

    with pytest.raises(FaceageError, match="taken this run over"):
        complete(tmp_path, at(6, second_driver))
    assert run_status(tmp_path)["state"] == "finished"
    assert_whole(tmp_path)


def test_a_block_that_a_newer_driver_removed_cannot_be_finished(tmp_path):
    folder = Folder.at(tmp_path)
    slow = Results(folder)
    write_arrays(folder / "arrays.zarr/0001-000001", {"ramp": ramp(1)})
    Results(folder).remove_unfinished_blocks()
    assert not folder.exists("arrays.zarr/0001-000001")
    slow.add("0001-000001", {"key1": Outcome()})
    assert not slow.finished and not Results(folder).finished


def test_a_missing_chunk_is_an_error(tmp_path):
    complete(tmp_path)
    next(tmp_path.glob("arrays.zarr/*/ramp/c*")).unlink()
    with pytest.raises(DamagedData, match="missing"):
        assert_whole(tmp_path)


def test_a_process_that_could_not_write_can_resume_its_own_run(tmp_path):
    def block_writing():
        (tmp_path / "drivers").rename(tmp_path / "aside")
        for name in ("drivers", "files"):
            (tmp_path / name).touch()

    with pytest.raises(FaceageError, match="the same command resumes"):
        complete(tmp_path, at(1, block_writing))
    for name in ("drivers", "files"):
        (tmp_path / name).unlink()
    (tmp_path / "aside").rename(tmp_path / "drivers")
    assert run_status(tmp_path)["state"] == "interrupted"
    complete(tmp_path)
    assert_whole(tmp_path)


def kill_the_worker_on_three(attempts, number):
    if number == 3:
        (attempts / str(os.getpid())).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return Outcome({"number": number})


def test_an_item_that_kills_its_workers_fails_alone_after_three_attempts(tmp_path, ray_executor):
    with open_run(tmp_path / "run", "test", {}) as run:
        (tmp_path / "attempts").mkdir()
        run.complete(kill_the_worker_on_three, tmp_path / "attempts", ITEMS, ray_executor)
    results = Results(run.folder)
    assert results.crashed == {"key3"} and results.finished == set(ITEMS) - {"key3"}
    assert len(list((tmp_path / "attempts").iterdir())) == 3
