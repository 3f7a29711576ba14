import pytest

from tests.harness import Embedded


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    settings = {"max_upload": "30MB", "max_json": "20MB", "job_memory": "4GB", "threads": 2}
    with Embedded(tmp_path_factory.mktemp("service"), **settings) as running:
        yield running


@pytest.fixture
def api(service):
    return service.api
