import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from faceage_dist.aging.methods import METHODS
from faceage_dist.aging.pipeline import age_subject
from faceage_dist.aging.subject import subject_from_row
from faceage_dist.cli.main import app
from faceage_dist.database.store import Database
from faceage_dist.errors import FaceageError, InputError
from faceage_dist.evaluation.pairs import Pair
from faceage_dist.evaluation.scoring import Scorer, landmark_error, read_real_photos, texture_error
from faceage_dist.runtime.results import Results
from faceage_dist.runtime.storage import Folder
from faceage_dist.settings import make_settings
from faceage_dist.workflows.databases import import_photos
from faceage_dist.workflows.evaluate_aging import evaluate_aging
from faceage_dist.workflows.evaluate_estimation import evaluate_estimation
from faceage_dist.workflows.sweep import run_sweep
from faceage_dist.workflows.sweep_aging import render_case
from tests.generated_faces import write_people

FAST = make_settings({"preset": "fast"})


def table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def faceage(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def few_people(tmp_path_factory):
    folder = tmp_path_factory.mktemp("few") / "people"
    write_people(folder, 12, (8, 25, 45))
    import_photos(folder, folder.with_suffix(".zarr"), metadata=folder / "subjects.csv")
    return folder.with_suffix(".zarr")


def test_the_true_photo_scores_perfectly_and_another_persons_does_not(few_people):
    database = Database.open(few_people)
    scorer, pair = Scorer(database, read_real_photos(database)), Pair(0, 2)
    source, true, other = (
        scorer.score(pair, database.photo(row).pixels, database.face_points(row)) for row in (0, 2, 8)
    )
    assert (true["rank"], true["judged_age"], len(true["impostor_distances"])) == (1, true["real_judged_age"], 11)
    assert max(true["distance"], true["landmark_error"], true["texture_error"]) < 1e-3
    assert other["rank"] > 1 and min(other["impostor_distances"]) < 1e-3
    unchanged = scorer.unchanged(pair)
    for name in ("judged_age", "rank", "distance", "landmark_error", "texture_error"):
        assert unchanged[name] == pytest.approx(source[name], rel=1e-3)


def test_errors_ignore_position_size_and_exposure(few_people):
    database = Database.open(few_people)
    points, texture = database.face_points(0), database.textures([0])[0]
    assert landmark_error(points @ [[0, 2], [-2, 0]] + 9, points) < 1e-5
    assert texture_error(texture // np.uint8([2, 2, 2, 1]), texture) < 0.03
    assert texture_error(texture ^ np.uint8([255, 255, 255, 0]), texture) == pytest.approx(2, abs=1e-3)


def test_changing_a_persons_other_photos_does_not_change_their_pictures(few_people, tmp_path):
    def pictures(database):
        database = Database.open(database)
        aged = {
            name: render_case(database, {"cell": name, "settings": {"method": name}}, row | {"seed": 0, "status": "ok"})
            for name in METHODS
        }
        return aged, database.textures([1, 2])

    row = {"source_row": 0, "target_row": 2}
    changed, stranger = tmp_path / "people", tmp_path / "stranger"
    shutil.copytree(few_people.with_suffix(""), changed)
    write_people(stranger, [99], (25, 45))
    for path in [*stranger.glob("images/*"), *stranger.glob("points/*")]:
        path.replace(changed / path.parent.name / path.name.replace("099", "001"))
    import_photos(changed, tmp_path / "changed.zarr", metadata=changed / "subjects.csv")

    (before, own_photos), (after, swapped_photos) = pictures(few_people), pictures(tmp_path / "changed.zarr")
    assert (own_photos != swapped_photos).any(axis=(1, 2, 3)).all()
    assert [name for name in METHODS if not np.array_equal(before[name], after[name])] == []
    # The same swap does show once the person is not left out.
    seen = [
        age_subject(replace(subject_from_row(database, 0), left_out=frozenset()), 45, database, FAST).pixels
        for database in map(Database.open, (few_people, tmp_path / "changed.zarr"))
    ]
    assert not np.array_equal(*seen)


def test_an_evaluation_is_the_same_on_ray_and_does_only_new_work_when_widened(few_people, tmp_path, ray_executor):
    def evaluate(out, methods, ray):
        return evaluate_aging(few_people, tmp_path / out, methods, FAST, pairs={"sample": 3}, ray=ray, workers=1)

    evaluate("threads", ["prototype"], ray=False)
    first_blocks = {result.key: result.block for result in Results(Folder.at(tmp_path / "threads"))}
    summary = evaluate("threads", ["prototype", "lookup"], ray=False)
    blocks = {result.key: result.block for result in Results(Folder.at(tmp_path / "threads"))}
    assert (len(first_blocks), len(blocks)) == (6, 9) and first_blocks.items() < blocks.items()
    evaluate("ray", ["prototype", "lookup"], ray=True)
    for name in ("results.csv", "ranking.csv"):
        assert (tmp_path / "ray" / name).read_text() == (tmp_path / "threads" / name).read_text()
    assert summary == json.loads((tmp_path / "threads" / "summary.json").read_text())
    assert [entry["failed"] for entry in summary["ranking"]] == [0, 0, 0]
    assert {"age_error", "rank1", "auc", "eer"} < summary["ranking"][0]["minus"]["unchanged"].keys()
    with pytest.raises(InputError, match="judges"):
        evaluate_aging(few_people, tmp_path / "threads", judges=False)


def test_a_sweep_ranks_its_cells_and_shared_work_gives_each_its_own_picture(few_people, tmp_path):
    (tmp_path / "sweep.toml").write_text(f"""
        db = '{few_people}'
        judges = false
        pairs = {{ sample = 4, min_gap = 30 }}
        settings = {{ method = "global-mean", preset = "fast" }}
        grid = {{ seed = [0, 1] }}
        cells = {{ "=far too much" = {{ shape_strength = 3, warp = "piecewise", finish.skull = false }}, right = {{}} }}
    """)
    printed = faceage("sweep", tmp_path / "sweep.toml", "--out", tmp_path / "out", "--no-ray")
    assert "Best: right" in printed and "4 pairs" in printed
    assert [row["cell"] for row in table(tmp_path / "out" / "ranking.csv")] == ["right", "'=far too much", "unchanged"]
    rows = table(tmp_path / "out" / "results.csv")
    assert len(rows) == 2 * 2 * 4 + 4 and "judged_age" not in rows[0]

    summary, database = run_sweep(tmp_path / "sweep.toml", tmp_path / "out"), Database.open(few_people)
    for entry in summary["ranking"][:2]:
        case = entry["cases"]["worst"][0]
        settings = make_settings(entry["settings"] | {"seed": case["seed"]})
        alone = age_subject(subject_from_row(database, case["source_row"]), case["target_age"], database, settings)
        scored = Scorer(database, None).score(
            Pair(case["source_row"], case["target_row"]), alone.pixels, alone.landmarks
        )
        assert case["texture_error"] == round(scored["texture_error"], 5)
        assert np.array_equal(render_case(database, entry, case), alone.pixels)
    assert summary["ranking"][0]["seeds"].keys() == {"0", "1"}

    child = summary["ranking"][0]["splits"]["source_age"]["6-12"]  # every pair of 30 years starts there
    assert child["minus"] == {"unchanged": summary["ranking"][0]["minus"]["unchanged"]}
    assert "source age 6-12" in printed


def test_a_pair_that_fails_scores_as_unchanged_and_is_counted(tmp_path):
    # Nobody else is anywhere near 80, so that age is not covered once its person is left out.
    write_people(tmp_path / "people", 10, lambda person: (5, 80) if person == 1 else (5, 20))
    import_photos(tmp_path / "people", tmp_path / "db")
    command = ["evaluate", "aging", "--db", tmp_path / "db", "--out", tmp_path / "out", "--no-ray", "--no-judges"]
    command += ["--method", "prototype", "--preset", "fast"]
    assert "1 of 5 failed and count as unchanged" in faceage(*command, "--subjects", "odd")
    failed, unchanged = (row for row in table(tmp_path / "out" / "results.csv") if row["target_age"] == "80.0")
    assert (failed["status"], failed["landmark_error"]) == ("failed", unchanged["landmark_error"])
    with pytest.raises(FaceageError, match="every row of prototype failed"):
        faceage(*command, "--min-gap", 50)


def test_an_estimation_sweep_agrees_with_the_evaluation_of_estimators(few_people, tmp_path):
    (tmp_path / "sweep.toml").write_text("""
        task = "estimation"
        folds = 3
        grid.estimation.estimator = ["default", "linear"]
    """)
    command = ["sweep", tmp_path / "sweep.toml", "--db", few_people, "--out", tmp_path / "out", "--no-ray"]
    ranking = json.loads(faceage(*command, "--json"))["ranking"]
    alone = evaluate_estimation(few_people, tmp_path / "alone", folds=3, grey_copies=False, ray=False)["estimators"]
    errors = {entry["varied"]["estimation.estimator"]: entry["metrics"]["mae"]["value"] for entry in ranking}
    assert list(errors.items()) == sorted(((name, own["mae"]) for name, own in alone.items()), key=lambda each: each[1])
    assert f"Best: {ranking[0]['cell']}" in faceage(*command)
