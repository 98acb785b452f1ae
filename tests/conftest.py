import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.ray_fixtures", "tests.s3_fixtures", "tests.browser_fixtures", "tests.starter_fixtures"]

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")

GENERATED_PEOPLE = 24
GENERATED_AGES = (4, 10, 20, 35, 50, 65)


def pytest_collection_modifyitems(config, items):
    if not os.environ.get("FACEAGE_TEST_DATA"):
        left_out = [item for item in items if item.get_closest_marker("real_photos")]
        items[:] = [item for item in items if item not in left_out]
        config.hook.pytest_deselected(items=left_out)


def pytest_terminal_summary(terminalreporter):
    if not os.environ.get("FACEAGE_TEST_DATA"):
        terminalreporter.write_line("Tests on real photographs did not run: FACEAGE_TEST_DATA is not set.")


@pytest.fixture(scope="session")
def real_data():
    return Path(os.environ["FACEAGE_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def generated_folder(tmp_path_factory):
    from tests.generated_faces import write_people

    folder = tmp_path_factory.mktemp("generated") / "people"
    write_people(folder, GENERATED_PEOPLE, GENERATED_AGES)
    return folder


@pytest.fixture(scope="session")
def generated_db(generated_folder):
    from faceage_dist.workflows.databases import import_photos

    location = generated_folder.parent / "people.zarr"
    import_photos(generated_folder, location, metadata=generated_folder / "subjects.csv")
    return location
