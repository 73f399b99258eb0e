"""Data and short cuts for the service's tests."""

import socket
import subprocess
from contextlib import contextmanager, suppress
from http.client import HTTPResponse

import numpy as np
import orjson
import pandas as pd
import psutil
import pytest

from tests.servers import ROOT

BOSTON = (ROOT / "examples/boston.csv").read_bytes()
CSV = {"content-type": "text/csv"}
JSON = {"content-type": "application/json"}
FORMULA = "y ~ x + s(z)"
NEW_ROWS = {"x": [0.2, 0.7], "z": [0.3, 0.6]}


def sample(n=200, seed=0):
    rng = np.random.default_rng(seed)
    x, z = rng.random((2, n))
    y = 2 * x + np.sin(6 * z) + rng.normal(0, 0.5, n)
    return {"y": y.tolist(), "x": x.tolist(), "z": z.tolist()}


def as_csv(table):
    return pd.DataFrame(table).to_csv(index=False).encode()


def fit_request(n=200, seed=0, **options):
    return orjson.dumps({"formula": FORMULA, "data": sample(n, seed), **options})


def fit(client, headers=None, **options):
    reply = client.post("/fit", content=fit_request(**options), headers=JSON | (headers or {}))
    assert reply.status_code == 201, reply.text
    return reply.json()


def predict(client, model_id, data=NEW_ROWS, **options):
    return client.post("/predict", json={"model_id": model_id, "data": data, **options})


def refusal(reply, status, code=None):
    """Check that a reply is this problem document, and give its detail."""
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    problem = reply.json()
    assert problem["status"] == status
    assert code in (None, problem["code"]), problem
    return problem["detail"]


def pool_processes(service):
    found = []
    for child in service.processes()[1:]:
        with suppress(psutil.NoSuchProcess):
            found += [child] if "spawn_main" in " ".join(child.cmdline()) else []
    return found


@contextmanager
def held_upload(service, body, path="/fit"):
    """A JSON request that the service has begun to read. Gives a function that sends the body."""
    with socket.create_connection(("127.0.0.1", service.port), 60) as connection:
        connection.sendall(
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            f"Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n".encode()
        )
        assert connection.recv(1024).startswith(b"HTTP/1.1 100")

        def finish(content=body):
            connection.sendall(content)
            reply = HTTPResponse(connection)
            reply.begin()
            return reply.status, orjson.loads(reply.read())

        yield finish


def output_of(*command, **options):
    """Run a program that must succeed."""
    ended = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, **options
    )
    assert ended.returncode == 0, ended.stdout[-6000:] + ended.stderr[-6000:]
    return ended.stdout


def assert_holds(found, released):
    """Everything that the release answered is still there. Later releases may add fields."""
    if isinstance(released, dict):
        for name, value in released.items():
            assert_holds(found[name], value)
    elif isinstance(released, list):
        for pair in zip(found, released, strict=True):
            assert_holds(*pair)
    elif isinstance(released, float):
        assert found == pytest.approx(released, rel=1e-10)
    else:
        assert found == released
