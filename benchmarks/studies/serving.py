"""Serving from one worker with default settings, beside MLServer and a bare FastAPI route."""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import rivals, traffic
from benchmarks.page import Section
from benchmarks.peers import gamrs_seconds
from benchmarks.traffic import Call, connect, hammer
from tests.servers import Server, Service

ROUNDS = 3
BATCH = 10_000
FIT_ROWS = 1_000_000


def run() -> list[Section]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours, theirs = Service(folder / "plm"), rivals.mlserver(folder / "mlserver")
        with ours:
            traffic.fit_call(5_000, "&alias=live").timed(connect(ours.port))
        ours.is_ready = lambda: ours.client.get("/v2/models/live/ready").is_success
        starting = _starting(ours, theirs)
        tuned = rivals.mlserver(folder / "tuned", tuned=True)
        with ours, theirs, tuned, rivals.bare_route(folder / "bare") as bare:
            return [
                _predicting(ours.port, theirs.port, tuned.port, bare.port),
                _fitting(ours),
                starting,
            ]


def _predicting(ours: int, theirs: int, tuned: int, bare: int) -> Section:
    def measure(calls: list[tuple[int, Call]], connections: int) -> np.ndarray:
        for port, call in calls:
            call.timed(connect(port))
        rounds = [[hammer(*call, connections, 3) for call in calls] for _ in range(ROUNDS)]
        return np.median(rounds, axis=0).T

    def json_calls(rows: int) -> list[tuple[int, Call]]:
        return [
            (ours, traffic.predict_call(rows)),
            (theirs, rivals.mlserver_call(traffic.features(rows))),
            (tuned, rivals.mlserver_call(traffic.features(rows), tuned=True)),
            (bare, traffic.predict_call(rows)),
        ]

    def line(name: str, own: float, *peers: float) -> list[object]:
        return [name, own, *(cell for peer in peers for cell in (peer, own / peer))]

    rates, p99 = measure(json_calls(1), connections=16)
    batches = [*json_calls(BATCH), (ours, traffic.arrow_call(BATCH))]
    *in_json, in_arrow = BATCH * measure(batches, connections=4)[0]
    return Section(
        "Predicting over HTTP",
        f"`{traffic.FORMULA}`, by alias, on one worker with default settings, which log and count "
        "every request. MLServer 1.7 serves a scikit-learn spline pipeline on named columns, with "
        "its defaults but for `parallel_workers=0`. Tuned, it takes one unnamed matrix and logs "
        "nothing. The bare route is FastAPI, pydantic and numpy, and logs nothing. Each ratio is "
        "ours over the peer to its left. Load is from wrk, on 16 connections for one row and 4 "
        f"for batches; medians of {ROUNDS} turns. The peers take no Arrow, so that line has their "
        "JSON.",
        ["", "plm-service", "MLServer", "Ratio", "MLServer, tuned", "Ratio", "Bare route", "Ratio"],
        [
            line("One row, requests/s", *rates),
            line("One row, p99 in ms", *p99),
            line(f"{BATCH:,} rows in JSON, rows/s", *in_json),
            line(f"{BATCH:,} rows in Arrow, rows/s", in_arrow, *in_json[1:]),
        ],
    )


def _fitting(ours: Service) -> Section:
    call, connection = traffic.fit_call(FIT_ROWS), connect(ours.port)
    first = call.timed(connection)
    later = float(np.median([call.timed(connection) for _ in range(5)]))
    gamrs = gamrs_seconds(traffic.draw(FIT_ROWS), "y", ["a", "b", "c"], ["z"])
    return Section(
        "Fitting over HTTP",
        f"`/fit` on {FIT_ROWS:,} rows of Parquet: upload, reading, search, diagnostics and a "
        "synced file. gamrs fits the same columns in memory with k = 10, and does nothing else. "
        "Its time is its best. Both fit on one thread, and we read and hash the file on two.",
        ["", "plm-service, ms", "gamrs, ms", "Times faster"],
        [
            ["Median of 5", 1e3 * later, 1e3 * gamrs, gamrs / later],
            ["The first, on the spare pool process", 1e3 * first, None, None],
        ],
    )


def _starting(ours: Service, theirs: Server) -> Section:
    def start(server: Server, call: Call) -> tuple[float, float]:
        started = time.perf_counter()
        with server:
            seconds = time.perf_counter() - started
            call.timed(connect(server.port))
            time.sleep(5)
            return seconds, traffic.memory_mib(server)

    pair = [(ours, traffic.predict_call(1)), (theirs, rivals.mlserver_call(traffic.features(1)))]
    seconds, memory = np.median([[start(*side) for side in pair] for _ in range(ROUNDS)], axis=0).T
    with ours:
        traffic.fit_call(5_000).timed(connect(ours.port))
        with_pool = traffic.memory_mib(ours)
    return Section(
        "Starting and idling",
        "From the command to one loaded model, and the proportional set size of all processes "
        "after one prediction. Ours includes the spare pool process, which "
        "`PLM_POOL_SPARE=false` leaves out.",
        ["", "plm-service", "MLServer", "Ratio"],
        [
            ["Ready, s", *seconds, seconds[0] / seconds[1]],
            ["Idle, MiB", *memory, memory[0] / memory[1]],
            ["Just after a fit, MiB", with_pool, None, None],
        ],
    )
