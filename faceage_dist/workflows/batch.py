"""Age every row of a manifest, or every photo of a folder, in a run that resumes."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

from faceage_dist.database.store import Database
from faceage_dist.errors import FaceageError, InputError
from faceage_dist.faces.nets import MEDIAPIPE
from faceage_dist.report.gallery import Gallery, thumbnail_height
from faceage_dist.report.page import REPORT
from faceage_dist.runtime.downloads import model_file
from faceage_dist.runtime.pool import open_executor
from faceage_dist.runtime.progress import progress
from faceage_dist.runtime.results import Outcome
from faceage_dist.runtime.runs import Run, open_run
from faceage_dist.runtime.tables import format_table
from faceage_dist.runtime.threads import single_threaded
from faceage_dist.settings import Settings
from faceage_dist.workflows.age import check_request, parse_ages
from faceage_dist.workflows.batch_manifest import Request, Role, read_requests
from faceage_dist.workflows.batch_results import KIND, ROWS, BatchRow, listed_rows
from faceage_dist.workflows.batch_worker import Common, Order, age_row
from faceage_dist.workflows.databases import open_database
from faceage_dist.workflows.subjects import parse_examples

# Up to here, threads finish before Ray's actors would be warm.
TINY_BATCH = 8
INVENTED = "from the starter database, whose people are invented"
_FAILURES_SHOWN = 20
_COLUMNS = ("id", "target_age", "status", "image", "error", "photo", "source_age", "source_age_estimated", "note")


def age_batch(
    source: str | Path,
    out: str | Path,
    *,
    to: str | float | Iterable[float] | None = None,
    source_age: float | None = None,
    gender: str | None = None,
    ethnicity: str | None = None,
    face: int | None = None,
    exclude_subject: str | None = None,
    examples: str | Iterable[str] = (),
    alternatives: int = 0,
    db: str | Path | None = None,
    settings: Settings | None = None,
    ray: bool | None = None,
    address: str | None = None,
    workers: int | None = None,
) -> dict[str, Any]:
    """Age the photos of a CSV manifest or a folder into the run `out`, and return what its summary.json holds.

    `to` and the labels after it stand in for empty cells. Rows that fail are counted, not raised. All but tiny batches
    run on Ray, unless `ray` says otherwise. `read_batch` reads the rows back.
    """
    settings = settings or Settings()
    check_request(settings, alternatives)
    defaults = {
        "target_age": None if to is None else ";".join(map(str, parse_ages(to))),
        "age": source_age,
        "gender": gender,
        "ethnicity": ethnicity,
        "face": face,
        "exclude_subject": exclude_subject,
    }
    requests = list(read_requests(source, {name: str(value) for name, value in defaults.items() if value is not None}))
    single_threaded()
    database = open_database(db)
    common = Common(database, settings, parse_examples(examples), alternatives, thumbnail_height(len(requests)))
    pinned = {
        "database": database.revision,
        "settings": settings.model_dump(),
        "examples": common.examples,
        "alternatives": alternatives,
    }
    with open_run(out, KIND, pinned) as run:
        orders = _Orders.of(requests)
        rows = ([key, request.id, request.photo, request.target_age] for key, request in orders.requests.items())
        run.write(ROWS, "\n".join(map(json.dumps, rows)).encode())
        pending = run.pending(orders)
        orders.fail_without_nets(pending)
        work = [key for key in pending if not orders.requests[key].problem]
        if ray is None:  # a row that has killed a worker would kill this process
            ray = len(work) > TINY_BATCH or not run.results.crashed.isdisjoint(work)
        with open_executor(ray and bool(work), address if work else None, workers, [database.location]) as executor:
            run.complete(age_row, common, orders, executor, "Aging")
        summary = _write_summary(run, database, settings, reused=len(orders) - len(pending))
        _remove_replaced_pictures(run, orders.requests)
    return summary


@dataclass(frozen=True)
class _Orders(Mapping[str, Order | Outcome]):
    """The requests by key. A key is a hash of a request and its files, which are read again when its turn comes."""

    requests: dict[str, Request]

    @classmethod
    def of(cls, requests: list[Request]) -> "_Orders":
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
        needy = [key for key in keys if not self.requests[key].problem and "points" not in self.requests[key].files]
        try:
            for member in MEDIAPIPE.files if needy else ():
                model_file(MEDIAPIPE, Path(member).name)
        except FaceageError as error:
            self.requests.update({key: replace(self.requests[key], problem=str(error)) for key in needy})


def _contents(request: Request) -> dict[Role, tuple[bytes, str]]:
    return {role: (file.read(), file.name) for role, file in request.files.items()}


def _digest(request: Request, contents: Mapping[Role, tuple[bytes, str]]) -> str:
    files = [(role, hashlib.sha256(data).hexdigest()) for role, (data, _) in contents.items()]
    described = [request.id, request.target_age, astuple(request.labels), files]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:24]


def _write_summary(run: Run, database: Database, settings: Settings, reused: int) -> dict[str, Any]:
    counts: Counter[str] = Counter()
    failures: list[dict[str, Any]] = []
    gallery = Gallery()

    def table_row(row: BatchRow) -> dict[str, Any]:
        counts[row.status] += 1
        cells = {"id": row.id, "target_age": _plain(row.target_age), "photo": row.photo, "error": row.error}
        if row.status != "ok":
            failures.extend([cells][: _FAILURES_SHOWN - len(failures)])
            gallery.add_failure(row.id, row.target_age, row.photo, row.error)
            return cells | {"status": row.status}
        gallery.add_picture(row.id, row.record, row.images)
        estimated = row.record["source_age_interval"] is not None
        counts["estimated"] += estimated
        return cells | {
            "status": row.status,
            "image": row.images[0],
            "source_age": _plain(row.record["source_age"]),
            "source_age_estimated": "yes" if estimated else "no",
            "note": INVENTED if database.invented else "",
        }

    run.write("results.csv", format_table(map(table_row, listed_rows(run.results)), _COLUMNS).encode(errors="replace"))
    summary = {
        "out": run.folder.url,
        "results": f"{run.folder}/results.csv",
        "report": f"{run.folder}/{REPORT}",
        "total": counts["ok"] + counts["failed"],
        "done": counts["ok"],
        "failed": counts["failed"],
        "reused": reused,
        "source_ages_estimated": counts["estimated"],
        "method": settings.method,
        "database": {"location": database.location, "revision": database.revision, "invented": database.invented},
        "failures": failures,
    }
    run.write("summary.json", json.dumps(summary, indent=1).encode())
    run.write(REPORT, gallery.page(summary))
    return summary


def _plain(age: float | str) -> str:
    return age if isinstance(age, str) else f"{age:.10g}"


def _remove_replaced_pictures(run: Run, requests: Mapping[str, Request]) -> None:
    """Those of an id and age whose photo or labels have changed. The pictures of rows that were only dropped stay."""
    earlier = run.results.finished - requests.keys()
    current = {(request.id, request.target_age) for request in requests.values()} if earlier else set()
    for result in run.results:
        if result.key in earlier and (result.record["id"], result.record["age"]) in current:
            for name in result.files:
                run.folder.delete(name)
