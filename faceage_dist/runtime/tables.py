"""CSV tables as people and spreadsheets save them."""

import csv
import difflib
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from faceage_dist.errors import InputError
from faceage_dist.runtime.progress import say

MAX_TABLE_BYTES = 64 << 20
MAX_ROWS = 500_000
MAX_COLUMNS = 200

_HEADER_WITHIN = 30
_BLANKS = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "unknown", "-", "?", "\\n"])
# What a spreadsheet would run, and text that would be taken for the apostrophe which prevents that.
_NEEDS_APOSTROPHE = re.compile(r"'*\s*[=+\-@]|'+\d")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[+-]?\d+)?")


@dataclass(frozen=True)
class Row:
    """`row["age"]` is the cell's text, and empty if the table has no such column."""

    table: str
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    @property
    def where(self) -> str:
        return f"{self.table} line {self.line}"


def is_blank(text: str) -> bool:
    """Whether a cell says that its value is missing."""
    return text.strip().casefold() in _BLANKS


def read_table(
    path: str | Path, required: Sequence[str], known: Sequence[str] = (), aliases: Mapping[str, str] | None = None
) -> list[Row]:
    """The rows of a user's table; see `parse_table`."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_TABLE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: can't be read ({getattr(error, 'strerror', error)})") from None
    return parse_table(data, str(path), required, known, aliases)


def parse_table(
    data: bytes, name: str, required: Sequence[str], known: Sequence[str] = (), aliases: Mapping[str, str] | None = None
) -> list[Row]:
    """The rows under the first line that names the `required` columns ("a|b": either of them).

    Required and `known` columns are found in any case and spacing, or by their `aliases` (alias -> column), and
    `NA` and its kin are empty in the known ones. Other columns keep their headings.
    """
    if len(data) > MAX_TABLE_BYTES:
        raise InputError(f"{name}: the table is over the limit of {MAX_TABLE_BYTES >> 20} MiB; split it")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{name}: this is a workbook; save its sheet as 'CSV UTF-8'")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name} line {line}: not UTF-8 text; save the table as 'CSV UTF-8'") from None
    choices = [column.split("|") for column in required]
    columns = [*(column for choice in choices for column in choice), *known]
    spellings = {_squashed(column): column for column in columns}
    spellings |= {_squashed(alias): column for alias, column in (aliases or {}).items()}

    for delimiter in ",;\t|":
        lines = _lines(text, delimiter, name)
        for line, cells in islice(lines, _HEADER_WITHIN):
            found = {spellings.get(_squashed(cell)) for cell in cells[:MAX_COLUMNS]}
            if all(found.intersection(choice) for choice in choices):
                header = _header(cells, spellings, f"{name} line {line}")
                return _rows(lines, cells, header, set(known) - set(required), name)
    wanted = " and ".join(" or ".join(map(repr, choice)) for choice in choices)
    raise InputError(f"{name}: no header line names the column {wanted}; the table starts {text.lstrip()[:60]!r}")


def _squashed(heading: str) -> str:
    return re.sub(r"\(.{0,20}\)$|[\W_]", "", heading.casefold())


def _lines(text: str, delimiter: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Each line that holds something, as its number and its cells."""
    # An unclosed quote swallows the rest of the file, and with it this last line.
    end = "\0end"
    reader = csv.reader(io.StringIO(f"{text}\n{end}", newline=None), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for raw in reader:
            if raw == [end]:
                return
            cells = [_cell(cell) for cell in raw]
            if any(cells) and not (cells[0].startswith("# ") and not any(cells[1:])):
                yield line, cells
            start, line = line, reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name} line {line}: {error}; is a quote left open?") from None
    raise InputError(f"{name} line {start}: a quote is opened and never closed")


def _cell(raw: str) -> str:
    text = raw.strip().strip("\ufeff\u200b\x1a")
    if text.startswith('="') and text.endswith('"') and text.count('"') == 2:  # how exports protect leading zeros
        return text[2:-1]
    return text[1:] if text.startswith("'") and _NEEDS_APOSTROPHE.match(text) else text


def _header(cells: list[str], spellings: dict[str, str], where: str) -> list[str]:
    if any(cells[MAX_COLUMNS:]):
        raise InputError(f"{where}: the table is over the limit of {MAX_COLUMNS} columns")
    header = cells[:MAX_COLUMNS]
    headings = [_squashed(cell) for cell in header]
    taken = set()
    # Proper names come first in `spellings`, so an alias counts only where its column is missing.
    for spelling, column in spellings.items():
        if spelling in headings and column not in taken:
            taken.add(column)
            header = [column if heading == spelling else cell for heading, cell in zip(headings, header, strict=True)]
    absent = sorted(set(spellings.values()) - taken)
    for cell in filter(None, header):
        if header.count(cell) > 1:
            raise InputError(f"{where}: two columns are named {cell!r}")
        if cell not in taken and (near := difflib.get_close_matches(cell.casefold(), absent, 1, cutoff=0.8)):
            say(f"warning: {where}: the column {cell!r} is not read as {near[0]!r}; rename it if it should be")
    while not header[-1]:
        header.pop()
    return header


def _rows(
    lines: Iterator[tuple[int, list[str]]], headings: list[str], header: list[str], optional: set[str], name: str
) -> list[Row]:
    rows: list[Row] = []
    for line, cells in lines:
        if cells == headings:  # tables that were joined end to end
            continue
        if any(cells[len(header) :]):
            raise InputError(f"{name} line {line}: more cells than the header's {len(header)}; quote cells with commas")
        if len(rows) == MAX_ROWS:
            raise InputError(f"{name}: the table is over the limit of {MAX_ROWS:,} rows; split it")
        named = {column: cell for column, cell in zip(header, cells, strict=False) if column}
        rows.append(Row(name, line, named | {key: "" for key in optional if key in named and is_blank(named[key])}))
    return rows


def format_table(rows: Iterable[Mapping[str, Any]], columns: Sequence[str] | None = None, header: bool = True) -> str:
    """CSV in which no cell is a formula: such text gets a leading apostrophe, which `read_table` takes off again."""
    if columns is None:
        rows = list(rows)
        columns = list(dict.fromkeys(column for row in rows for column in row))
    text = io.StringIO()
    writer = csv.writer(text)
    if header:
        writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _inert(value: Any) -> str:
    text = "" if value is None else str(value)
    return f"'{text}" if _NEEDS_APOSTROPHE.match(text) and not _NUMBER.fullmatch(text) else text


def resolve_path(manifest: str | Path, text: str) -> Path:
    """The file that a cell names, relative to the manifest, with either slash and either Unicode form of accents."""
    folder = Path(manifest).absolute().parent
    text = text.replace("\\", "/")
    if text.startswith("~/"):
        folder, text = Path.home(), text[2:]
    for spelling in (text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)):
        try:
            if (folder / spelling).exists():
                return folder / spelling
        except OSError:  # too long a name, or a closed folder: reading the file reports it
            break
    return folder / text
