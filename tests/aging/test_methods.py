import numpy as np
import pytest

from faceage_dist import InputError, import_photos, make_settings, open_database
from faceage_dist.aging.methods import METHODS
from faceage_dist.aging.pipeline import age_subject
from faceage_dist.database.catalog import fold_of
from faceage_dist.faces.face import decompose
from faceage_dist.faces.markup import face_mask
from faceage_dist.faces.photo import Photo
from faceage_dist.faces.tone import tone_of, without_lighting
from faceage_dist.workflows.subjects import load_subject
from tests.generated_faces import draw_person, traits_of, write_people

UNFINISHED = {
    "finish.reach_age": False,
    "finish.likeness": False,
    "finish.detail": 0,
    "finish.hair": False,
    "finish.skull": False,
    "warp": "rbf",
}


def stranger(database, person, age, **options):
    pixels, points = draw_person(person, age)
    return load_subject(database, pixels, points=points, source_age=age, gender=traits_of(person).gender, **options)


def errors(database, person, source_age, target_age, settings):
    """Of the landmarks and of the skin, against the person as they really are at the target age."""
    aged = age_subject(stranger(database, person, source_age), target_age, database, make_settings(settings))
    pixels, points = draw_person(person, target_age)
    ours = decompose(Photo(aged.pixels, False, ""), aged.landmarks)
    truth = decompose(Photo(pixels, False, ""), points)
    tone = without_lighting(tone_of(ours.texture) - tone_of(truth.texture))[face_mask()]
    return np.linalg.norm(ours.geometry - truth.geometry, axis=1)[:68].mean(), np.abs(tone).mean()


def database_of(folder, people, ages):
    write_people(folder / "people", people, ages)
    import_photos(folder / "people", folder / "db", metadata=folder / "people" / "subjects.csv")
    return open_database(folder / "db")


@pytest.fixture(scope="module")
def database(generated_db):
    return open_database(generated_db)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_evolved_beats_local_mean_which_beats_global_mean(preset, tmp_path_factory):
    database = database_of(tmp_path_factory.mktemp("planted"), 70, (8, 45))
    common = UNFINISHED | {"preset": preset, "gp.generations": 20, "gp.population": 60}
    evolved, local, everyone = (
        np.mean([errors(database, person, 8, 45, common | {"method": method}) for person in range(200, 208)], axis=0)
        for method in ("evolved", "local-mean", "global-mean")
    )
    assert (evolved < local).all()
    assert (local < everyone).all()


# `appearance` aims at the smallest change that reads as the age, and not at the true face.
@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"appearance"}))
@pytest.mark.parametrize(("source_age", "target_age"), [(4, 42.5), (50, 7)])
def test_every_method_moves_toward_the_truth(database, method, source_age, target_age):
    aged, unchanged = (
        np.mean([errors(database, person, source_age, target_age, UNFINISHED | given) for person in range(101, 105)], 0)
        for given in ({"method": method}, {"shape_strength": 0, "texture_strength": 0})
    )
    assert aged[0] < 0.8 * unchanged[0]
    assert aged[1] < unchanged[1]


@pytest.mark.parametrize("method", METHODS)
def test_the_same_age_gives_the_input_and_a_day_later_nearly_so(database, method):
    subject, settings = stranger(database, 102, 20), make_settings({"method": method})
    assert np.array_equal(age_subject(subject, 20, database, settings).pixels, subject.photo.pixels)
    later = age_subject(subject, 20.003, database, settings).pixels
    assert np.abs(later.astype(int) - subject.photo.pixels).mean() < 0.1


def test_an_uncovered_age_names_the_range(database):
    with pytest.raises(InputError, match="no photos near age 90: it covers ages 2 to 67"):
        age_subject(stranger(database, 101, 20), 90, database, make_settings())


def test_thin_data_degrades_in_stated_steps(tmp_path):
    database = database_of(tmp_path, 18, lambda person: [(5, 12), (12, 25), (40,)][person % 3])
    subject, settings = stranger(database, 101, 5), make_settings(UNFINISHED | {"method": "evolved"})
    bases = [age_subject(subject, target, database, settings).record["basis"] for target in (12, 17, 25, 40)]
    assert bases == ["pairs", "widened", "chained", "averages"]


def test_a_gap_in_the_ages_is_not_covered(tmp_path):
    database = database_of(tmp_path, 5, (4, 50))
    with pytest.raises(InputError, match="2 to 6 and 48 to 52"):
        age_subject(stranger(database, 101, 4), 20, database, make_settings())


@pytest.mark.parametrize("method", ["prototype", "evolved"])
def test_one_other_person_is_enough_even_in_the_fold_of_the_one_left_out(method, tmp_path):
    other = next(number for number in range(2, 99) if fold_of(f"people/{number:03d}") == fold_of("people/001"))
    settings, pictures = make_settings({"method": method}), []
    for name, people, left_out in (("with", (1, other), "1"), ("without", (other,), None)):
        database = database_of(tmp_path / name, people, (20, 45))
        pictures.append(age_subject(stranger(database, 1, 20, exclude_subject=left_out), 45, database, settings).pixels)
    assert np.array_equal(*pictures)


def test_examples_that_leave_nobody_are_refused(database):
    with pytest.raises(InputError, match="examples 001,002,not:2: everyone chosen is left out"):
        stranger(database, 1, 10, exclude_subject="1", examples="001,002,not:2")
    subject = stranger(database, 101, 10, examples=["not:source=people"])
    with pytest.raises(InputError, match="other people of known age, and there are 0"):
        age_subject(subject, 50, database, make_settings({"method": "appearance"}))


def test_one_person_with_many_photos_does_not_fill_the_examples(tmp_path):
    database = database_of(tmp_path, 9, lambda person: (*range(8, 13), *range(28, 36)) if person == 1 else (10, 30))
    settings = make_settings(UNFINISHED | {"method": "local-mean", "examples.nearest": 10})
    examples = age_subject(stranger(database, 1, 10.5), 30, database, settings).record["examples"]
    assert sum(example["weight"] for example in examples if example["person"].endswith("001")) < 0.35


def test_examples_can_be_chosen_and_barred(database):
    def learned_from(*examples, method="evolved"):
        subject = stranger(database, 101, 10, examples=examples)
        record = age_subject(subject, 50, database, make_settings({"preset": "fast", "method": method})).record
        return {example["person"] for example in record["examples"]} | set(record["wrinkles_from"])

    assert learned_from("003", "5") == {"people/003", "people/005"}
    assert learned_from("003", "5", method="prototype") == {"people/003", "people/005"}
    assert "people/003" in learned_from() - learned_from("not:003")
    assert learned_from("ethnicity=Asian") == {f"people/{person:03d}" for person in range(1, 25, 3)}
    with pytest.raises(InputError, match="nobody has smoker=yes"):
        learned_from("smoker=yes")
