import os
import signal
import time
from itertools import count, islice
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info

from faceage_dist.errors import FaceageError, InputError
from faceage_dist.runtime.executor import InProcess
from faceage_dist.runtime.pool import open_executor
from faceage_dist.runtime.ray_pool import ATTEMPTS, ITEMS_AHEAD, RayPool
from faceage_dist.runtime.ray_worker import Expectations


@pytest.fixture(params=["loop", "threads", "ray"])
def executor(request):
    if request.param == "ray":
        return request.getfixturevalue("ray_executor")
    return InProcess(1 if request.param == "loop" else 2)


def add_unevenly(offset, number):
    time.sleep(0.01 * (number % 3 == 0))
    return offset + number


def test_results_come_in_order(executor):
    assert list(executor.map(add_unevenly, executor.share(100), range(40))) == list(range(100, 140))
    assert list(executor.map(add_unevenly, executor.share(0), [])) == []


def test_few_items_are_taken_ahead(executor):
    endless = count()
    assert list(islice(executor.map(add_unevenly, executor.share(0), endless), 5)) == [0, 1, 2, 3, 4]
    assert next(endless) <= 5 + ITEMS_AHEAD * executor.workers


def test_threads_begin_no_waiting_item_after_an_error():
    def work(begun, number):
        begun.append(number)
        if not number:
            raise KeyError(number)
        time.sleep(1)

    begun = []
    with pytest.raises(KeyError):
        list(InProcess(2).map(work, begun, range(10)))
    assert 4 not in begun


class TooOld(InputError):
    def __init__(self, name, age):
        super().__init__(f"{name} is {age}")
        self.age = age


def fail(kind, age):
    raise TooOld("Ann", age) if kind == "ours" else KeyError(age)


def test_errors_arrive_as_themselves(executor):
    with pytest.raises(TooOld) as caught:
        list(executor.map(fail, executor.share("ours"), [130]))
    assert (type(caught.value), str(caught.value), caught.value.age) == (TooOld, "Ann is 130", 130)
    with pytest.raises(KeyError):
        list(executor.map(fail, executor.share("bug"), [1]))


class Tally:
    """Leaves a line in a file whenever it is unpickled, and another when that copy is dropped."""

    def __init__(self, path):
        self.path, self.copy = path, False

    def __setstate__(self, state):
        self.path, self.copy = state["path"], True
        note(self.path, "made")

    def __del__(self):
        if self.copy:
            note(self.path, "dropped")


def note(path, word):
    with path.open("a") as file:
        print(word, file=file)


def process_id(_, __):
    time.sleep(0.01)
    return os.getpid()


def test_a_shared_value_is_unpickled_once_an_actor_and_dropped_with_its_handle(ray_executor, tmp_path):
    handle = ray_executor.share(Tally(tmp_path / "tally"))
    actors = {pid for _ in range(3) for pid in ray_executor.map(process_id, handle, range(10))}
    assert (tmp_path / "tally").read_text().split() == ["made"] * len(actors)
    del handle
    list(ray_executor.map(process_id, ray_executor.share(None), range(10)))
    assert "dropped" in (tmp_path / "tally").read_text()


def die_on_cue(folder, cue):
    note(folder / cue, "tried")
    if cue == "always" or (cue == "once" and len((folder / cue).read_text().split()) == 1):
        os.kill(os.getpid(), signal.SIGKILL)
    return cue


def test_only_the_guilty_item_is_blamed_and_actors_are_replaced(ray_executor, tmp_path):
    cues, folder = ["a", "always", "b", "once", "c", "d"], ray_executor.share(tmp_path)
    results = list(ray_executor.map(die_on_cue, folder, cues, lambda cue, reason: (cue, "died" in reason)))
    assert results == ["a", ("always", True), "b", "once", "c", "d"]
    tries = {cue: len((tmp_path / cue).read_text().split()) for cue in cues}
    assert tries == {"always": ATTEMPTS, "once": 2, "a": 1, "b": 1, "c": 1, "d": 1}
    with pytest.raises(FaceageError, match="died 3 times"):
        list(ray_executor.map(die_on_cue, folder, ["always"]))


def surroundings(_, __):
    import cv2
    import scipy.linalg  # noqa: F401  (brings a BLAS of its own)

    threads = {cv2.getNumThreads(), *(library["num_threads"] for library in threadpool_info())}
    return threads, Path.cwd(), os.environ["FACEAGE_MODELS"], os.environ["AWS_REGION"]


def test_actors_have_one_thread_and_the_drivers_settings(ray_executor, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FACEAGE_MODELS", "nets")
    monkeypatch.setenv("AWS_REGION", "moon-1")
    with open_executor(ray=True, workers=1, visible=["not/made/yet"]) as executor:
        (found,) = executor.map(surroundings, executor.share(None), [0])
    assert found == ({1}, tmp_path, str(tmp_path / "nets"), "moon-1")


def test_a_path_that_a_worker_cannot_see_is_reported_before_work(ray_executor, tmp_path):
    (tmp_path / "photo.png").touch()
    expected = Expectations.here([str(tmp_path)])
    (tmp_path / "photo.png").unlink()  # the worker finds an empty folder of the same name
    pool = RayPool(1, 0, expected)
    with pytest.raises(InputError, match=f"can't see {tmp_path}"):
        pool.await_workers(1)


def test_actors_that_never_get_a_cpu_are_an_error(ray_executor):
    pool = RayPool(1, 1000, Expectations.here([]), patience=0.5)
    with pytest.raises(FaceageError, match="no free CPU"):
        pool.await_workers(1)
    pool.close()
