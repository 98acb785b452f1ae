import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from faceage_dist.cli.main import app
from faceage_dist.database.estimators import appearance_of, estimator
from faceage_dist.database.store import Database
from faceage_dist.database.writing import Entry, add_entries
from faceage_dist.errors import InputError
from faceage_dist.evaluation.estimation import estimate_held_out, folds_by_person
from faceage_dist.faces.photo import encode_picture
from faceage_dist.settings import EstimationSettings
from faceage_dist.workflows.estimate import estimate
from faceage_dist.workflows.evaluate_estimation import evaluate_estimation
from tests.generated_faces import draw_person


def database_of(location, photos):
    """Of (subject, the person drawn, the age drawn, the age stated)."""
    entries = []
    for number, (subject, person, age, stated) in enumerate(photos):
        pixels, points = draw_person(person, age)
        entries.append(Entry(encode_picture(pixels, False), f"{number}.png", points, str(subject), stated))
    return add_entries(location, "drawn", entries)


@pytest.fixture(scope="module")
def evaluated(generated_db, tmp_path_factory):
    out = tmp_path_factory.mktemp("estimation") / "run"
    arguments = ["evaluate", "estimation", "--db", str(generated_db), "--out", str(out), "--folds", "3", "--no-ray"]
    result = CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False)
    return json.loads(result.stdout), out, arguments


@pytest.mark.parametrize("age", [10, 35, 50])
def test_a_stranger_is_estimated_near_their_age(generated_db, age):
    pixels, points = draw_person(500 + age, age)
    found = estimate(pixels, points=points, db=generated_db)
    assert found.low <= found.age <= found.high and found.age == pytest.approx(age, abs=6)
    assert not found.left_out


def test_the_command_leaves_out_the_person_it_recognises_and_reuses_the_fit(generated_folder, generated_db):
    photo, points = generated_folder / "images/003A20.JPG", generated_folder / "points/003a20.pts"
    expected = estimate(photo, points=points, db=generated_db)
    command = [sys.executable, "-X", "importtime", "-m", "faceage_dist", "estimate", photo, "--points", points]
    result = subprocess.run([*command, "--db", generated_db, "--json"], capture_output=True, text=True, check=True)
    (row,) = json.loads(result.stdout)
    assert (row["photo"], row["age"], row["low"], row["high"]) == (
        str(photo),
        expected.age,
        expected.low,
        expected.high,
    )
    assert [person[-3:] for person in row["left_out"]] == ["003"]
    assert "faceage_dist.database" in result.stderr and "sklearn" not in result.stderr


def test_a_photo_that_cannot_be_read_is_named(generated_db, tmp_path):
    (tmp_path / "torn.jpg").write_bytes(b"not a picture")
    result = CliRunner().invoke(app, ["estimate", str(tmp_path / "torn.jpg"), "--db", str(generated_db), "--json"])
    assert result.exit_code == 2 and "torn.jpg" in json.loads(result.stdout)[0]["error"]


def test_nothing_fitted_depends_on_the_person_left_out(tmp_path):
    others = [(person, person, age, age) for person in range(1, 9) for age in (5, 25, 60)]
    one = database_of(tmp_path / "one", [*others, (9, 9, 30, 30), (9, 9, 8, 8)])
    two = database_of(tmp_path / "two", [*others, (9, 9, 30, 77), (9, 99, 50, 1)])
    left_out, fold = frozenset({one.find_person("9")}), np.array([24, 25])
    for settings in (EstimationSettings(), EstimationSettings(estimator="linear")):
        np.testing.assert_equal(*(estimator(database, left_out, settings).arrays for database in (one, two)))
        np.testing.assert_equal(*(estimate_held_out(database, fold, settings)[0] for database in (one, two)))
    np.testing.assert_equal(*(appearance_of(database, left_out)[0].arrays() for database in (one, two)))
    assert not np.allclose(estimator(one).arrays["reading_weights"], estimator(two).arrays["reading_weights"])


def test_too_few_people_are_refused(tmp_path):
    database = database_of(tmp_path / "db", [(1, 1, 5, 5), (2, 2, 40, 40), (3, 3, 9, None)])
    with pytest.raises(InputError, match="at least 4 other people of known age, and there are 2"):
        estimator(database)
    with pytest.raises(InputError, match="has 2 people of known age"):
        evaluate_estimation(tmp_path / "db", tmp_path / "run", ray=False)


@pytest.mark.parametrize(("count", "expected"), [(5, 5), (25, 24), (None, 24)])
def test_folds_hold_each_photo_once_and_each_person_whole(generated_db, count, expected):
    database = Database.open(generated_db)
    folds = folds_by_person(database, count)
    assert len(folds) == expected and sorted(np.concatenate(folds)) == list(range(len(database)))
    assert sum(len(set(database.catalog.person[fold])) for fold in folds) == 24


def test_the_summary_agrees_with_the_table(evaluated):
    summary, out, _ = evaluated
    assert summary == json.loads((out / "summary.json").read_text())
    table = list(csv.DictReader((out / "results.csv").read_text().splitlines()))
    assert list(summary["estimators"]) == ["default", "default-grey", "linear", "linear-grey"]
    for name, report in summary["estimators"].items():
        rows = [row for row in table if row["estimator"] == name]
        errors = np.array([abs(float(row["age"]) - float(row["true_age"])) for row in rows])
        by_fold = sorted(errors[[row["fold"] == fold for row in rows]].mean() for fold in "123")
        assert len(rows) == summary["photos"] == 144
        assert (report["mae"], report["cs5"]) == pytest.approx((errors.mean(), np.mean(errors <= 5)))
        assert [report["fold_mae"][place] for place in ("best", "median", "worst")] == pytest.approx(by_fold)
        assert report["cumulative_score"][2] == {"years": 2, "share": np.mean(errors <= 2)}
    variance = summary["cumulative_variance"]
    assert (np.diff(variance) > 0).all() and 0.95 < variance[-1] <= 1 + 1e-6


def test_the_default_beats_the_linear_estimator_with_honest_intervals(evaluated):
    summary = evaluated[0]
    assert summary["mae"] == summary["estimators"]["default"]["mae"] < summary["estimators"]["linear"]["mae"] < 8
    assert summary["mae"] != summary["estimators"]["default-grey"]["mae"]
    assert 0.8 < summary["coverage"] < 0.99


def test_a_run_resumes_and_never_mixes_folds(evaluated, generated_db):
    _, out, arguments = evaluated
    records = sorted((out / "records").iterdir())
    assert "144 photos of 24 people in 3 folds" in CliRunner().invoke(app, arguments).stdout
    assert sorted((out / "records").iterdir()) == records
    with pytest.raises(InputError, match="folds = 3"):
        evaluate_estimation(generated_db, out, folds=4, ray=False)


@pytest.mark.real_photos
def test_fgnet_is_estimated_within_four_years(fgnet_db, tmp_path):
    summary = evaluate_estimation(fgnet_db, tmp_path / "run", ["default"], folds=4, grey_copies=False, ray=False)
    assert summary["mae"] < 3.8 and summary["coverage"] == pytest.approx(0.9, abs=0.03)
