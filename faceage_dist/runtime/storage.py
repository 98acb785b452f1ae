"""Folders of whole files, on a disk or in S3, with atomic writes and exclusive creation."""

import fcntl
import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from faceage_dist.errors import InputError

UNFINISHED = ".unfinished-"
_DELETE_ATTEMPTS = 20


@dataclass(frozen=True)
class Folder(ABC):
    """Names may hold `/`. A failure is an OSError; a missing file is a FileNotFoundError."""

    url: str

    @staticmethod
    def at(location: "str | os.PathLike[str] | Folder") -> "Folder":
        """A local path or an s3:// URL. Nothing is created until something is written."""
        if isinstance(location, Folder):
            return location
        text = os.fspath(location)
        if text.startswith("s3://"):
            from faceage_dist.runtime.s3 import S3Folder

            return S3Folder(text.rstrip("/"))
        if "://" in text:
            raise InputError(f"{text}: only local paths and s3:// URLs can hold data")
        return LocalFolder(str(Path(text).expanduser().resolve()))

    def __truediv__(self, name: str) -> Self:
        if any(part in ("", ".", "..") for part in name.split("/")):
            raise ValueError(f"{name!r} is not a name inside a folder")
        return replace(self, url=f"{self.url}/{name}")

    def __str__(self) -> str:
        return self.url

    @property
    def path(self) -> Path | None:
        """Where it is on this machine, if it is."""
        return None

    @abstractmethod
    def read(self, name: str, start: int = 0, length: int | None = None) -> bytes:
        """The file, or `length` bytes from `start`. A negative `start` gives that many last bytes."""

    @abstractmethod
    def write(self, name: str, data: bytes) -> None:
        """Readers see the old file or the new one, never a part."""

    @abstractmethod
    def create(self, name: str, data: bytes) -> bool:
        """Write a whole file unless it exists. Of any number of racing writers, one gets True."""

    @abstractmethod
    def exists(self, name: str = "") -> bool:
        """Whether there is a file or folder of that name; without one, this folder."""

    @abstractmethod
    def list(self) -> list[str]:
        """The sorted names of the files and folders directly inside; none if the folder is missing."""

    @abstractmethod
    def delete(self, name: str = "") -> None:
        """Remove a file or a whole folder, if it is there; without a name, this folder."""

    @abstractmethod
    def turn(self, name: str) -> AbstractContextManager[None]:
        """Wait for whoever is making the file `name`. It saves doing work twice; nothing may rely on being alone."""


def make_private_folder(path: Path) -> None:
    """Create `path` and its missing parents for their owner alone."""
    if not path.is_dir():
        make_private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)


class LocalFolder(Folder):
    @property
    def path(self) -> Path:
        return Path(self.url)

    def _child(self, name: str) -> Path:
        return (self / name).path if name else self.path

    def read(self, name: str, start: int = 0, length: int | None = None) -> bytes:
        with self._child(name).open("rb") as file:
            file.seek(start if start >= 0 else max(0, os.fstat(file.fileno()).st_size + start))
            return file.read(length)

    @contextmanager
    def _staged(self, name: str, data: bytes) -> Iterator[tuple[Path, Path]]:
        target = self._child(name)
        make_private_folder(target.parent)
        descriptor, staged = tempfile.mkstemp(prefix=UNFINISHED, dir=target.parent)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(descriptor)
            yield Path(staged), target
        except OSError as error:
            error.filename = str(target)
            raise
        finally:
            Path(staged).unlink(missing_ok=True)

    def write(self, name: str, data: bytes) -> None:
        with self._staged(name, data) as (staged, target):
            staged.replace(target)

    def create(self, name: str, data: bytes) -> bool:
        with self._staged(name, data) as (staged, target):
            try:
                target.hardlink_to(staged)
            except FileExistsError:
                # NFS reports a link that it made as existing when it had to repeat the request.
                return staged.stat().st_nlink == 2
            return True

    def exists(self, name: str = "") -> bool:
        return self._child(name).exists()

    def list(self) -> list[str]:
        try:
            return sorted(child.name for child in self.path.iterdir() if not child.name.startswith(UNFINISHED))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def delete(self, name: str = "") -> None:
        target = self._child(name)
        if target.is_symlink() or target.is_file():
            target.unlink(missing_ok=True)
            return
        # Others may be deleting the same folder, or still writing to it.
        for _ in range(_DELETE_ATTEMPTS):
            shutil.rmtree(target, ignore_errors=True)
            if not target.exists():
                return
        shutil.rmtree(target)

    @contextmanager
    def turn(self, name: str) -> Iterator[None]:
        make_private_folder(self.path)
        path = self._child(UNFINISHED + name)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
            finally:
                path.unlink(missing_ok=True)
