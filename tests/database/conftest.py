import shutil

import pytest

from faceage_dist.database import writing
from faceage_dist.workflows import preparation
from faceage_dist.workflows.databases import import_photos
from tests.generated_faces import write_people


@pytest.fixture(scope="session")
def few_people(tmp_path_factory):
    """Three people at two ages, as files and as a database of two segments."""
    root = tmp_path_factory.mktemp("few")
    write_people(root / "people", 3, (8, 30))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writing, "SEGMENT_ROWS", 3)
        import_photos(root / "people", root / "db", root / "people" / "subjects.csv")
    return root


@pytest.fixture
def people(few_people, tmp_path):
    return shutil.copytree(few_people / "people", tmp_path / "people")


@pytest.fixture
def db(few_people, tmp_path):
    return shutil.copytree(few_people / "db", tmp_path / "db")


@pytest.fixture
def unprepared(monkeypatch):
    """Imports that fit no models afterwards, which would take most of these tests' time."""
    monkeypatch.setattr(preparation, "prepare", lambda database, threads: None)
