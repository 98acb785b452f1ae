from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from faceage_dist.errors import InputError
from faceage_dist.evaluation.bootstrap import difference, intervals, resampled_mean
from faceage_dist.evaluation.metrics import aging_curves, aging_figures, best_and_worst, split
from faceage_dist.evaluation.pairs import Pair, PairChoice, folds_first, select_pairs
from faceage_dist.evaluation.ranking import rank, verdict


def catalog_of(photos):
    people, ages = zip(*photos, strict=True)
    return SimpleNamespace(person=np.array(people), age=np.array(ages, float), digest=[f"{p}@{a}" for p, a in photos])


def test_pairs_are_of_one_person_and_far_enough_apart():
    catalog = catalog_of([("a/1", 5), ("a/2", 30), ("a/1", 15), ("a/1", 14), ("b/1", 40), ("a/2", 3), ("a/2", np.nan)])
    assert select_pairs(catalog, PairChoice()) == [(0, 2), (5, 1)]
    assert select_pairs(catalog, PairChoice(subjects="odd", min_gap=9)) == [(0, 2), (0, 3)]
    assert select_pairs(catalog, PairChoice(subjects="even", backward=True)) == [Pair(source=1, target=5)]
    with pytest.raises(InputError, match="30 or more years apart"):
        select_pairs(catalog, PairChoice(min_gap=30))


def test_one_pair_of_each_fold_goes_first():
    catalog, pairs = SimpleNamespace(fold=[3, 3, 5, 5]), [Pair(source, 9) for source in range(4)]
    assert [pair.source for pair in folds_first(catalog, pairs)] == [0, 2, 1, 3]


def test_a_sample_is_nested_and_the_same_whatever_else_the_database_holds():
    photos = [(f"a/{person}", age) for person in range(20) for age in (0, 10, 20, 30)]

    def sample(photos, size):
        pairs = select_pairs(catalog_of(photos), PairChoice(sample=size))
        return {(photos[source], photos[target]) for source, target in pairs}

    assert len(sample(photos, 30)) == 30
    assert sample(photos, 10) < sample(photos, 30) == sample([("b/1", 7), *photos[::-1]], 30)


def test_intervals_are_as_wide_as_the_people_allow_however_many_photos_each_has():
    own = np.random.default_rng(0).normal(size=200)
    person = np.repeat(np.arange(200), 25)
    found = intervals({"mean": resampled_mean(own[person], person)})["mean"]
    assert found["value"] == pytest.approx(own.mean())
    assert found["high"] - found["low"] == pytest.approx(2 * 1.96 * own.std() / 200**0.5, rel=0.1)
    shifted, plain = ({"mean": resampled_mean(own[person] + shift, person)} for shift in (0.01, 0))
    assert difference(shifted, plain)["mean"] == pytest.approx({"value": 0.01, "low": 0.01, "high": 0.01})


def rows_of(missed_years, distance, count=200):
    random = np.random.default_rng(1)
    rows = []
    for number in range(count):
        own, others = random.normal(distance, 0.08), random.normal(0.8, 0.08, 9)
        labels = {"person": f"a/{number % 40}", "gender": ["male", ""][number % 2], "ethnicity": "", "parity": "odd"}
        rows.append(
            labels
            | {"source_age": number % 20, "target_age": 40, "judged_age": 40 - missed_years, "real_judged_age": 43}
            | {"distance": own, "impostor_distances": others, "rank": 1 + int((others <= own).sum())}
            | {"same_gender_rank": 1 if labels["gender"] else None, "landmark_error": 0.1, "texture_error": 0.5}
        )
    return rows


def test_figures_have_their_known_values():
    rows = rows_of(missed_years=7, distance=0.68)
    found = {name: figure[0] for name, figure in aging_figures(rows).items()}
    distances = np.concatenate([[row["distance"], *row["impostor_distances"]] for row in rows])
    genuine = np.arange(len(distances)) % 10 == 0
    false_accepted, accepted, _ = roc_curve(genuine, -distances, drop_intermediate=False)
    assert (found["age_error"], found["age_bias"], found["real_age_error"]) == (7, -7, 3)
    assert found["rank1"] == (distances.reshape(-1, 10).argmin(axis=1) == 0).mean()
    assert found["same_gender_rank1"] == 1
    assert found["auc"] == pytest.approx(roc_auc_score(genuine, -distances), abs=0.001)
    assert found["eer"] == pytest.approx(false_accepted[np.abs(false_accepted + accepted - 1).argmin()], abs=0.005)
    curves = aging_curves(rows)
    assert (curves["rank"][0], curves["rank"][9], curves["cumulative_score"][6:8]) == (found["rank1"], 1, [0, 1])


def test_splits_and_cases():
    rows = rows_of(missed_years=7, distance=0.68)
    sizes = {label: {name: len(own) for name, own in groups.items()} for label, groups in split(rows).items()}
    bands = {"0-5": 60, "6-12": 70, "13-17": 50, "adult": 20}
    assert sizes == {"source_age": bands, "gender": {"male": 100}, "parity": {"odd": 200}}
    rows[5] |= {"judged_age": 40, "distance": 0.1}
    rows[6] |= {"judged_age": 4, "distance": 1.2}
    assert [cases[0]["person"] for cases in best_and_worst(rows).values()] == ["a/5", "a/6"]


def ranked(**cells):
    ranking = rank({name: aging_figures(rows_of(*cell)) for name, cell in cells.items()})
    return [entry["cell"] for entry in ranking], verdict(ranking)


def test_an_average_face_does_not_win_on_age_error_alone():
    order, outcome = ranked(unchanged=(15, 0.68), average=(2, 0.8), mild=(10, 0.6), good=(6, 0.68), twin=(6, 0.68))
    assert order == ["good", "twin", "mild", "average", "unchanged"]
    assert outcome["winner"] == "good"
    for remark in ("error of it: twin.", "More recognisable than it: mild.", "than unchanged: average."):
        assert remark in outcome["verdict"]


@pytest.mark.parametrize("cell", [(2, 0.8), (15, 0.68)])
def test_nothing_wins_unless_it_beats_the_unchanged_photos(cell):
    assert ranked(unchanged=(15, 0.68), only=cell)[1]["winner"] is None
