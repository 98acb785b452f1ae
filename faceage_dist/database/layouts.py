"""What the file names of the public aging data sets say about their photos."""

import re

from faceage_dist.database.labels import MAX_AGE

_GENDERS = {"m": "male", "f": "female", "0": "male", "1": "female"}
_UTKFACE_GROUPS = dict(zip("01234", ["white", "black", "asian", "indian", "other"], strict=True))
ALL_AGE_FACES = "All-Age-Faces"

# The first that fits the whole name, less its suffix.
_LAYOUTS = [
    (ALL_AGE_FACES, r"(?P<subject>\d{5})A(?P<age>\d\d)"),
    ("FG-NET", r"(?P<subject>\d{3,})A(?P<age>\d{2,3})[a-z]?"),
    ("MORPH II", r"(?P<subject>\d+)_\d+(?P<gender>[MF])(?P<age>\d{1,3})"),
    ("UTKFace", r"(?P<age>\d{1,3})_(?P<gender>\d?)_(?P<ethnicity>\d?)_\d{14,}\D*"),
    # With a field missing there is no telling whether the other is the gender or the group.
    ("UTKFace", r"(?P<age>\d{1,3})_\d?_\d{14,}\D*"),
    ("AgeDB", r"\d+_(?P<subject>.+?) *_(?P<age>\d{1,3})_(?P<gender>[mf])"),
    ("CACD", r"(?P<age>\d\d)_(?P<subject>\D.*)_\d{4}"),
]
_PATTERNS = [(layout, re.compile(pattern, re.IGNORECASE | re.ASCII)) for layout, pattern in _LAYOUTS]


def stem_of(name: str) -> str:
    return name.rpartition("/")[2].rpartition(".")[0]


def labels_from_name(name: str) -> tuple[str, dict[str, str]]:
    """The data set that a photo's name is typical of and the labels in it, or ("", {})."""
    stem = stem_of(name)
    for layout, pattern in _PATTERNS if len(stem) <= 200 else ():
        if (match := pattern.fullmatch(stem)) and int(match["age"]) <= MAX_AGE:
            found = match.groupdict()
            labels = {
                "subject": found.get("subject", ""),
                "age": str(int(found["age"])),
                "gender": _GENDERS.get(found.get("gender", "").lower(), ""),
                "ethnicity": _UTKFACE_GROUPS.get(found.get("ethnicity", ""), ""),
            }
            return layout, {key: text for key, text in labels.items() if text}
    return "", {}


def all_age_faces_genders(listing: bytes) -> dict[str, str]:
    """Gender by subject, from that data set's train.txt or val.txt, where 0 is female."""
    lines = re.findall(rb"(\d{5})A\d\d\.\w{3,4}[ \t]+([01])\b", listing)
    return {subject.decode(): "female" if code == b"0" else "male" for subject, code in lines}
