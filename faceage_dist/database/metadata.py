"""The table that `--metadata` names: labels by subject or by photo."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from faceage_dist.database.archives import clean_name
from faceage_dist.database.labels import comparable_id
from faceage_dist.database.layouts import stem_of
from faceage_dist.database.sources import COLUMN_ALIASES, Candidate, row_labels
from faceage_dist.errors import InputError
from faceage_dist.runtime.tables import read_table


def with_metadata(candidates: list[Candidate], path: str | Path) -> tuple[list[Candidate], list[str]]:
    """The candidates with the table's labels, and the subjects and photos in it that match none of them."""
    by_photo: dict[str, dict[str, str]] = {}
    by_subject: dict[str, dict[str, str]] = {}
    columns = ["subject", "age", "gender", "ethnicity"]
    for row in read_table(path, ["subject|photo"], columns, COLUMN_ALIASES | {"id": "subject"}):
        labels = row_labels(row)
        if row["photo"]:
            earlier = by_photo.setdefault(clean_name(row["photo"]).removeprefix("./").casefold(), {})
        elif row["subject"]:
            earlier = by_subject.setdefault(comparable_id(row["subject"]), {})
        else:
            raise InputError(f"{row.where}: the row names no subject or photo")
        for key, text in labels.items():
            if earlier.setdefault(key, text) != text and (key != "subject" or row["photo"]):
                who = row["photo"] or row["subject"]
                raise InputError(f"{row.where}: {who!r} has the {key} {text!r} here and {earlier[key]!r} above")

    unused = {id(labels): key for table in (by_photo, by_subject) for key, labels in table.items()}
    total = len(unused)
    labelled = []
    for candidate in candidates:
        own = next((by_photo[name] for name in _names(candidate.photo.name) if name in by_photo), {})
        known = candidate.implied | candidate.stated | own
        ids = [known["subject"]] if "subject" in known else _possible_ids(candidate.photo.name)
        subject = next((text for text in ids if comparable_id(text) in by_subject), "")
        personal = by_subject.get(comparable_id(subject), {})
        unused.pop(id(own), None)
        unused.pop(id(personal), None)
        if personal:
            # One age for a person can't overrule the ages of their photos.
            personal = (
                personal | {"subject": subject} | ({"age": known["age"]} if {"age"} <= known.keys() & personal else {})
            )
        labelled.append(replace(candidate, stated=candidate.stated | personal | own))
    if len(unused) == total:
        raise InputError(
            f"{path}: no row matches a subject or a photo of this import, such as {candidates[0].photo.name}"
        )
    return labelled, list(unused.values())


def _names(name: str) -> Iterator[str]:
    """How a table may name a photo: its path from any folder above it, or its name without the suffix."""
    parts = name.casefold().split("/")
    yield from ("/".join(parts[start:]) for start in range(len(parts)))
    yield stem_of(parts[-1])


def _possible_ids(name: str) -> list[str]:
    """Where a name of no known layout may hold its subject: all of it, its folder, or its first word (001_03.jpg)."""
    stem = stem_of(name)
    return [stem, *name.split("/")[-2:-1], re.split(r"[_\-. ]", stem)[0]]
