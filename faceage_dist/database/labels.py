"""Ages, genders, groups and subject ids as people write them. `where` starts the message of a refusal."""

import re
import unicodedata

from faceage_dist.errors import InputError
from faceage_dist.runtime.tables import is_blank

MAX_AGE = 130
MAX_LABEL_LENGTH = 200

_GENDERS = {
    **dict.fromkeys(["m", "male", "man", "boy"], "male"),
    **dict.fromkeys(["f", "w", "female", "woman", "girl"], "female"),
    **dict.fromkeys(["x", "u", "other", "nonbinary", "non-binary", "non binary", "diverse"], ""),
}
_AGE = re.compile(r"\+?(\d*[.,]?\d+(?:e[+-]?\d{1,2})?)\.?\s*(?:y|yo|yrs?|years?(?: old)?)?")


def _refusal(where: str, problem: str) -> InputError:
    return InputError(f"{where}: {problem}" if where else problem)


def parse_age(text: str | None, where: str = "") -> float | None:
    """Years, or None if the text is blank."""
    if text is None or is_blank(text):
        return None
    match = _AGE.fullmatch(text.strip().casefold()) if len(text) <= MAX_LABEL_LENGTH else None
    if not match or (age := float(match[1].replace(",", "."))) > MAX_AGE:
        raise _refusal(where, f"the age {text[:40]!r} is not a number of years from 0 to {MAX_AGE}")
    return age


def parse_gender(text: str | None, where: str = "") -> str:
    """The gender as "male" or "female", or "" for any other and for none."""
    if text is None or is_blank(text):
        return ""
    if (gender := _GENDERS.get(text.strip().casefold())) is None:
        codes = "; data sets disagree on what numbers mean" if text.strip()[0].isdigit() else ""
        raise _refusal(where, f"the gender {text[:40]!r} is not male, female, other or blank{codes}")
    return gender


def parse_ethnicity(text: str | None, where: str = "") -> str:
    """Any name, in lower case with single spaces: `East_Asian` is "east asian"."""
    return " ".join(parse_id(text, where).casefold().replace("_", " ").split())


def parse_id(text: str | None, where: str = "") -> str:
    if text is None or is_blank(text):
        return ""
    if len(text) > MAX_LABEL_LENGTH or re.search(r"[\x00-\x1f]", text.strip()):
        raise _refusal(where, f"{text[:40]!r} holds control characters or is longer than {MAX_LABEL_LENGTH}")
    return unicodedata.normalize("NFC", text.strip())


def comparable_id(subject: str) -> str:
    """What is left of an id after a spreadsheet took it for a number: `001`, `1` and `1.0` are all "1"."""
    number = re.fullmatch(r"([0-9]+)(?:[.,]0{1,2})?", subject)
    return (number[1].lstrip("0") or "0") if number else unicodedata.normalize("NFC", subject)
