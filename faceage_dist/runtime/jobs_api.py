"""Ray's Jobs API over plain HTTP. Ray's own client takes a second to import, and lets RAY_ADDRESS redirect it."""

import json
import os
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from faceage_dist.errors import FaceageError, InputError
from faceage_dist.runtime.cluster import JOBS_PORT, running_nodes, token
from faceage_dist.runtime.nodes import TokenRefused


class HeadGone(FaceageError):
    """Nothing answers at the address, or what answers has never heard of the job."""


def default_url() -> str | None:
    return os.environ.get("FACEAGE_JOBS_ADDRESS") or next((n.jobs_url for n in running_nodes() if n.jobs_url), None)


def call(url: str, path: str, body: dict[str, Any] | None = None) -> Any:
    """GET `path`, or POST `body` to it. No proxy and no redirect is followed: the token goes to `url` alone."""
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        kind = {"http": HTTPConnection, "https": HTTPSConnection}[parts.scheme]
        connection = kind(parts.hostname or "", parts.port, timeout=5)
    except (KeyError, ValueError, HTTPException) as error:
        raise InputError(f"{url} is not the address of a Jobs API, such as http://10.0.0.1:{JOBS_PORT}.") from error
    headers = {"Authorization": f"Bearer {token()}", "Content-Type": "application/json"}
    try:
        connection.connect()
        connection.sock.settimeout(120)  # a head that is there may still be busy
        connection.request("GET" if body is None else "POST", path, None if body is None else json.dumps(body), headers)
        response = connection.getresponse()
        text = response.read().decode(errors="replace")
    except (OSError, HTTPException) as error:
        raise HeadGone(f"No Jobs API answers at {url}: {error}. Its port is {JOBS_PORT} by default.") from error
    finally:
        connection.close()
    if response.status in (401, 403):
        raise TokenRefused
    if response.status != 200:
        kind_of_error = HeadGone if response.status == 404 else FaceageError
        raise kind_of_error(f"The cluster at {url} answered {response.status}: {text.strip()[-300:]}")
    try:
        return json.loads(text)
    except ValueError:
        raise HeadGone(f"What answers at {url} is no Jobs API. Its port is {JOBS_PORT} by default.") from None
