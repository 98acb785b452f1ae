"""Write results into a user's folder without ever replacing a file of theirs."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from faceage_dist.errors import InputError
from faceage_dist.runtime.storage import Folder

_LEDGER = ".faceage-outputs"


def output_folder(out: str | Path) -> Path:
    """The folder that a user names, unless it is plain already that it can't be written to."""
    if "://" in str(out):
        raise InputError(f"{out}: this is written to a local folder; only runs and databases go to s3://")
    folder = Path(out).expanduser()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest}: is a file, not a folder to write to")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest}: you may not write to this folder; choose another --out")
    return folder


def write_outputs(out: str | Path, files: Mapping[str, bytes], owner: str, inputs: Iterable[str | Path] = ()) -> None:
    """Write all of `files`, or none. One may replace only what this function wrote, if unedited and not an input.

    `owner` is a line that says whose results they are.
    """
    folder = output_folder(out)
    ours, read = _ledger(folder), {Path(path).resolve() for path in inputs}
    for path in (folder / name for name in files):
        if path.exists() and (path.resolve() in read or path.is_dir() or _digest(path.read_bytes()) not in ours):
            raise InputError(f"{path}: this file of yours would be overwritten; move it, or choose another --out")
    ours |= {_digest(data): owner for data in files.values()}
    store = Folder.at(folder)
    store.write(_LEDGER, "\n".join(map(" ".join, ours.items())).encode())
    for name, data in files.items():
        store.write(name, data)


def owners(folder: Path, names: Iterable[str]) -> set[str]:
    """Of those of the named files that `write_outputs` wrote, and that are unedited."""
    ours, paths = _ledger(folder), (folder / name for name in names)
    return {ours[digest] for path in paths if path.is_file() and (digest := _digest(path.read_bytes())) in ours}


def _ledger(folder: Path) -> dict[str, str]:
    """The owner of each file that was written, by its digest."""
    lines = (folder / _LEDGER).read_text().splitlines() if (folder / _LEDGER).exists() else []
    return dict(line.partition(" ")[::2] for line in lines)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
