"""The health probe, while other callers misuse their connections."""

import os
import resource
import socket
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress

import numpy as np

from benchmarks import traffic
from benchmarks.page import Section
from benchmarks.traffic import Call, connect
from tests.servers import PLM, Service

SECONDS = 15
MEMORY_CAP = 3 * 2**30
_PROBE = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"


def _cases() -> dict[str, tuple[bytes, int]]:
    """What each connection sends before it falls silent, and how many are opened."""
    body = traffic.as_json(
        {
            "model_id": "live",
            "interval": "prediction",
            "terms": True,
            "data": traffic.features(9000),
        }
    )
    predict = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    large = b"%bContent-Length: %d\r\n\r\n%b" % (predict, len(body), body)
    return {
        "None": (b"", 0),
        "Nothing sent": (b"", 12_000),
        "Half the headers, 60 KB": (_PROBE + b"X: " + b"a" * 60_000, 3_000),
        "A header of 8 MiB": (_PROBE + b"X: " + b"a" * 2**23, 500),
        "Most of a body of 0.5 MB": (large[:-1], 5_000),
        "10,000 pipelined requests": ((_PROBE + b"\r\n") * 10_000, 300),
        "Eight large predictions, never read": (large * 8, 30),
    }


def run() -> list[Section]:
    rows = [[name, case[1], *_measure(*case)] for name, case in _cases().items()]
    with tempfile.TemporaryDirectory() as folder:
        os.mkfifo(pipe := f"{folder}/pipe")
        reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
        blocked = ("sh", "-c", f"exec {PLM} serve 2>{pipe}")
        requests = b"GET /none HTTP/1.1\r\nHost: localhost\r\n\r\n" * 20
        rows.append(["A log that nobody reads", 3_000, *_measure(requests, 3_000, blocked)])
        os.close(reader)
    method = (
        f"The connections are opened evenly over {SECONDS} seconds, and kept open. Meanwhile "
        "`/healthz` is asked every 10 ms, each time on a new connection. The server has default "
        f"settings and {MEMORY_CAP // 2**30} GiB of address space."
    )
    header = ["Misuse", "Connections", "Probe p50, ms", "Probe p99, ms", "Server's peak, MiB"]
    return [Section("Misused connections", method, header, rows)]


def _measure(sent: bytes, count: int, command: tuple = (PLM, "serve")) -> list[float]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(folder, command=command) as service,
        ProcessPoolExecutor(1) as other,
    ):
        traffic.fit_call(5_000, "&alias=live").timed(connect(service.port))
        server, times, peak = service.processes()[0], [], 0
        server.rlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
        misuse = other.submit(_misuse, service.port, sent, count)
        while not misuse.done():
            start = time.perf_counter()
            status, _ = Call("/healthz", method="GET").send(connect(service.port))
            times.append(1000 * (time.perf_counter() - start))
            assert status == 200
            peak = max(peak, server.memory_info().rss / 2**20)
            time.sleep(0.01)
        misuse.result()
    return [*map(float, np.percentile(times, [50, 99])), peak]


def _misuse(port: int, sent: bytes, count: int) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    start = time.monotonic()
    with ExitStack() as stack:
        for number in range(count):
            time.sleep(max(0, start + SECONDS * number / count - time.monotonic()))
            line = stack.enter_context(socket.create_connection(("127.0.0.1", port), 0.3))
            with suppress(ConnectionError, TimeoutError):
                line.sendall(sent)
        time.sleep(max(0, start + SECONDS - time.monotonic()))
