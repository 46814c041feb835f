import pytest
from hypothesis import settings

from heartfuse.tools import load_bundle

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def bundle():
    return load_bundle()
