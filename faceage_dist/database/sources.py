"""Find the photos of a folder, a zip or a manifest, each with its landmark file and its labels."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from faceage_dist.database.archives import File, clean_name, disk_file, open_files
from faceage_dist.database.catalog import LABELS, format_age
from faceage_dist.database.labels import parse_age, parse_ethnicity, parse_gender, parse_id
from faceage_dist.database.layouts import ALL_AGE_FACES, all_age_faces_genders, labels_from_name, stem_of
from faceage_dist.errors import InputError
from faceage_dist.faces import landmark_files, photo
from faceage_dist.runtime.runs import PIN
from faceage_dist.runtime.tables import Row, parse_table, read_table, resolve_path

MANIFEST = "manifest.csv"
COLUMN_ALIASES = {
    **dict.fromkeys(["file", "file name", "path", "image", "photo path", "image path"], "photo"),
    **dict.fromkeys(["subject id", "person", "person id", "face id"], "subject"),
    **dict.fromkeys(["face age", "age years"], "age"),
    **dict.fromkeys(["sex", "face gender", "face sex"], "gender"),
    **dict.fromkeys(["ethnic group", "race", "face eth"], "ethnicity"),
    "landmarks": "points",
}
_MANIFEST_COLUMNS = (["photo", "age"], ["subject", "points", "gender", "ethnicity", "source"], COLUMN_ALIASES)


@dataclass(frozen=True)
class Candidate:
    """A photo to import, or the `problem` that keeps it out."""

    source: str
    photo: File
    points: File | None = None
    layout: str = ""
    implied: dict[str, str] = field(default_factory=dict)
    """The labels in its file name."""
    stated: dict[str, str] = field(default_factory=dict)
    """The labels in a table, which count for more."""
    problem: str = ""


def source_name(text: str) -> str:
    name = parse_id(clean_name(text), "the source's name")
    if not name or "/" in name:
        raise InputError(f"{text!r} can't name a source: give --source a name without slashes")
    return name


def row_labels(row: Row) -> dict[str, str]:
    """The labels and free metadata that a row of a table gives."""
    free = {key: text for key, text in row.cells.items() if key not in (*LABELS, "photo", "points", "source")}
    labels = {
        "subject": parse_id(row["subject"], row.where),
        "age": format_age(parse_age(row["age"], row.where)),
        "gender": parse_gender(row["gender"], row.where),
        "ethnicity": parse_ethnicity(row["ethnicity"], row.where),
    }
    return {key: text for key, text in (free | labels).items() if text}


@contextmanager
def open_source(location: str | Path, source: str | None = None) -> Iterator[list[Candidate]]:
    """The candidates at `location`. Their source is `source`, the manifest's column, or the name of `location`."""
    path = Path(location).expanduser().absolute()
    if not (path.is_dir() or path.is_file()):
        raise InputError(f"{location}: no such folder, zip or manifest on this machine")
    manifest = path / MANIFEST if (path / MANIFEST).is_file() else path
    named_after = manifest.resolve().parent if manifest.name == MANIFEST else path.resolve()
    default = source_name(source or (named_after.name if named_after.is_dir() else named_after.stem))

    def listed(rows: list[Row], find: Callable[[str], File]) -> list[Candidate]:
        return [_from_row(row, find, default, use_column=source is None) for row in rows]

    if manifest.is_file() and manifest.suffix.lower() in (".csv", ".tsv", ".txt"):
        yield listed(
            read_table(manifest, *_MANIFEST_COLUMNS), lambda text: disk_file(resolve_path(manifest, text), text)
        )
        return
    if path.is_file() and path.suffix.lower() != ".zip":
        raise InputError(f"{location}: not a folder, a .zip or a .csv manifest; unpack it, or save it as CSV")
    with open_files(path) as files:
        inner = [file for file in files if re.fullmatch(f"([^/]+/)?{re.escape(MANIFEST)}", file.name)]
        folder = posixpath.dirname(inner[0].name) if inner else ""
        if path.is_file() and inner and all(file.name.startswith(folder) for file in files):
            by_name = {file.name: file for file in files}
            rows = parse_table(inner[0].read(), f"{path}/{inner[0].name}", *_MANIFEST_COLUMNS)
            yield listed(rows, lambda text: _member(by_name, folder, text))
        else:
            yield _from_names(files, default)


def _member(files: dict[str, File], folder: str, text: str) -> File:
    if file := files.get(posixpath.normpath(posixpath.join(folder, clean_name(text)))):
        return File(clean_name(text), file.read)
    raise InputError(f"{text}: not in the zip")


def _from_row(row: Row, find: Callable[[str], File], source: str, use_column: bool) -> Candidate:
    try:
        if not row["photo"]:
            raise InputError(f"{row.where}: no photo is named")
        if use_column and row["source"]:
            source = source_name(row["source"])
        points = find(row["points"]) if row["points"] else None
        return Candidate(source, find(row["photo"]), points, "manifest", stated=row_labels(row))
    except InputError as error:
        return Candidate(source, File(clean_name(row["photo"]) or row.where, bytes), problem=str(error))


def _suffix(file: File) -> str:
    return posixpath.splitext(file.name)[1].lower()


def outputs_among(files: list[File]) -> set[str]:
    """The names of landmark overlays, and of all files in the folders that `age` or a run has written."""
    places = (posixpath.split(file.name) for file in files)
    folders = tuple(f"{folder}/" for folder, name in places if name in (PIN, "result.json"))
    return {file.name for file in files if file.name.startswith(folders) or file.name.endswith(".overlay.png")}


def _is_tagged(file: File) -> bool:
    try:
        return photo.SYNTHETIC_TAG.encode() in file.read()
    except InputError:  # the import reports it, along with the other files that can't be read
        return False


def _from_names(files: list[File], source: str) -> list[Candidate]:
    pictures, suspects = [file for file in files if _suffix(file) in photo.SUFFIXES], outputs_among(files)
    # Other programs write a result.json too, and people keep their originals beside the aged pictures.
    made = {file.name for file in pictures if file.name in suspects and _is_tagged(file)}
    photos = [file for file in pictures if file.name not in made]
    find_points = points_finder(photos, [file for file in files if _suffix(file) in landmark_files.SUFFIXES])
    named = [(file, *labels_from_name(file.name)) for file in photos]
    genders: dict[str, str] = {}
    if any(layout == ALL_AGE_FACES for _, layout, _ in named):
        for file in files:
            if posixpath.basename(file.name) in ("train.txt", "val.txt"):
                genders |= all_age_faces_genders(file.read())
    refusal = "it is among faceage's own outputs, which are not photos"
    candidates = [Candidate(source, file, problem=refusal) for file in pictures if file.name in made]
    for file, layout, labels in named:
        if layout == ALL_AGE_FACES and labels["subject"] in genders:
            labels["gender"] = genders[labels["subject"]]
        try:
            candidates.append(Candidate(source, file, find_points(file), layout, labels))
        except InputError as error:
            candidates.append(Candidate(source, file, problem=str(error)))
    return candidates


def points_finder(photos: list[File], landmarks: list[File]) -> Callable[[File], File | None]:
    """Match by name, in any case: beside the photo, then in a folder of the same name, then anywhere."""

    def places(file: File) -> tuple[str, ...]:
        stem = stem_of(file.name).casefold()
        if posixpath.splitext(stem)[1] in photo.SUFFIXES:  # me.jpg.pts
            stem = stem_of(stem)
        folder = posixpath.dirname(file.name).casefold()
        return f"/{folder}/{stem}", f"{posixpath.basename(folder)}/{stem}", stem

    def short(file: File) -> tuple[str, ...]:
        """A photo named a.jpg.chip.jpg keeps its inner suffixes."""
        return places(File(f"{file.name}.pts", bytes))

    photos_at = Counter(place for file in photos for place in short(file))
    claimed = {short(file)[0] for file in photos}
    points_at = defaultdict(list)
    for file in sorted(landmarks, key=lambda file: list(landmark_files.SUFFIXES).index(_suffix(file))):
        beside, *elsewhere = places(file)
        for place in [beside] if beside in claimed else elsewhere:
            points_at[place].append(file)

    def find(file: File) -> File | None:
        beside, *elsewhere = short(file)
        if beside in points_at:
            return points_at[beside][0]
        for place in elsewhere:
            if found := points_at.get(place):
                if photos_at[place] == 1 and len({places(other)[0] for other in found}) == 1:
                    return found[0]
                if place == elsewhere[-1]:
                    raise InputError(f"{file.name}: can't tell whether {found[0].name} is its own; use a manifest")
        return None

    return find
