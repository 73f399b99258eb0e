"""Servers that several folders of tests use."""

from contextlib import ExitStack
from itertools import count

import pytest

from tests.servers import S3, Postgres, Service, find_program


@pytest.fixture(scope="session")
def program():
    """Gives the path of an outside program, or skips the test."""

    def find(name):
        return find_program(name) or pytest.skip(f"needs {name}, which `.ci/run` installs")

    return find


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One `plm serve` with default settings, shared by the tests that do it no harm."""
    with Service(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture
def client(service):
    return service.client


@pytest.fixture
def serve(tmp_path):
    """Starts a `plm serve` of the test's own: `serve(workers=2, env={...})`."""
    numbers = count()
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            Service(tmp_path / f"service-{next(numbers)}", **settings)
        )


@pytest.fixture(scope="module")
def browser(program):
    """Chromium, which can reach this machine alone."""
    from playwright.sync_api import sync_playwright

    local = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=local)


@pytest.fixture(scope="session")
def postgres(program):
    program("postgres")
    with Postgres() as running:
        yield running


@pytest.fixture(scope="session")
def s3(program, tmp_path_factory):
    program("weed")
    with S3(tmp_path_factory.mktemp("s3")) as running:
        yield running
