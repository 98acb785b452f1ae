"""A real S3 server (SeaweedFS) on loopback. Tests that use it are marked `s3`."""

import json
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest

from faceage_dist.runtime.storage import Folder
from tests.ports import free_port


def find_weed():
    return os.environ.get("FACEAGE_TEST_WEED") or shutil.which("weed")


@pytest.fixture(scope="session", autouse=True)
def s3_head_start(request):
    """The server accepts only one write in its first 15 seconds, so other tests run meanwhile."""
    if any(item.get_closest_marker("s3") for item in request.session.items):
        request.getfixturevalue("s3_server")


@pytest.fixture(scope="session")
def s3_url(s3_server):
    """The URL of a bucket. Its endpoint and keys are in the environment from here on."""
    server, log, environment = s3_server
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FACEAGE_S3_"))]:
            patch.delenv(name)
        for name, value in environment.items():
            patch.setenv(name, value)
        wait_until_writable(server, "s3://faces", log)
        yield "s3://faces"


@pytest.fixture(scope="session")
def s3_server():
    """Its process, its log, and the variables that lead to it."""
    names = [f"{server}.port{kind}" for server in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = {name: free_port() for name in names}
    keys = {"accessKey": secrets.token_hex(8), "secretKey": secrets.token_hex(16)}
    with tempfile.TemporaryDirectory(prefix="weed-") as scratch:
        folder = Path(scratch)
        identity = {"name": "tests", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = ports | {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": folder,
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 32,
            "volume.minFreeSpace": "100MiB",
            "s3": "true",
            "s3.config": folder / "s3.json",
            "s3.port.iceberg": 0,
            "s3.localSocket": folder / "s3.sock",
            "filer.localSocket": folder / "filer.sock",
        }
        command = [find_weed(), "-logtostderr", "server", *(f"-{name}={value}" for name, value in options.items())]
        # A new master is slow to add any volume but the first.
        environment = {"HOME": scratch, "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
        with (folder / "log").open("wb") as log:
            server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, env=environment)
        variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": keys["accessKey"],
            "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
            "AWS_REGION": "us-east-1",
        }
        try:
            yield server, folder / "log", variables
        finally:
            server.kill()
            server.wait()
            for port in ports.values():
                for leftover in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):  # it has no option for these
                    leftover.unlink()


def wait_until_writable(server, url, log):
    """SeaweedFS makes the bucket on an administrator's first write."""
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            return Folder.at(url).write("ready", b"ready")
        time.sleep(0.2)
    pytest.fail(f"SeaweedFS did not start:\n{log.read_text()[-3000:]}")
