"""Requests, load and measurements that the studies of the running service share."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import orjson
import psutil
import pyarrow as pa
import pyarrow.parquet

from tests.servers import Server

FORMULA = "y ~ a + b + c + s(z)"
JSON = "application/json"
ARROW = "application/vnd.apache.arrow.stream"
PARQUET = "application/vnd.apache.parquet"

Table = dict[str, np.ndarray]


def draw(rows: int, seed: int = 0) -> Table:
    generator = np.random.default_rng(seed)
    a, b, c, z = generator.random((4, rows))
    y = 2 * a - b + c / 2 + np.sin(6 * z) + generator.normal(0, 0.5, rows)
    return dict(zip("abczy", np.round([a, b, c, z, y], 6), strict=True))


def features(rows: int) -> Table:
    return {name: column for name, column in draw(rows, seed=1).items() if name != "y"}


@dataclass(frozen=True)
class Call:
    """A request, encoded beforehand so that sending it costs the client next to nothing."""

    path: str
    body: bytes | None = None
    media_type: str = JSON
    accept: str = "*/*"
    method: str = "POST"
    headers: dict[str, str] = field(default_factory=dict)

    def send(self, connection: HTTPConnection) -> tuple[int, bytes]:
        headers = {"Content-Type": self.media_type, "Accept": self.accept, **self.headers}
        connection.request(self.method, self.path, self.body, headers)
        reply = connection.getresponse()
        return reply.status, reply.read()

    def timed(self, connection: HTTPConnection) -> float:
        started = time.perf_counter()
        status, content = self.send(connection)
        assert status < 300, content
        return time.perf_counter() - started


def connect(port: int) -> HTTPConnection:
    return HTTPConnection("127.0.0.1", port, timeout=600)


def as_json(value: object) -> bytes:
    return orjson.dumps(value, np.ndarray.tolist, orjson.OPT_SERIALIZE_NUMPY)


def as_parquet(columns: Table) -> bytes:
    sink = pa.BufferOutputStream()
    pyarrow.parquet.write_table(pa.table(columns), sink)
    return sink.getvalue().to_pybytes()


def as_arrow(columns: Table) -> bytes:
    table, sink = pa.table(columns), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def fit_call(rows: int, query: str = "") -> Call:
    return Call(f"/fit?y=y&x=a&x=b&x=c&z=z{query}", as_parquet(draw(rows)), PARQUET)


def predict_call(rows: int, model: str = "live") -> Call:
    return Call("/predict", as_json({"model_id": model, "data": features(rows)}))


def arrow_call(rows: int) -> Call:
    return Call("/predict?model_id=live", as_arrow(features(rows)), ARROW, ARROW)


def tensors(columns: Table) -> list[dict[str, object]]:
    """The inputs of an Open Inference Protocol request, in JSON."""
    text = {"datatype": "BYTES", "parameters": {"content_type": "str"}}
    return [
        {"name": name, "shape": values.shape, "datatype": "FP64", "data": values.ravel()}
        | (text if values.dtype.kind == "U" else {})
        for name, values in columns.items()
    ]


def memory_mib(server: Server) -> float:
    """Proportional set size of all a server's processes, in which what they share counts once."""
    total = 0
    for process in server.processes():
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20


@contextmanager
def sampling(measure: Callable[[], float], pause: float) -> Iterator[list[float]]:
    """Take a measurement again and again, in a thread, while the block runs."""
    values: list[float] = []
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(pause):
            values.append(measure())

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield values
        assert thread.is_alive(), "a measurement failed"
    finally:
        done.set()
        thread.join()


_WRK_SCRIPT = """
wrk.method, wrk.body = "POST", io.open("body", "rb"):read("*a")
wrk.headers["Content-Type"], wrk.headers["Accept"] = os.getenv("TYPE"), os.getenv("ACCEPT")
function done(summary, latency)
  local failed = summary.errors
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e3,
        failed.status + failed.connect + failed.read + failed.write + failed.timeout)
end
"""


def hammer(port: int, call: Call, connections: int, seconds: int) -> tuple[float, float]:
    """Requests a second, and the 99th percentile in milliseconds, by wrk."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "body").write_bytes(call.body)
        Path(folder, "post.lua").write_text(_WRK_SCRIPT)
        flags = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", "-spost.lua"]
        report = subprocess.check_output(
            ["wrk", *flags, f"http://127.0.0.1:{port}{call.path}"],
            cwd=folder,
            env=os.environ | {"TYPE": call.media_type, "ACCEPT": call.accept},
        )
    rate, p99, failed = map(float, report.splitlines()[-1].split())
    assert not failed, report
    return rate, p99
