"""Age every row of a manifest, or every photo of a folder, in a run that resumes."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from faceage_dist.report.gallery import thumbnail_height
from faceage_dist.runtime.pool import open_executor
from faceage_dist.runtime.runs import Run, open_run
from faceage_dist.runtime.threads import single_threaded
from faceage_dist.settings import Settings
from faceage_dist.workflows.age import check_request, parse_ages
from faceage_dist.workflows.batch_manifest import Request, read_requests
from faceage_dist.workflows.batch_orders import Orders
from faceage_dist.workflows.batch_results import KIND, ROWS
from faceage_dist.workflows.batch_summary import write_summary
from faceage_dist.workflows.batch_worker import Common, age_row
from faceage_dist.workflows.databases import open_database
from faceage_dist.workflows.examples import chosen_and_barred, parse_examples
from faceage_dist.workflows.preparation import for_workers
from faceage_dist.workflows.subjects import note_unknown_groups

# Up to here, threads finish before Ray's actors would be warm.
TINY_BATCH = 8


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
    chosen_and_barred(database, common.examples)  # refused now, a slip doesn't get pinned into the run
    if exclude_subject:
        database.find_person(exclude_subject)
    note_unknown_groups(database, (request.labels.ethnicity for request in requests))
    pinned = {
        "database": database.revision,
        "settings": settings.model_dump(),
        "examples": common.examples,
        "alternatives": alternatives,
    }
    with open_run(out, KIND, pinned) as run:
        orders = Orders.of(requests)
        rows = ([key, request.id, request.photo, request.target_age] for key, request in orders.requests.items())
        run.write(ROWS, "\n".join(map(json.dumps, rows)).encode())
        pending = run.pending(orders)
        orders.fail_without_nets(pending)
        work = [key for key in pending if not orders.requests[key].problem]
        if ray is None:  # a row that has killed a worker would kill this process
            ray = len(work) > TINY_BATCH or not run.results.crashed.isdisjoint(work)
        with open_executor(ray and bool(work), address if work else None, workers, [database.location]) as executor:
            common = replace(common, database=for_workers(database, executor))
            run.complete(age_row, common, orders, executor, "Aging")
        summary = write_summary(run, database, settings, reused=len(orders) - len(pending))
        _remove_replaced_pictures(run, orders.requests)
    return summary


def _remove_replaced_pictures(run: Run, requests: Mapping[str, Request]) -> None:
    """Those of an id and age that has a new picture. The pictures of rows that were dropped, or now fail, stay."""
    finished = run.results.finished
    if not (earlier := finished - requests.keys()):
        return
    replaced = {(request.id, request.target_age) for request in requests.values()}
    replaced -= {(request.id, request.target_age) for key, request in requests.items() if key not in finished}
    for result in run.results:
        if result.key in earlier and (result.record["id"], result.record["age"]) in replaced:
            for name in result.files:
                run.folder.delete(name)
