"""What a batch is asked for: a request for each photo and target age of a manifest or a folder."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from faceage_dist.database.archives import File, clean_name, disk_file, open_files
from faceage_dist.database.labels import parse_age, parse_ethnicity, parse_gender, parse_id
from faceage_dist.database.sources import COLUMN_ALIASES, outputs_among, points_finder
from faceage_dist.errors import InputError
from faceage_dist.faces import landmark_files, photo
from faceage_dist.runtime.tables import MAX_ROWS, Row, read_table, resolve_path
from faceage_dist.workflows.age import parse_ages
from faceage_dist.workflows.inputs import parse_other_photo

KIN = ("also", "relatives")
OPTIONAL = ("target_age", "id", "age", "gender", "ethnicity", "points", "exclude_subject", "face", "keep_mask", *KIN)
ALIASES = {
    **{alias: column for alias, column in COLUMN_ALIASES.items() if column in ("photo", *OPTIONAL)},
    **dict.fromkeys(["to", "target", "target ages"], "target_age"),
    **dict.fromkeys(["from", "source age", "current age"], "age"),
}
_FILE_COLUMNS = ("photo", "points", "keep_mask")


Role = str | tuple[str, int, float | None, str | None]
"""A file's column; in a column of kin, with its place in the cell, its age and its gender."""


@dataclass(frozen=True, slots=True)
class Labels:
    source_age: float | None = None
    gender: str = ""
    ethnicity: str = ""
    exclude_subject: str = ""
    face: int | None = None


@dataclass(frozen=True, slots=True)
class Request:
    """One picture to make from `files`, or the `problem` with its row."""

    id: str
    photo: str
    target_age: float | str
    """The cell's text where that is not an age."""
    labels: Labels
    files: Mapping[Role, File]
    problem: str = ""


def read_requests(source: str | Path, defaults: Mapping[str, str]) -> Iterator[Request]:
    """`defaults` holds, by column, the text that stands in for empty cells."""
    path = Path(source).expanduser()
    _labels(Row("", 0, dict(defaults)), "")
    rows = _folder_rows(path, defaults) if path.is_dir() else _manifest_rows(path, defaults)
    count = 0
    for row, find in rows:
        filled = Row(row.table, row.line, {**defaults, **{column: text for column, text in row.cells.items() if text}})
        for request in _requests(filled, find):
            if (count := count + 1) > MAX_ROWS:
                raise InputError(f"{path}: over the limit of {MAX_ROWS:,} pictures in a batch; split it")
            yield request
    if not count:
        raise InputError(f"{path}: there are no photos in it")


_Finder = Callable[[Row], dict[Role, File]]


def _manifest_rows(path: Path, defaults: Mapping[str, str]) -> Iterator[tuple[Row, _Finder]]:
    def find(row: Row) -> dict[Role, File]:
        named: dict[Role, str] = {column: row[column] for column in _FILE_COLUMNS if row[column]}
        for column in KIN:
            for place, text in enumerate(filter(None, map(str.strip, row[column].split(";")))):
                other = parse_other_photo(str(resolve_path(path, text)))
                named[column, place, other.age, other.gender] = str(other.photo)
        return {role: disk_file(resolve_path(path, name), name) for role, name in named.items()}

    if path.suffix.lower() in photo.SUFFIXES:
        raise InputError(f"{path}: a batch takes a manifest or a folder; `faceage age` takes one photo")
    required = ["photo"] if "target_age" in defaults else ["photo", "target_age"]
    rows = read_table(path, required, OPTIONAL, ALIASES)[::-1]
    while rows:  # each is let go as it is used, to keep the peak of memory low
        yield rows.pop(), find


def _folder_rows(path: Path, defaults: Mapping[str, str]) -> Iterator[tuple[Row, _Finder]]:
    if "target_age" not in defaults:
        raise InputError(f"{path} is a folder: say which ages to show, such as --to 40,60")
    with open_files(path) as files:
        outputs = outputs_among(files)
        files = [file for file in files if file.name not in outputs]
    photos = {file.name: file for file in files if Path(file.name).suffix.lower() in photo.SUFFIXES}
    landmarks = [file for file in files if Path(file.name).suffix.lower() in landmark_files.SUFFIXES]
    points_of = points_finder(list(photos.values()), landmarks)

    def find(row: Row) -> dict[Role, File]:
        file = photos[row["photo"]]
        return {"photo": file, "points": points} if (points := points_of(file)) else {"photo": file}

    for name in photos:
        yield Row(str(path), 0, {"photo": name, "id": posixpath.splitext(name)[0]}), find


def _requests(row: Row, find: _Finder) -> list[Request]:
    name = row["id"] or posixpath.splitext(posixpath.basename(clean_name(row["photo"])))[0]
    targets: list[float] | list[str] = [row["target_age"]]
    try:
        targets = _target_ages(row)
        if not row["photo"]:
            raise InputError(f"{row.where}: no photo is named")
        labels, files, problem = _labels(row, row.where), find(row), ""
    except InputError as error:
        labels, files, problem = Labels(), {}, str(error)
    return [Request(name, row["photo"], target, labels, files, problem) for target in targets]


def _target_ages(row: Row) -> list[float]:
    text = row["target_age"]
    if not text:
        raise InputError(f"{row.where}: no target_age is given")
    if re.fullmatch(r"\d+,(25|50|75)", text):
        whole, rest = text.split(",")
        raise InputError(
            f"{row.where}: is the target_age {text} one age or two? Write {whole}.{rest} or {whole} {rest}"
        )
    if re.fullmatch(r"\d+,(\d|00)", text):  # a decimal comma
        text = text.replace(",", ".")
    try:
        return parse_ages(re.sub(r"(?<=\d)\s+(?=\d)", ",", text))
    except InputError as error:
        raise InputError(f"{row.where}: target_age: {error}") from None


def _labels(row: Row, where: str) -> Labels:
    if not (face := re.fullmatch(r"([0-9]{1,4})(?:[.,]0+)?|", row["face"])):
        raise InputError(f"{where}: the face {row['face'][:40]!r} is not a face's number")
    return Labels(
        parse_age(row["age"], where),
        parse_gender(row["gender"], where),
        parse_ethnicity(row["ethnicity"], where),
        parse_id(row["exclude_subject"], where),
        int(face[1]) if face[1] else None,
    )
