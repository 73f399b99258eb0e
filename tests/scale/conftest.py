import pytest

from app.settings import Settings
from app.storage import Stores
from tests.scale.support import SLOW
from tests.servers import Service


@pytest.fixture(scope="session")
def lake(tmp_path_factory):
    """A folder that `chunked` allows as a source."""
    return tmp_path_factory.mktemp("lake")


@pytest.fixture(scope="session")
def chunked(tmp_path_factory, lake):
    """A service that reads even a small dataset in chunks, and runs one job at a time."""
    settings = {"dataset_prefixes": lake.as_uri(), "job_slots": 1, "max_jobs": 3, **SLOW}
    limits = {"max_body_bytes": 10**6, "max_dataset_bytes": 2 * 10**7}
    with Service(tmp_path_factory.mktemp("chunked"), **settings, **limits) as running:
        yield running


@pytest.fixture
def client(chunked):
    return chunked.client


@pytest.fixture
def shared(postgres, s3):
    """The settings of a new installation on PostgreSQL and S3."""
    return {"database_url": postgres.new_database(), "storage_url": s3.new_prefix(), "env": s3.env}


@pytest.fixture(params=["embedded", pytest.param("shared", marks=pytest.mark.outside)])
def back_end(request, tmp_path):
    """The settings of a new installation, of each kind."""
    if request.param == "embedded":
        return {"data_dir": tmp_path / "data"}
    return request.getfixturevalue("shared")


@pytest.fixture
def stores(back_end, tmp_path, monkeypatch):
    settings = {"data_dir": tmp_path, **back_end}
    for name, value in settings.pop("env", {}).items():
        monkeypatch.setenv(name, value)
    opened = Stores(Settings(**settings))
    yield opened
    opened.database.close()
