"""Age the London portraits to 70 and judge them, by ethnic group.

python -m scripts.measure_portraits LONDON_FOLDER [--db DB] [--method M] [--sheet FILE]
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from faceage_dist import age, make_settings
from faceage_dist.evaluation.judges import Judges
from faceage_dist.report.pictures import head_window
from faceage_dist.report.strip import strip

TARGET_AGE = 70
# The London set's groups, in the names that UTKFace and the starter database use.
GROUPS = {"east_asian": "asian", "west_asian": "indian", "white": "white", "black": "black"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--db")
    parser.add_argument("--method")
    parser.add_argument("--sheet", type=Path, help="write a contact sheet here")
    arguments = parser.parse_args()
    people = list(csv.DictReader((arguments.folder / "london_info.csv").read_text().splitlines()))
    judges, readings, originals, identities, heads = Judges(), [], [], [], []
    for person in people:
        photo = arguments.folder / f"{person['face_id']}_03.jpg"
        result = age(
            photo,
            TARGET_AGE,
            source_age=float(person["face_age"]) if person["face_age"].isdigit() else None,
            gender=person["face_gender"],
            ethnicity=GROUPS.get(person["face_eth"]),
            points=photo.with_suffix(".tem"),
            db=arguments.db,
            settings=make_settings({"method": arguments.method}),
        )
        face, aged = result.subject.face, result.faces[0]
        readings.append(judges.age(aged.pixels, aged.landmarks))
        originals.append(judges.identity(result.subject.photo.pixels, face.points))
        identities.append(judges.identity(aged.pixels, aged.landmarks))
        heads.append(aged.pixels[head_window(aged.pixels.shape, face.to_photo)].copy())

    nearest = np.linalg.norm(np.array(identities)[:, None] - originals, axis=2).argmin(axis=1)
    groups = defaultdict(list)
    for index, person in enumerate(people):
        for name in ("everyone", person["face_gender"], person["face_eth"]):
            groups[name].append(index)
    print("| group | people | mean reading | mean error | nearest their own original |\n|---|---|---|---|---|")
    for name, members in groups.items():
        read, own = np.take(readings, members), (nearest[members] == members).sum()
        print(f"| {name} | {len(members)} | {read.mean():.1f} | {np.abs(read - TARGET_AGE).mean():.1f} | {own} |")
    if arguments.sheet:
        captions = [f"{person['face_age']}, read as {read:.0f}" for person, read in zip(people, readings, strict=True)]
        rows = [strip(heads[start : start + 9], captions[start : start + 9], 300) for start in range(0, len(heads), 9)]
        width = max(row.shape[1] for row in rows)
        padded = [np.pad(row, ((0, 0), (0, width - row.shape[1]), (0, 0))) for row in rows]
        Image.fromarray(np.concatenate(padded)).save(arguments.sheet)


if __name__ == "__main__":
    main()
