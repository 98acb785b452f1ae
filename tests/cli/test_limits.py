"""Input past a limit is refused by a process that has too little memory and time to take it in."""

import os
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest
from PIL import Image

from faceage_dist.runtime.threads import ONE_THREAD

CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from faceage_dist.cli.main import main
main()
"""


def pixels(folder, db):
    Image.new("RGB", (1, 1)).save(path := folder / "huge.png")
    small = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 30_000, 30_000) + small[24:29]
    path.write_bytes(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])
    return ["age", path, "--to", "30", "--db", db], "120 megapixels"


def points(folder, db):
    Image.new("RGB", (64, 64)).save(folder / "me.png")
    with (folder / "huge.pts").open("wb") as file:
        file.truncate(4 << 30)
    return ["age", "me.png", "--points", "huge.pts", "--to", "30", "--db", db], "limit"


def archive(folder, db):
    with zipfile.ZipFile(folder / "huge.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        for number in range(50):
            packed.writestr(f"{number}.jpg", bytes(1000))
            packed.filelist[-1].file_size = 200 << 20
    return ["db", "import", "huge.zip", "--db", "new.zarr"], "100 times"


def cells(folder, db):
    keys = ("gp.generations", "gp.tournament_size", "ga.generations", "ga.pairs", "examples.modes")
    (folder / "huge.toml").write_text("[grid]\n" + "".join(f"{key} = {list(range(1, 101))}\n" for key in keys))
    return ["sweep", "huge.toml", "--db", db, "--out", "run"], "10,000,000,000 cells"


@pytest.mark.parametrize("too_large", [pixels, points, archive, cells])
def test_a_limit_is_named_within_a_cap_on_memory_and_time(too_large, generated_db, tmp_path):
    arguments, limit = too_large(tmp_path, generated_db)
    command = [sys.executable, "-c", CAPPED, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=os.environ | ONE_THREAD)
    assert done.returncode == 2, done.stderr
    assert "huge." in done.stderr and limit in done.stderr
