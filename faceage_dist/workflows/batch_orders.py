"""The work of a batch, by keys that change whenever a row's files or labels do."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from faceage_dist.errors import FaceageError, InputError
from faceage_dist.faces.nets import MEDIAPIPE
from faceage_dist.runtime.downloads import model_file
from faceage_dist.runtime.progress import progress
from faceage_dist.runtime.results import Outcome
from faceage_dist.workflows.batch_manifest import Request, Role
from faceage_dist.workflows.batch_worker import Order


@dataclass(frozen=True)
class Orders(Mapping[str, Order | Outcome]):
    """The requests by key. A key is a hash of a request and its files, which are read again when its turn comes."""

    requests: dict[str, Request]

    @classmethod
    def of(cls, requests: list[Request]) -> "Orders":
        keyed: dict[str, Request] = {}
        repeats: Counter[str] = Counter()
        for request in progress(requests, len(requests), "Reading photos"):
            try:
                digest = _digest(request, _contents(request))
            except InputError as error:
                request = replace(request, problem=str(error))
                digest = _digest(request, {})
            if digest in keyed:
                repeats[digest] += 1
            keyed[f"{repeats[digest]}-{digest}" if digest in keyed else digest] = request
        return cls(keyed)

    def __iter__(self) -> Iterator[str]:
        return iter(self.requests)

    def __len__(self) -> int:
        return len(self.requests)

    def __getitem__(self, key: str) -> Order | Outcome:
        request = self.requests[key]
        if request.problem:
            return Outcome(error=request.problem)
        try:
            contents = _contents(request)
        except InputError as error:
            return Outcome(error=str(error))
        if not key.endswith(_digest(request, contents)):
            return Outcome(error=f"{request.photo}: one of the row's files changed during the run; run the batch again")
        return Order(key, request.id, float(request.target_age), request.labels, contents)

    def fail_without_nets(self, keys: list[str]) -> None:
        """Fetch the detector once. If that fails, don't let each row that needs it try again."""
        needy = [key for key in keys if _needs_detector(self.requests[key])]
        try:
            for member in MEDIAPIPE.files if needy else ():
                model_file(MEDIAPIPE, Path(member).name)
        except FaceageError as error:
            self.requests.update({key: replace(self.requests[key], problem=str(error)) for key in needy})


def _needs_detector(request: Request) -> bool:
    has_kin = any(isinstance(role, tuple) for role in request.files)
    return not request.problem and (has_kin or "points" not in request.files)


def _contents(request: Request) -> dict[Role, tuple[bytes, str]]:
    return {role: (file.read(), file.name) for role, file in request.files.items()}


def _digest(request: Request, contents: Mapping[Role, tuple[bytes, str]]) -> str:
    files = [(role, hashlib.sha256(data).hexdigest()) for role, (data, _) in contents.items()]
    described = [request.id, request.target_age, astuple(request.labels), files]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:24]
