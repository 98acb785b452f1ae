"""Folders in S3. Credentials come from the environment; a metadata service is asked only on request."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache
from pathlib import PurePosixPath

from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
from obstore.store import S3Store

from faceage_dist.errors import FaceageError, InputError
from faceage_dist.runtime.storage import UNFINISHED, Folder

INSTANCE_CREDENTIALS = "FACEAGE_S3_INSTANCE_CREDENTIALS"
_LONGEST_TURN = 120  # seconds: a writer that was killed leaves its claim behind


class S3Error(FaceageError, OSError):
    """The server refused a request or could not be reached."""


def s3_environment() -> dict[str, str]:
    """The variables that another process needs to reach the same buckets."""
    return {key: value for key, value in os.environ.items() if key.startswith("AWS_") or key == INSTANCE_CREDENTIALS}


@lru_cache(maxsize=8)
def _bucket(name: str, environment: frozenset[tuple[str, str]]) -> S3Store:
    given = dict(environment)
    has_keys = given.get("AWS_ACCESS_KEY_ID") and given.get("AWS_SECRET_ACCESS_KEY")
    if not has_keys and given.get(INSTANCE_CREDENTIALS) != "1":
        raise InputError(
            f"s3://{name}: no credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (and AWS_ENDPOINT_URL for "
            f"a server other than Amazon's), or {INSTANCE_CREDENTIALS}=1 to use the role of this machine or pod"
        )
    plain_http = any(key.startswith("AWS_ENDPOINT") and value.startswith("http://") for key, value in environment)
    return S3Store(
        name,
        client_options={"allow_http": plain_http, "timeout": timedelta(minutes=5)},
        retry_config={"max_retries": 5, "retry_timeout": timedelta(minutes=1)},
    )


class S3Folder(Folder):
    @contextmanager
    def _request(self, name: str = "") -> Iterator[tuple[S3Store, str]]:
        url = (self / name).url if name else self.url
        bucket, _, key = url.removeprefix("s3://").partition("/")
        try:
            yield _bucket(bucket, frozenset(s3_environment().items())), key
        except FileNotFoundError:
            raise FileNotFoundError(2, "No such file", url) from None
        except (BaseError, ValueError) as error:
            raise S3Error(f"{url}: {str(error).splitlines()[0]}") from None

    def read(self, name: str, start: int = 0, length: int | None = None) -> bytes:
        with self._request(name) as (store, key):
            if length is not None:
                return bytes(store.get_range(key, start=start, length=length))
            if start < 0:
                return bytes(store.get(key, options={"range": {"suffix": -start}}).bytes())
            return bytes(store.get(key).bytes())[start:]

    def write(self, name: str, data: bytes) -> None:
        with self._request(name) as (store, key):
            # The parts of an interrupted multipart upload would outlive `delete`.
            store.put(key, data, use_multipart=False)

    def create(self, name: str, data: bytes) -> bool:
        with self._request(name) as (store, key):
            try:
                store.put(key, data, mode="create")
            except (AlreadyExistsError, PreconditionError):
                return False
            return True

    def exists(self, name: str = "") -> bool:
        with self._request(name) as (store, key):
            if name:
                with suppress(FileNotFoundError):
                    return bool(store.head(key))
            return bool(next(iter(store.list(key, chunk_size=1)), None))

    def list(self) -> list[str]:
        with self._request() as (store, key):
            found = store.list_with_delimiter(key)
            paths = [*found["common_prefixes"], *(item["path"] for item in found["objects"])]
            return sorted({path.rpartition("/")[2] for path in paths if path != key})

    def delete(self, name: str = "") -> None:
        with self._request(name) as (store, key):
            files = [item["path"] for items in store.list(key) for item in items]
            # Some servers keep real folders, and go on listing the empty ones.
            folders = {str(parent) for file in files for parent in PurePosixPath(file).parents[:-1]}
            inside = sorted((folder for folder in folders | {key} if len(folder) >= max(1, len(key))), reverse=True)
            with suppress(FileNotFoundError):
                store.delete(files)
                store.delete(inside)

    @contextmanager
    def turn(self, name: str) -> Iterator[None]:
        claim, started = UNFINISHED + name, time.monotonic()
        if not self.create(claim, b"claimed"):
            while self.exists(claim) and (waited := time.monotonic() - started) < _LONGEST_TURN:
                time.sleep(0.05 + waited / 10)
        try:
            yield
        finally:
            with suppress(OSError), self._request(claim) as (store, key):
                store.delete(key)
