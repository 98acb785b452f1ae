"""The files of a folder or a zip, by relative name. Nothing is ever unpacked to disk."""

import os
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from faceage_dist.errors import InputError
from faceage_dist.faces.photo import read_file

MAX_FILES = 500_000
MAX_FILE_BYTES = 256 << 20
MAX_ARCHIVE_BYTES = 1 << 40
MAX_ARCHIVE_INDEX_BYTES = 64 << 20
MAX_EXPANSION = 100
_ALWAYS_SAFE_BYTES = 256 << 20
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError, OverflowError)


@dataclass(frozen=True)
class File:
    name: str
    """Relative, with forward slashes. It is only ever text: no file is written under it."""
    read: Callable[[], bytes]


def clean_name(name: str) -> str:
    """Valid Unicode in one form, with forward slashes."""
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode()).replace("\\", "/")


def disk_file(path: Path, name: str) -> File:
    return File(clean_name(name), partial(_read_regular, path))


def _read_regular(path: Path) -> bytes:
    if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113 (these never raise)
        raise InputError(f"{path}: not an ordinary file")
    return read_file(path, MAX_FILE_BYTES)


def _is_clutter(name: str) -> bool:
    return (name.startswith(".") and name not in (".", "..")) or name in ("__MACOSX", "@eaDir")


@contextmanager
def open_files(path: Path) -> Iterator[list[File]]:
    """The files in a folder or a zip, in order of name, without those that systems leave behind."""
    if path.is_dir():
        yield sorted(_walk(path), key=lambda file: file.name)
        return
    with _open_zip(path) as archive:
        members = [(clean_name(member.filename), member) for member in archive.infolist()]
        files = [
            File(name, partial(_read_member, archive, member))
            for name, member in members
            if not name.endswith("/") and not any(map(_is_clutter, name.split("/")))
        ]
        yield sorted(files, key=lambda file: file.name)


def _walk(root: Path) -> list[File]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: can't be read ({error.strerror})")

    files: list[File] = []
    visited = set()
    for parent, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        folder = Path(parent)
        if folder.resolve() in visited or "zarr.json" in names:  # a loop of links, or a database among the photos
            folders.clear()
            continue
        visited.add(folder.resolve())
        folders[:] = sorted(name for name in folders if not _is_clutter(name))
        prefix = "".join(f"{part}/" for part in folder.relative_to(root).parts)
        if len(files) + len(names) > MAX_FILES:
            raise InputError(f"{root}: over the limit of {MAX_FILES:,} files; import it in parts")
        files += [disk_file(folder / name, prefix + name) for name in names if not _is_clutter(name)]
    return files


def _open_zip(path: Path) -> zipfile.ZipFile:
    too_many = InputError(
        f"{path}: over the limit of {MAX_FILES:,} files or a {MAX_ARCHIVE_INDEX_BYTES >> 20} MiB index"
    )
    try:
        # ZipFile builds its whole index before it tells how large that is.
        with path.open("rb") as file:
            end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
        if end and (end[4] > MAX_FILES or end[5] > MAX_ARCHIVE_INDEX_BYTES):
            raise too_many
        archive = zipfile.ZipFile(path)
    except _ZIP_ERRORS as error:
        raise InputError(f"{path}: not a zip, or a damaged or unfinished one ({error})") from None
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > min(MAX_ARCHIVE_BYTES, max(_ALWAYS_SAFE_BYTES, MAX_EXPANSION * path.stat().st_size)):
        archive.close()
        limit = f"{MAX_ARCHIVE_BYTES >> 40} TiB or {MAX_EXPANSION} times its size"
        raise InputError(f"{path}: it unpacks to {unpacked >> 20:,} MiB, over the limit of {limit}")
    return archive


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    name = clean_name(member.filename)
    if member.file_size > MAX_FILE_BYTES:
        raise InputError(f"{name}: the file is over the limit of {MAX_FILE_BYTES >> 20} MiB")
    # The other methods can't be stopped at the size that the index states.
    if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{name}: encrypted, or compressed by a method other than deflate; unpack the zip first")
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except _ZIP_ERRORS as error:
        raise InputError(f"{name}: damaged in the zip ({error})") from None
