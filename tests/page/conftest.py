"""The page in Chromium, reached in each of the ways that a service can be set up."""

from contextlib import ExitStack
from dataclasses import dataclass

import httpx
import pytest
from playwright.sync_api import expect

from tests.page.visit import KEY, READ_KEY, Visit
from tests.servers import Nginx, Service

expect.set_options(timeout=30_000)


@dataclass
class Site:
    url: str
    key: str | None
    client: httpx.Client


@pytest.fixture(scope="module")
def sites(program, tmp_path_factory):
    """Gives the site of a name, such as `keys+gateway`, and starts it on first use."""
    started = {}

    def site(name):
        if name not in started:
            key = KEY if "keys" in name else None
            settings = {"api_keys": KEY, "read_keys": READ_KEY} if key else {}
            server = stack.enter_context(Service(tmp_path_factory.mktemp("page"), **settings))
            if "gateway" in name:
                program("nginx")
                server = stack.enter_context(Nginx(tmp_path_factory.mktemp("nginx"), server))
            headers = {"authorization": f"Bearer {key}"} if key else {}
            client = httpx.Client(
                base_url=server.url, headers=headers, timeout=120, trust_env=False
            )
            started[name] = Site(server.url, key, stack.enter_context(client))
        return started[name]

    with ExitStack() as stack:
        yield site


@pytest.fixture
def visit(browser, sites, tmp_path):
    """Opens a site's page. A script error, a breach of the policy or an alert fails the test."""
    visits = []

    def start(name="plain", path="/", width=1100, give_key=True):
        context = browser.new_context(viewport={"width": width, "height": 800})
        context.set_default_timeout(30_000)
        visits.append(new := Visit(context.new_page(), sites(name), tmp_path))
        new.page.goto(new.site.url + path)
        if new.site.key and give_key:
            new.give_key(new.site.key)
        return new

    yield start
    for each in visits:
        each.page.context.close()
        assert each.faults == []
