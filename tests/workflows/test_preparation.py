import numpy as np
import pytest

from faceage_dist.aging.pipeline import age_subject
from faceage_dist.database.caches import unshared
from faceage_dist.runtime.pool import open_executor
from faceage_dist.settings import Settings
from faceage_dist.workflows.databases import import_photos, open_database
from faceage_dist.workflows.preparation import for_workers
from faceage_dist.workflows.subjects import load_subject
from tests.generated_faces import draw_person, write_people


def age_a_stranger(database, target_age):
    pixels, points = draw_person(101, 20)
    subject = load_subject(database, pixels, points=points, source_age=20)
    aged = age_subject(subject, target_age, database, Settings())
    return aged.pixels, list(unshared(database.folder, database.state))


@pytest.mark.s3
def test_actors_hold_no_averages_of_their_own_from_s3(s3_url, ray_executor, tmp_path):
    import_photos(write_people(tmp_path / "people", 4, (20, 50)), f"{s3_url}/carried")
    database = open_database(f"{s3_url}/carried")
    with open_executor(ray=True, workers=1) as executor:  # a new pool, which is given the server's credentials
        [(pixels, own)] = executor.map(age_a_stranger, for_workers(database, executor), [50])
    expected, the_drivers = age_a_stranger(database, 50)
    assert np.array_equal(pixels, expected)
    large = {name for name in the_drivers if name.startswith(("band-", "geometry", "face-"))}
    assert large and large.isdisjoint(own)


def test_a_database_on_disk_is_sent_without_its_caches(generated_db, ray_executor):
    assert not for_workers(open_database(generated_db), ray_executor).carried
