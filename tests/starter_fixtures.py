import os
import subprocess
import sys

import pytest

from faceage_dist.workflows.starter import starter_location


@pytest.fixture(scope="session")
def first_use(tmp_path_factory):
    """Two commands race on a cache in which an earlier build was killed. Gives the location and what they said."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FACEAGE_CACHE", str(tmp_path_factory.mktemp("cache")))
        location, environment = starter_location(), dict(os.environ)
    location.with_suffix(".unfinished").mkdir()
    (location.with_suffix(".unfinished") / "zarr.json").write_text("cut sh")
    command = [sys.executable, "-m", "faceage_dist", "db", "info", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    racers = [subprocess.Popen(command, env=environment, text=True, **pipes) for _ in range(2)]
    said = [racer.communicate() for racer in racers]
    assert [racer.returncode for racer in racers] == [0, 0], said
    return location, said
