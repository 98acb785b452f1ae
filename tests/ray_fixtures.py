import pytest

from faceage_dist.runtime.pool import open_executor


@pytest.fixture(scope="session")
def ray_executor():
    """Two actors on an embedded Ray. Pools opened later in this process share that Ray, and so start quickly."""
    with open_executor(ray=True, workers=2) as executor:
        yield executor
