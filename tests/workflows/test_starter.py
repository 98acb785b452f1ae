import csv
import json
from pathlib import Path

import numpy as np
import pytest
from skimage import data

from faceage_dist.aging.methods import METHODS
from faceage_dist.database.estimators import estimator
from faceage_dist.database.starter.people import Person
from faceage_dist.database.starter.statistics import AGES, FILE, GENDERS, GROUPS, real_estimator, statistics
from faceage_dist.database.store import Database
from faceage_dist.errors import FaceageError
from faceage_dist.faces.face import decompose
from faceage_dist.faces.photo import Photo, read_photo
from faceage_dist.settings import make_settings
from faceage_dist.workflows.age import age
from faceage_dist.workflows.databases import open_database
from faceage_dist.workflows.demo import demo
from faceage_dist.workflows.estimate import estimate
from scripts import fit_starter


@pytest.fixture
def starter(first_use):
    return Database.open(first_use[0])


def reading(database, pixels, points):
    return estimator(database).estimate(decompose(Photo(pixels, False, "photo"), points))[0]


def test_the_file_is_small_and_no_photo_weighs_much_in_it():
    assert FILE.stat().st_size <= 5_000_000
    assert statistics().largest_shares.max() < 0.06


def test_racing_first_uses_build_one_private_database(first_use):
    location, said = first_use
    first, second = (json.loads(out) for out, _ in said)
    assert first == second and first["invented"]
    assert sum("First use" in err for _, err in said) == 1
    assert sorted(path.suffix for path in location.parent.iterdir()) == [".lock", ".zarr"]
    assert location.stat().st_mode & 0o077 == 0


def test_a_cache_that_cannot_be_written_is_explained(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("FACEAGE_CACHE", str(tmp_path / "file"))
    with pytest.raises(FaceageError, match="Set FACEAGE_CACHE"):
        open_database(None)


def test_every_person_is_there_at_every_age(starter):
    catalog = starter.catalog
    assert set(zip(catalog.gender, catalog.ethnicity, strict=True)) == {(a, b) for a in GENDERS for b in GROUPS}
    for person in set(catalog.person):
        assert catalog.age[catalog.person == person].tolist() == list(AGES)


def test_people_are_repeatable_and_each_ages_in_their_own_way():
    def change(number):
        person = Person("male", "asian", number)
        return person.draw(70)[1] - person.draw(30)[1]

    assert np.array_equal(Person("male", "asian", 0).draw(61.5)[0], Person("male", "asian", 0).draw(61.5)[0])
    assert np.abs(change(0) - change(1)).mean() > 0.1 * np.abs(change(0)).mean()


@pytest.mark.parametrize(("gender", "group"), [("female", "indian"), ("male", "black")])
def test_people_look_their_age_to_the_estimator_of_real_photos(starter, gender, group):
    ages = np.array([2, 10, 25, 50, 75])
    readings = np.array([reading(starter, *Person(gender, group, 9).draw(at)) for at in ages])
    assert (np.diff(readings) > 0).all()
    assert (np.abs(readings - ages) < 3 + 0.35 * ages).all()


def test_estimates_come_from_real_photos_also_when_someone_is_left_out(starter):
    result = estimate(starter.photo(7), points=starter.face_points(7), db=starter)
    assert result.invented and result.left_out == [starter.catalog.person[7]]
    assert estimator(starter, frozenset(result.left_out)).arrays is real_estimator()


@pytest.mark.parametrize("method", METHODS)
def test_every_method_ages_a_stranger(starter, method):
    pixels, points = Person("male", "white", 7).draw(25)
    settings = make_settings({"method": method, "preset": "fast"})
    result = age(pixels, 70, source_age=25, points=points, db=starter.location, settings=settings)
    assert result.summary["database"]["invented"]
    assert reading(starter, result.faces[0].pixels, result.faces[0].landmarks) > reading(starter, pixels, points) + 20


def test_it_ages_a_real_portrait(starter):
    result = age(data.astronaut(), 80, source_age=42, gender="female", db=starter.location)
    before = estimator(starter).estimate(result.subject.face)[0]
    assert reading(starter, result.faces[0].pixels, result.faces[0].landmarks) > before + 15


def test_the_demo_writes_a_strip_without_any_net(starter, tmp_path, monkeypatch):
    monkeypatch.setenv("FACEAGE_CACHE", str(Path(starter.location).parent))
    monkeypatch.setenv("FACEAGE_MODELS", str(tmp_path / "none"))
    result = demo(tmp_path / "out")
    assert result.summary["database"]["invented"] and not result.summary["left_out"]
    height, width = read_photo(result.summary["strip"]).pixels.shape[:2]
    assert width > 3 * height
    assert (np.diff([reading(starter, face.pixels, face.landmarks) for face in result.faces]) > 0).all()


def test_the_fit_finds_the_growth_in_a_database(generated_db, tmp_path):
    database = Database.open(generated_db)
    rows = fit_starter.clearest_rows(database)
    fitted = fit_starter.fit(database, rows, fit_starter.measure_rows(database, rows))
    fitted.save(tmp_path / "statistics.npz")
    with np.load(tmp_path / "statistics.npz") as stored, np.load(FILE) as shipped:
        assert set(stored) == set(shipped)
        assert all(np.isfinite(values).all() for values in stored.values())
    at = {years: database.geometry[database.catalog.age == years, :68].mean(axis=0) for years in (4, 50)}
    found = np.diff(fitted.shapes.mean(axis=(0, 1))[[AGES.index(5), AGES.index(49)]], axis=0)
    assert np.corrcoef(found.ravel(), (at[50] - at[4]).ravel())[0, 1] > 0.9


@pytest.mark.real_photos
def test_intervals_hold_the_ages_of_real_people_that_were_not_fitted(starter, real_data):
    london, held = real_data / "london", []
    for row in csv.DictReader((london / "london_info.csv").read_text().splitlines()):
        if row["face_age"].isdigit() and (photo := london / f"{row['face_id']}_03.jpg").exists():
            result = estimate(photo, points=photo.with_suffix(".tem"), db=starter)
            held.append(result.low <= int(row["face_age"]) <= result.high)
    assert len(held) > 40 and np.mean(held) >= 0.8
