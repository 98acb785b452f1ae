import os
from pathlib import Path

import pytest
from hypothesis import settings

from faceage_dist.runtime.threads import single_threaded

pytest_plugins = ["tests.ray_fixtures", "tests.s3_fixtures", "tests.browser_fixtures", "tests.starter_fixtures"]

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")
single_threaded()  # the tests run side by side

GENERATED_PEOPLE = 24
GENERATED_AGES = (4, 10, 20, 35, 50, 65)
COSTLY_FIXTURES = ("first_use", "fgnet_db")


def unmet_needs():
    """For each marker whose tests can't run here, the line that says so."""
    from tests.browser_fixtures import find_chromium
    from tests.s3_fixtures import find_weed

    needs = {
        "real_photos": (os.environ.get("FACEAGE_TEST_DATA"), "on real photographs", "FACEAGE_TEST_DATA is not set"),
        "s3": (find_weed(), "on S3", "`weed` is not on PATH and FACEAGE_TEST_WEED is not set"),
        "browser": (find_chromium(), "in a browser", "`chromium` is not on PATH and FACEAGE_TEST_CHROMIUM is not set"),
    }
    return {marker: f"Tests {which} did not run: {why}." for marker, (met, which, why) in needs.items() if not met}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:  # each process makes its own fixtures, so the tests that share some stay together
        group = next((name for name in COSTLY_FIXTURES if name in item.fixturenames), item.path.stem)
        item.add_marker(pytest.mark.xdist_group(group))
    unmet = unmet_needs()
    left_out = [item for item in items if any(map(item.get_closest_marker, unmet))]
    items[:] = [item for item in items if item not in left_out]
    config.hook.pytest_deselected(items=left_out)


def pytest_terminal_summary(terminalreporter):
    for line in unmet_needs().values():
        terminalreporter.write_line(line)


@pytest.fixture(scope="session")
def real_data():
    return Path(os.environ["FACEAGE_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def fgnet_db(real_data, tmp_path_factory):
    from faceage_dist.workflows.databases import import_photos

    location = tmp_path_factory.mktemp("fgnet") / "fgnet.zarr"
    import_photos(real_data / "fgnet", location, metadata=real_data / "fgnet" / "subjects.csv")
    return location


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
