"""Import candidates: find what is new, decompose it on an executor, and commit it as it comes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from faceage_dist.database.catalog import CatalogRow, file_digest
from faceage_dist.database.records import Task, make_records
from faceage_dist.database.segments import Record
from faceage_dist.database.sources import Candidate
from faceage_dist.database.writing import Writer, blocks, corrects
from faceage_dist.errors import InputError
from faceage_dist.runtime.executor import Executor
from faceage_dist.runtime.progress import progress

_TASK_PHOTOS = 8
_TASK_BYTES = 2 << 20


@dataclass
class Tally:
    """What became of the candidates. Skipped ones and duplicates are {"file", "reason"}."""

    added: int = 0
    already_there: int = 0
    relabelled: int = 0
    corrected: int = 0
    points: Counter[str] = field(default_factory=Counter)
    duplicates: list[dict[str, str]] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)

    def skip(self, name: str, reason: str) -> None:
        self.skipped.append({"file": name, "reason": reason.removeprefix(f"{name}: ")})

    def duplicate(self, name: str, of: CatalogRow) -> None:
        self.duplicates.append({"file": name, "reason": f"the same picture as {of.name} of the source {of.source}"})


Pending = tuple[Candidate, CatalogRow]
Updates = dict[str, Callable[[CatalogRow], CatalogRow]]


def _updated(candidate: Candidate, old: CatalogRow) -> CatalogRow:
    """Blanks erase nothing, and a file name overrules stored labels only if it is a new name."""
    name = candidate.photo.name
    same_name = name.rpartition("/")[2] == old.name.rpartition("/")[2]
    labels = candidate.implied | old.labels if same_name else old.labels | candidate.implied
    labels |= candidate.stated
    return (old if labels == old.labels else old.labelled(labels))._replace(name=name)


def _load(candidate: Candidate, row: CatalogRow) -> Task:
    if candidate.points is None:
        return Task(row, candidate.photo.read(), b"", "")
    points = candidate.points.read()
    return Task(row._replace(points_digest=file_digest(points)), candidate.photo.read(), points, candidate.points.name)


def plan(candidates: list[Candidate], stored: Iterable[CatalogRow], tally: Tally) -> tuple[list[Pending], Updates]:
    """The candidates that need work, each with its row, and new labels for stored photos. Nothing is decoded."""
    by_file = {row.file_digest: row for row in stored}
    names = {(candidate.source, candidate.photo.name) for candidate in candidates}
    pending: list[Pending] = []
    updates: Updates = {}
    for candidate in progress(candidates, len(candidates), "Looking for new photos"):
        row = CatalogRow(candidate.source, candidate.photo.name)
        try:
            if candidate.problem:
                raise InputError(candidate.problem)
            task = _load(candidate, row) if by_file else None
        except InputError as error:
            tally.skip(row.name, str(error))
            continue
        if task is None or (old := by_file.get(file_digest(task.photo))) is None:
            pending.append((candidate, row.labelled(candidate.implied | candidate.stated)))
        elif (
            old.source != row.source
            or old.digest in updates
            or (old.name != row.name and (old.source, old.name) in names)
        ):
            tally.duplicate(row.name, old)
        else:
            updates[old.digest] = partial(_updated, candidate)
            if corrects(task.row, old._replace(name=row.name)):
                pending.append((candidate, _updated(candidate, old)))
            else:
                tally.already_there += 1
    return pending, updates


def import_pending(writer: Writer, pending: list[Pending], executor: Executor, tally: Tally) -> None:
    def tasks() -> Iterator[Task]:
        for candidate, row in pending:
            try:
                yield _load(candidate, row)
            except InputError as error:
                tally.skip(row.name, str(error))

    def records() -> Iterator[Record]:
        work = blocks(tasks(), lambda task: len(task.photo), _TASK_PHOTOS, _TASK_BYTES)
        results = executor.map(make_records, executor.share(None), work, on_crash=_crashed)
        for result in progress((result for block in results for result in block), len(pending), "Importing"):
            if isinstance(result, Record):
                yield result
            else:
                tally.skip(*result)

    for row, old in writer.add(records()):
        if old is None:
            tally.added += 1
            tally.points[row.points_origin] += 1
        elif corrects(row, old):
            tally.corrected += 1
        elif (row.source, row.name) == (old.source, old.name):  # a racing import came first
            tally.already_there += 1
        else:
            tally.duplicate(row.name, old)


def _crashed(tasks: list[Task], reason: str) -> list[Record | tuple[str, str]]:
    return [(task.row.name, f"it or a photo next to it stopped a worker ({reason})") for task in tasks]
