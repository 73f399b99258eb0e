"""Five minutes of every kind of request at once, good and bad."""

import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from itertools import cycle

import numpy as np
import orjson

from benchmarks import traffic
from benchmarks.page import Section
from benchmarks.traffic import Call, connect, sampling
from tests.servers import Service

MINUTES = 5


def run() -> list[Section]:
    replies = [Counter() for _ in range(MINUTES)]
    with tempfile.TemporaryDirectory() as folder, Service(folder) as service:
        traffic.fit_call(5_000, "&alias=live").timed(connect(service.port))
        callers = [*(_Caller(calls) for calls in _mixes()), _Publisher()]
        started = time.monotonic()

        def keep_calling(caller: "_Caller") -> None:
            connection = connect(service.port)
            while (minute := int((time.monotonic() - started) // 60)) < MINUTES:
                replies[minute].update(status // 100 for status in caller.turn(connection))

        server = service.processes()[0]
        with (
            sampling(lambda: server.memory_info().rss / 2**20, pause=1) as own,
            sampling(lambda: traffic.memory_mib(service), pause=1) as whole,
            ThreadPoolExecutor(len(callers)) as threads,
        ):
            list(threads.map(keep_calling, callers))
    memory = [[np.median(part) for part in np.array_split(run, MINUTES)] for run in (own, whole)]
    return [
        Section(
            "Five minutes of mixed load",
            "Five callers without a pause: small and large predictions, fits, comparisons, "
            "listings, reports, moves of an alias, deletions, and requests that are wrong on "
            "purpose. Memory is each minute's median.",
            ["Minute", "2xx", "4xx", "5xx", "Server, MiB", "With its pool, MiB"],
            [
                [minute + 1, counts[2], counts[4], counts[5], memory[0][minute], memory[1][minute]]
                for minute, counts in enumerate(replies)
            ],
        )
    ]


def _mixes() -> list[list[Call]]:
    pages = ["/models", "/models/live", "/diagnostics?model_id=live", "/metrics", "/readyz"]
    table = traffic.draw(2_000)
    return [
        [traffic.predict_call(1)] * 50 + [traffic.predict_call(1_000), traffic.arrow_call(10_000)],
        [
            *(Call(path, method="GET") for path in pages),
            traffic.predict_call(1, "nothing"),
            Call("/predict", b'{"model_id": "live", "data": {"a": [NaN'),
            Call("/predict", b'{"model_id": "live", "data": {"a": ["12x"]}}'),
        ],
        [
            traffic.predict_call(100_000),
            Call("/diagnostics", traffic.as_json({"model_id": "live", "data": table})),
            Call("/compare", traffic.as_json({"formula": traffic.FORMULA, "data": table})),
            Call("/models/live/report", method="GET"),
            Call("/models/live/export", method="GET"),
            Call("/fit?y=y", b"PAR1\x15 cut short", traffic.PARQUET),
        ],
        [traffic.fit_call(300_000, "&method=reml")],
    ]


class _Caller:
    def __init__(self, calls: list[Call]) -> None:
        self.calls = cycle(calls)

    def turn(self, connection: HTTPConnection) -> list[int]:
        return [next(self.calls).send(connection)[0]]


class _Publisher(_Caller):
    """Fits a model, promotes it, and deletes the one that it replaces."""

    def __init__(self) -> None:
        super().__init__([traffic.fit_call(5_000)])

    def turn(self, connection: HTTPConnection) -> list[int]:
        fitted, model = next(self.calls).send(connection)
        target = traffic.as_json({"model_id": orjson.loads(model)["id"]})
        moved, alias = Call("/aliases/live", target, method="PUT").send(connection)
        replaced = orjson.loads(alias)["previous_model_id"]
        return [fitted, moved, Call(f"/models/{replaced}", method="DELETE").send(connection)[0]]
