"""The starter database, built in the user's cache folder on first use."""

import fcntl
import hashlib
import shutil
from pathlib import Path

from faceage_dist.database.revisions import FORMAT
from faceage_dist.database.starter.statistics import FILE
from faceage_dist.database.store import Database
from faceage_dist.errors import FaceageError
from faceage_dist.runtime.downloads import cache_folder
from faceage_dist.runtime.progress import say
from faceage_dist.runtime.storage import make_private_folder


def starter_database() -> Database:
    location = starter_location()
    try:
        if not location.exists():
            _build_once(location)
    except OSError as error:
        raise FaceageError(
            f"can't build the starter database in {location.parent}: {error.strerror or error}. "
            "Set FACEAGE_CACHE to a folder that you can write to."
        ) from error
    return Database.open(location)


def starter_location() -> Path:
    """Named for the statistics and for the code that draws people from them."""
    files = [FILE, *sorted(FILE.parent.glob("*.py"))]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    return cache_folder() / f"starter-{FORMAT}-{digest[:12]}.zarr"


def _build_once(location: Path) -> None:
    from faceage_dist.database.starter.cast import entries
    from faceage_dist.database.writing import add_entries
    from faceage_dist.runtime.threads import single_threaded
    from faceage_dist.workflows.preparation import prepare

    make_private_folder(location.parent)
    with location.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if location.exists():
            return
        say(f"First use: drawing the starter database's invented people into {location}")
        single_threaded()
        unfinished = location.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        prepare(add_entries(unfinished, "invented", entries(), invented=True))
        unfinished.rename(location)
