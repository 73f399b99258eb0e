"""The routes that show a model."""

import pytest

from tests.reports.models import table

OPENINGS = {
    "summary": ("text/plain; charset=utf-8", b"Partially linear regression"),
    "plot.png": ("image/png", b"\x89PNG"),
    "plot.svg": ("image/svg+xml", b"<?xml"),
    "report": ("text/html; charset=utf-8", b"<!doctype html>"),
}


@pytest.fixture(scope="module")
def model(service):
    body = {"formula": "y ~ x + s(z)", "data": table(60)}
    return service.client.post("/fit", json=body).headers["location"]


@pytest.mark.parametrize("view", OPENINGS)
def test_each_view(client, model, view):
    media_type, opening = OPENINGS[view]
    reply = client.get(f"{model}/{view}")
    assert reply.headers["content-type"] == media_type
    assert reply.content.startswith(opening)
    assert "default-src 'none'" in reply.headers["content-security-policy"]
    again = client.get(f"{model}/{view}", headers={"if-none-match": reply.headers["etag"]})
    assert again.status_code == 304
    assert client.get(f"/models/nothing/{view}").json()["code"] == "model_not_found"


def test_only(client, model):
    assert "Normal Q–Q" not in client.get(f"{model}/plot.svg?only=smooths").text
    assert client.get(f"{model}/plot.svg?only=curves").status_code == 422
