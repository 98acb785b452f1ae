import hashlib
import os
import zipfile
from dataclasses import replace

import pytest

from faceage_dist.errors import FaceageError
from faceage_dist.runtime.downloads import Wheel, fetch, model_file

WHEEL = Wheel("tiny-net==1.0", {"tiny/net.bin": hashlib.sha256(b"weights").hexdigest()}, without="Try --points.")


@pytest.fixture(autouse=True)
def published(tmp_path, monkeypatch):
    """The one wheel that pip can see; it consults no index."""
    path = tmp_path / "tiny_net-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("tiny/net.bin", b"weights")
        wheel.writestr("tiny_net-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny-net\nVersion: 1.0\n")
        wheel.writestr("tiny_net-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("FACEAGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("FACEAGE_MODELS", raising=False)
    return path


def test_fetched_once_and_again_if_damaged(published):
    path = model_file(WHEEL, "net.bin")
    path.write_bytes(b"weig")
    assert model_file(WHEEL, "net.bin") == path
    published.unlink()
    assert model_file(WHEEL, "net.bin").read_bytes() == b"weights"
    assert list(path.parent.iterdir()) == [path]


def test_a_wrong_hash_keeps_nothing(tmp_path):
    with pytest.raises(FaceageError, match="wrong hash"):
        fetch(replace(WHEEL, files={"tiny/net.bin": "0" * 64}), tmp_path / "models")
    assert not list((tmp_path / "models").iterdir())


def test_offline_the_error_says_what_to_do(published):
    published.unlink()
    with pytest.raises(FaceageError, match=r"offline.*faceage models fetch.*FACEAGE_MODELS.*--points"):
        model_file(WHEEL, "net.bin")


def test_a_named_folder_is_checked_and_never_written(tmp_path, monkeypatch):
    monkeypatch.setenv("FACEAGE_MODELS", str(tmp_path))
    (tmp_path / "net.bin").write_bytes(b"other")
    with pytest.raises(FaceageError, match="missing or damaged"):
        model_file(WHEEL, "net.bin")
    (tmp_path / "net.bin").write_bytes(b"weights")
    assert model_file(WHEEL, "net.bin") == tmp_path / "net.bin"
