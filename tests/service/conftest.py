import pytest

from tests.service.support import fit


@pytest.fixture(scope="session")
def model(service):
    """The document of a stored model of `sample()`."""
    return fit(service.client)
