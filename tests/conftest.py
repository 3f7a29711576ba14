import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=60,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all that the libraries have loaded


@pytest.fixture(scope="session")
def reference():
    """The folder of public data, which is not part of the project."""
    if not (folder := os.environ.get("TRAJECTA_REFERENCE_DATA")):
        pytest.skip("TRAJECTA_REFERENCE_DATA is not set")
    return Path(folder)
