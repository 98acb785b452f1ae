import pickle
import secrets
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from faceage_dist.errors import InputError
from faceage_dist.runtime import s3
from faceage_dist.runtime.storage import UNFINISHED, Folder


@pytest.fixture(params=["disk", pytest.param("s3", marks=pytest.mark.s3)])
def folder(request, tmp_path):
    return Folder.at(tmp_path if request.param == "disk" else request.getfixturevalue("s3_url")) / secrets.token_hex(4)


def test_files_are_written_read_listed_and_deleted(folder):
    assert not folder.exists()
    assert folder.list() == []
    for name in ("a", "ab/é x", "ab/c/d", "abc"):
        folder.write(name, b"old")
    folder.write("a", b"0123456789")
    copy = pickle.loads(pickle.dumps(folder))  # noqa: S301
    assert [copy.read("a"), copy.read("a", 2, 3), copy.read("a", -4)] == [b"0123456789", b"234", b"6789"]
    assert (folder.list(), (folder / "ab").list()) == (["a", "ab", "abc"], ["c", "é x"])
    assert [folder.exists(name) for name in ("", "a", "ab", "b")] == [True, True, True, False]
    for name in ("ab", "a", "never"):
        folder.delete(name)
    assert folder.list() == ["abc"]
    with pytest.raises(FileNotFoundError):
        folder.read("ab/c/d")


def test_one_of_many_racing_creators_wins(folder):
    with ThreadPoolExecutor(3) as threads:
        won = list(threads.map(folder.create, "aaa", [bytes([writer]) for writer in range(3)]))
    assert sum(won) == 1
    assert folder.read("a") == bytes([won.index(True)])


def test_a_turn_waits_for_the_one_before_it(folder):
    def look():
        with folder.turn("a"):
            return folder.exists("a")

    with ThreadPoolExecutor(1) as threads, folder.turn("a"):
        found = threads.submit(look)
        time.sleep(0.1)
        folder.write("a", b"made")
    assert found.result()
    assert not folder.exists(UNFINISHED + "a")


def test_everything_is_private_and_nothing_is_left_over(tmp_path):
    folder = Folder.at(tmp_path / "a" / "b")
    folder.write("c/d", b"")
    assert [folder.create("e", b""), folder.create("e", b"")] == [True, False]
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")}
    assert modes == {"a": 0o700, "b": 0o700, "c": 0o700, "d": 0o600, "e": 0o600}


@pytest.mark.parametrize("name", ["../x", "/x", "a/../../x"])
def test_a_name_cannot_leave_its_folder(tmp_path, name):
    with pytest.raises(ValueError, match="inside"):
        Folder.at(tmp_path / "in").write(name, b"")


def test_without_keys_no_client_is_made(monkeypatch):
    for name in s3.s3_environment():
        monkeypatch.delenv(name)
    monkeypatch.setattr(s3, "S3Store", lambda *_, **__: pytest.fail("a client without keys asks a metadata service"))
    with pytest.raises(InputError, match=r"AWS_ACCESS_KEY_ID.*FACEAGE_S3_INSTANCE_CREDENTIALS"):
        Folder.at("s3://bucket/db").list()


@pytest.mark.s3
def test_a_wrong_key_is_one_line_that_names_the_file(s3_url, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(s3.S3Error, match=r"^s3://faces/ready: .*403.*$"):
        Folder.at(s3_url).read("ready")
