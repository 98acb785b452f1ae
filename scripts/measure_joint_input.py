"""What further, earlier photos of the subject add to the newest one.

python -m scripts.measure_joint_input DB
"""

import sys
from dataclasses import replace

import numpy as np

from faceage_dist import make_settings, open_database
from faceage_dist.aging.method import Task
from faceage_dist.aging.methods import method_named
from faceage_dist.aging.pipeline import render
from faceage_dist.aging.subject import Kin, subject_from_row
from faceage_dist.evaluation.bootstrap import difference, intervals
from faceage_dist.evaluation.metrics import aging_figures
from faceage_dist.evaluation.pairs import PairChoice, select_pairs
from faceage_dist.evaluation.scoring import Scorer, read_real_photos
from faceage_dist.runtime.executor import InProcess
from faceage_dist.runtime.threads import single_threaded

FURTHER_PHOTOS = 3


def main(location: str) -> None:
    single_threaded()
    database, settings = open_database(location), make_settings()
    catalog, scorer = database.catalog, Scorer(database, read_real_photos(database))
    alone, joint = [], []
    for pair in select_pairs(catalog, PairChoice(subjects="even", sample=300)):
        subject = subject_from_row(database, pair.source)
        earlier = np.flatnonzero((catalog.person == catalog.person[pair.source]) & (catalog.age < subject.age))
        if not len(earlier):
            continue
        others = [
            subject_from_row(database, row) for row in earlier[np.argsort(-catalog.age[earlier])][:FURTHER_PHOTOS]
        ]
        kin = tuple(Kin(other.face, other.age, other.gender, same_person=True) for other in others)
        task = Task(subject, float(catalog.age[pair.target]), database, settings, InProcess())
        change = method_named(settings.method)(task)
        for rows, given in ((alone, task), (joint, replace(task, subject=replace(subject, kin=kin)))):
            aged = render(given, change)
            rows.append(scorer.score(pair, aged.pixels, aged.landmarks))
    one, several = aging_figures(alone), aging_figures(joint)
    columns = intervals(one), intervals(several), difference(several, one)
    print(f"{len(alone)} pairs\n| | one photo | with further photos | difference |\n|---|---|---|---|")
    for metric in ("age_error", "rank1", "auc", "landmark_error"):
        print("|", metric, *("| {value:.4f} ({low:.4f} to {high:.4f})".format(**each[metric]) for each in columns), "|")


if __name__ == "__main__":
    main(sys.argv[1])
