"""Tables, short cuts and more servers, for the tests and the study of scale."""

import io
import os
import re
from contextlib import ExitStack, contextmanager

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.servers import PLM, Server, Service, eventually

PARQUET = {"content-type": "application/vnd.apache.parquet"}
ASYNC = {"prefer": "respond-async"}
FORMULA = "y ~ x + s(z)"
SLOW = {"chunk_bytes": 1024}
"""With chunks of 42 rows, a fit of `long_table()` takes minutes. It takes a moment without."""
_ILL_CONDITIONED = {"gamma", "offset", "slopes", "selection"} | {
    f"derivative{part}" for part in ("", "_lower", "_upper")
}
"""Overlapping basis functions fix a curve far better than their weights, or its end slopes."""


def table(n=900, seed=0):
    """A column of each kind, gaps, ties in time, and levels that the first rows lack."""
    rng = np.random.default_rng(seed)
    x, z, u = rng.random((3, n))
    signal = x + np.sin(5 * z)
    latent = signal + rng.logistic(size=n)
    days = np.datetime64("2020-01-01") + rng.integers(n // 3, size=n)
    return pa.table(
        {
            "y": signal + rng.normal(0, 0.3 + x / 3),
            "x": pa.array(x, mask=np.arange(n) % 97 == 0),
            "z": z,
            "u": u,
            "w": rng.uniform(0.5, 2, n),
            "kind": np.where(np.arange(n) < n // 3, "q", rng.choice(["p", "q", "r"], n)),
            "firm": rng.integers(40, size=n),
            "day": pa.array(days, mask=np.arange(n) % 101 == 5),
            "step": np.arange(n),
            "event": latent > 1,
            "grade": np.digitize(latent, [0, 1.5]),
            "count": rng.poisson(np.exp(signal)),
        }
    )


def long_table():
    return table(400_000).select(["y", "x", "z"])


def as_parquet(rows, **options):
    content = io.BytesIO()
    pq.write_table(rows, content, **options)
    return content.getvalue()


def upload(client, rows):
    reply = client.post("/datasets", content=as_parquet(rows), headers=PARQUET)
    assert reply.status_code == 201, reply.text
    return reply.json()["id"]


def submit(client, path="/fit", headers=None, **body):
    reply = client.post(path, json={"formula": FORMULA, **body}, headers=ASYNC | (headers or {}))
    assert reply.status_code == 202, reply.text
    return reply.json()["id"]


def job_when(client, job_id, condition):
    def look():
        reply = client.get(f"/jobs/{job_id}")
        return reply.is_success and condition(reply.json()) and reply.json()

    return eventually(look, 120)


def finished(client, job_id):
    return job_when(client, job_id, lambda job: job["finished_at"])


def under_way(client, job_id, attempt=1):
    """Wait until that attempt has read some rows."""
    return job_when(client, job_id, lambda job: job["attempts"] == attempt and job["progress"] > 0)


def assert_agree(found, expected, tolerance=1e-9, place=""):
    """Two JSON documents: the same text, and numbers within `tolerance`, relative or absolute."""
    if isinstance(expected, bytes):
        found, expected = orjson.loads(found), orjson.loads(expected)
    if isinstance(expected, dict):
        # `read_as` tells how the table came, which is what differs between the two.
        assert found.keys() - {"read_as"} == expected.keys() - {"read_as"}, place
        for name in expected.keys() - {
            "read_as",
            "id",
            "model_id",
            "created_at",
            "provenance",
            "links",
        }:
            within = 1e-6 if name in _ILL_CONDITIONED else tolerance
            assert_agree(found[name], expected[name], within, f"{place}.{name}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), place
        for index, pair in enumerate(zip(found, expected, strict=True)):
            assert_agree(*pair, tolerance, f"{place}[{index}]")
    elif isinstance(expected, float):
        assert found == expected or found == pytest.approx(expected, tolerance, tolerance), (
            place,
            found,
            expected,
        )
    else:
        assert found == expected, place


class Worker(Service):
    """`plm worker`."""

    def __init__(self, folder, env=None, **settings):
        super().__init__(folder, env, (PLM, "worker"), **settings)
        self.is_ready = lambda: "worker started" in self.log()


@contextmanager
def dask_cluster(folder, workers, env=None):
    """A scheduler and its one-thread workers, every port on loopback. The first has `address`."""
    dask = PLM.with_name("dask")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"} | (env or {})
    with ExitStack() as stack:

        def launch(name, command, sign):
            made = Server(
                [dask, *command, *local], folder / name, lambda: sign in made.log(), env=env
            )
            stack.callback(made.launch().stop)
            return made

        scheduler = launch("scheduler", ["scheduler", "--port", 0], "Scheduler at")
        scheduler.address = re.search(r"at: +(tcp://\S+)", scheduler.wait_until_ready().log())[1]
        command = ["worker", scheduler.address, "--nthreads", 1, "--no-nanny"]
        others = [launch(f"worker-{number}", command, "Registered to") for number in range(workers)]
        yield [scheduler, *(worker.wait_until_ready() for worker in others)]
