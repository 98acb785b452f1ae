"""Which pairs of photos an evaluation ages, and which photos their results are compared with."""

import hashlib
from collections import defaultdict
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from pydantic import Field

from faceage_dist.errors import InputError
from faceage_dist.settings import Section

if TYPE_CHECKING:
    from faceage_dist.database.catalog import Catalog


class Pair(NamedTuple):
    """Two database rows of one person: the photo to age, and the true photo at the target age."""

    source: int
    target: int


class PairChoice(Section):
    subjects: Literal["all", "odd", "even"] = "all"
    sample: int | None = Field(None, ge=1)
    min_gap: float = Field(10, gt=0)
    backward: bool = False


def stable_hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def parity(person: str) -> str:
    """'odd' or 'even', by the subject's number, or by a hash of a name."""
    subject = person.partition("/")[2]
    number = int(subject[-1]) if subject.isdecimal() else stable_hash(subject)
    return "odd" if number % 2 else "even"


def rows_by_person(catalog: "Catalog") -> dict[str, np.ndarray]:
    """The rows of known age of each person who has photos at two ages or more."""
    rows = defaultdict(list)
    for row in np.flatnonzero(np.isfinite(catalog.age)):
        rows[str(catalog.person[row])].append(row)
    return {person: np.array(own) for person, own in rows.items() if len(own) > 1 and np.ptp(catalog.age[own]) > 0}


def select_pairs(catalog: "Catalog", choice: PairChoice) -> list[Pair]:
    """The chosen pairs, with those of one source photo together.

    A sample is drawn by a hash of the photos' pixels. So it is the same in any database with these people, the same
    backward, and a part of every larger sample.
    """
    found = [np.empty((0, 2), int)]
    for person, rows in rows_by_person(catalog).items():
        if choice.subjects in ("all", parity(person)):
            ages = catalog.age[rows]
            found.append(rows[np.argwhere(ages - ages[:, None] >= choice.min_gap)])
    pairs = np.concatenate(found)
    if not len(pairs):
        among = "" if choice.subjects == "all" else f" among the {choice.subjects} subjects"
        raise InputError(f"the database has no two photos of one person {choice.min_gap:g} or more years apart{among}")
    if choice.sample:
        lots = [stable_hash(catalog.digest[earlier] + catalog.digest[later]) for earlier, later in pairs]
        pairs = pairs[np.argsort(np.array(lots, np.uint64))[: choice.sample]]
    return sorted(map(Pair._make, (pairs[:, ::-1] if choice.backward else pairs).tolist()))


def folds_first(catalog: "Catalog", pairs: list[Pair]) -> list[Pair]:
    """Led by one pair of each fold, so that workers fit the folds' models side by side and not in turn."""
    leaders = {catalog.fold[pair.source]: pair for pair in reversed(pairs)}
    return list(dict.fromkeys([*sorted(leaders.values()), *pairs]))
