"""Overload, time limits, dying processes, and signals, each on a running service."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from tests.servers import Service, eventually, is_gone
from tests.service.support import (
    JSON,
    fit,
    fit_request,
    held_upload,
    pool_processes,
    predict,
    refusal,
)

LARGE = fit_request(25_000)
ENDLESS = fit_request(2_000, method="reml", k=1_000, cv=100)
LIMIT = 2 * len(LARGE)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A service with one process, a queue of one, and tight limits."""
    with Service(
        tmp_path_factory.mktemp("small"),
        pool_size=1,
        queue_size=1,
        queue_bytes=LIMIT,
        max_body_bytes=LIMIT,
        time_limit_seconds=2,
        body_timeout_seconds=1.5,
    ) as running:
        fit(running.client, alias="standing")
        yield running


def post_fit(service, content):
    return service.client.post("/fit", content=content, headers=JSON)


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_body_past_the_limit_is_refused(small, is_chunked):
    content = b" " * (LIMIT + 1)
    reply = post_fit(small, iter([content]) if is_chunked else content)
    assert f"{LIMIT:,}" in refusal(reply, 413, "body_too_large")


def test_a_full_queue_refuses_heavy_work_and_answers_the_rest(small):
    with held_upload(small, LARGE) as first, held_upload(small, LARGE) as second:
        reply = post_fit(small, fit_request())
        refusal(reply, 503, "overloaded")
        assert int(reply.headers["retry-after"]) > 0
        assert predict(small.client, "standing").status_code == 200
        assert (first()[0], second()[0]) == (201, 201)
    fit(small.client)


def test_the_queue_bounds_bytes_and_a_stalled_upload_loses_its_place(small):
    with held_upload(small, b" " * LIMIT) as finish:
        refusal(post_fit(small, LARGE), 503, "overloaded")
        status, problem = finish(b"{")
    assert (status, problem["code"]) == (408, "body_timeout")
    assert post_fit(small, LARGE).status_code == 201


def test_the_time_limit_ends_the_process_and_stores_nothing(small):
    before = small.client.get("/models").json()
    (process,) = pool_processes(small)
    assert "2 seconds" in refusal(post_fit(small, ENDLESS), 422, "time_limit")
    eventually(lambda: is_gone(process), 5)
    assert small.client.get("/models").json() == before


def test_a_killed_process_fails_one_request_and_is_replaced(small):
    fit(small.client)
    (process,) = pool_processes(small)
    idle = process.cpu_times().user
    with ThreadPoolExecutor() as threads:
        doomed = threads.submit(post_fit, small, ENDLESS)
        eventually(lambda: process.cpu_times().user > idle + 0.1)
        with held_upload(small, LARGE) as waiting:
            process.kill()
            assert waiting()[0] == 201
    refusal(doomed.result(), 503, "process_died")


def test_a_process_killed_while_idle_fails_nothing(small):
    fit(small.client)
    (process,) = pool_processes(small)
    process.kill()
    eventually(lambda: not process.is_running())
    assert fit(small.client)["n"] == 200


def test_sigterm_finishes_what_is_in_flight_and_leaves_no_process(serve):
    service = serve()
    fit(service.client)
    processes = service.processes()
    with held_upload(service, LARGE) as finish:
        os.killpg(service.process.pid, signal.SIGTERM)
        eventually(lambda: "Waiting for connections" in service.log())
        status, document = finish()
    assert (status, document["n"]) == (201, 25_000)
    assert service.process.wait(30) == 0
    eventually(lambda: all(map(is_gone, processes)), 10)
    assert {event["level"] for event in service.events()} == {"info"}


def test_after_kill_9_every_model_that_got_a_201_predicts_bit_for_bit(serve):
    service, promised = serve(pool_size=1), {}

    def stream(first_seed):
        with suppress(httpx.TransportError):
            for seed in range(first_seed, first_seed + 10_000):
                model_id = fit(service.client, seed=seed)["id"]
                promised[model_id] = None
                promised[model_id] = predict(service.client, model_id, interval="prediction").text

    with ThreadPoolExecutor() as threads:
        streams = [threads.submit(stream, seed) for seed in (0, 10_000, 20_000)]
        eventually(lambda: len(promised) >= 12 or any(item.done() for item in streams))
        (process,) = pool_processes(service)
        service.process.kill()
    assert [item.result() for item in streams] == [None] * 3
    eventually(lambda: is_gone(process), 10)

    service.start()
    listed = {item["id"] for item in service.client.get("/models?limit=1000").json()["items"]}
    assert listed >= promised.keys()
    for model_id in listed:
        reply = predict(service.client, model_id, interval="prediction")
        assert reply.status_code == 200
        assert promised.get(model_id) in (None, reply.text)
