"""The service under large bodies, overload and a large catalog."""

import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from app.settings import Settings
from app.storage import Stores, schema
from benchmarks import rivals, traffic
from benchmarks.page import Section
from benchmarks.traffic import Call, connect, sampling
from tests.servers import Service

HUGE_ROWS = 5_700_000
"""About 200 MB of JSON."""
OVERLOAD_SECONDS = 25


def run() -> list[Section]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Service(folder / "plm") as ours, rivals.mlserver(folder / "mlserver") as theirs:
            traffic.fit_call(5_000, "&alias=live").timed(connect(ours.port))
            probes = _probes(ours, theirs)
        with Service(folder / "plm") as ours:
            overload = _overload(ours)
        return [probes, overload, _catalog(folder)]


def _probing(port: int, path: str):
    connection, probe = connect(port), Call(path, method="GET")
    return sampling(lambda: 1e3 * probe.timed(connection), pause=0.01)


def _probes(ours: Service, theirs: rivals.Rival) -> Section:
    def line(name: str, port: int, path: str, calls: list[Call]) -> list[object]:
        with _probing(port, path) as waits, ThreadPoolExecutor(len(calls)) as threads:
            list(threads.map(lambda call: call.timed(connect(port)), calls))
        return [name, len(waits), np.percentile(waits, 99, method="higher"), max(waits)]

    huge = traffic.predict_call(HUGE_ROWS)
    size = f"{len(huge.body) / 1e6:.0f} MB"
    return Section(
        "Health probes under load",
        "A probe every 10 ms, one at a time, from the start of the load to its end.",
        ["Load", "Probes", "p99, ms", "Longest, ms"],
        [
            line(f"`/predict` with {size} of JSON", ours.port, "/healthz", [huge]),
            line(
                "8 fits of 10⁶ rows at once", ours.port, "/healthz", [traffic.fit_call(10**6)] * 8
            ),
            line(
                f"MLServer, with the same {size}",
                theirs.port,
                "/v2/health/live",
                [rivals.mlserver_call(traffic.features(HUGE_ROWS))],
            ),
        ],
    )


def _overload(ours: Service) -> Section:
    call = traffic.fit_call(200_000, "&method=reml&cv=5")

    def send(_: object) -> int:
        return call.send(connect(ours.port))[0]

    def line(name: str, offer: Callable[[ThreadPoolExecutor], list[int]]) -> tuple[float, list]:
        started = time.perf_counter()
        with (
            sampling(lambda: traffic.memory_mib(ours), pause=0.2) as memory,
            _probing(ours.port, "/healthz") as waits,
            ThreadPoolExecutor(200) as threads,
        ):
            statuses = Counter(offer(threads))
        rate = statuses[201] / (time.perf_counter() - started)
        counts = [statuses.pop(201, 0), statuses.pop(503, 0), statuses.total()]
        peaks = [max(half) for half in np.array_split(memory, 2)]
        return rate, [name, rate, *counts, *peaks, np.percentile(waits, 99)]

    def arrivals(rate: float):
        started = time.perf_counter()
        for number in range(round(rate * OVERLOAD_SECONDS)):
            time.sleep(max(0, started + number / rate - time.perf_counter()))
            yield number

    with ThreadPoolExecutor() as threads:
        list(threads.map(send, range(8)))  # Starts the pool's processes.
    capacity, full = line("All it can take", lambda threads: list(threads.map(send, range(24))))
    _, flooded = line(
        "10 times that", lambda threads: list(threads.map(send, arrivals(10 * capacity)))
    )
    return Section(
        "Overload",
        f"Cross-validated `reml` fits of 200,000 rows, {len(call.body) / 1e6:.0f} MB each. The "
        f"second line offers them at ten times the first line's rate for {OVERLOAD_SECONDS} s. "
        "Memory is the peak over all processes, in each half of the run.",
        [
            "Load",
            "Fits/s",
            "201",
            "503",
            "Other",
            "MiB, first half",
            "Second half",
            "Probe p99, ms",
        ],
        [full, flooded],
    )


def _catalog(folder: Path) -> Section:
    sizes = (100, 100_000)
    with Service(folder / "few") as few, Service(folder / "many") as many:
        calls = [_fill(service, size) for service, size in zip((few, many), sizes, strict=True)]
        connections = [connect(few.port), connect(many.port)]
        lines = []
        for name in calls[0]:
            waits = [
                [side[name][turn].timed(to) for side, to in zip(calls, connections, strict=True)]
                for turn in range(100)
            ]
            small, large = 1e3 * np.median(waits, axis=0)
            lines.append([name, small, large, large / small])
    return Section(
        "Many stored models",
        "Medians of 100 requests, in ms, to two services in turn. Pages hold 20 models.",
        ["Request", *(f"{size:,} models" for size in sizes), "Ratio"],
        lines,
    )


def _fill(service: Service, size: int) -> dict[str, list[Call]]:
    """Store copies of one model, 20 of the oldest with a tag and a method of their own."""
    traffic.fit_call(500, "&alias=live").timed(connect(service.port))
    data_dir = Path(service.env["PLM_DATA_DIR"])
    (file,) = (data_dir / "files/models").iterdir()
    start = datetime.now(UTC) - timedelta(days=30)
    ids = [schema.new_id(start + timedelta(seconds=number)) for number in range(size)]
    for number, model_id in enumerate(ids):
        # Hard links save the space, and a file system allows only so many to one file.
        if number % 20_000 == 0:
            source = file.with_name(f"{model_id}.joblib")
            source.write_bytes(file.read_bytes())
        else:
            os.link(source, file.with_name(f"{model_id}.joblib"))
    rare = set(ids[:20])
    with Stores(Settings(data_dir=data_dir)).database.transaction() as connection:
        row = dict(connection.execute(schema.models.select()).mappings().one())
        connection.execute(
            schema.models.insert(),
            [row | {"id": key, "method": "reml" if key in rare else "select"} for key in ids],
        )
        connection.execute(
            schema.tags.insert(),
            [{"model_id": key, "tag": "rare" if key in rare else "common"} for key in ids],
        )

    def listing(query: str) -> list[Call]:
        return [Call(f"/models?limit=20&{query}", method="GET")] * 100

    return {
        "First page": listing(""),
        "A page halfway through": listing(f"cursor={ids[size // 2]}"),
        "By a common tag": listing("tag=common"),
        "By a rare tag": listing("tag=rare"),
        "By a rare method and a common family": listing("method=reml&family=gaussian"),
        "Predict, from the cache": [traffic.predict_call(1)] * 100,
        "Predict, from the disk": [traffic.predict_call(1, key) for key in ids[:: size // 100]],
    }
