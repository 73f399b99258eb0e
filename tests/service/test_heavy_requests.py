"""What bounds a heavy request: its reply's size, its place in the queue, and its caller."""

import socket
from contextlib import ExitStack, contextmanager
from http.client import HTTPResponse

import numpy as np
import pyarrow as pa
import pytest

from tests.servers import Service, eventually, is_gone
from tests.service.support import (
    BOSTON,
    CSV,
    JSON,
    NEW_ROWS,
    fit,
    fit_request,
    pool_processes,
    refusal,
)

ARROW = {"content-type": "application/vnd.apache.arrow.stream"}
MIB = 2**20


@pytest.fixture(scope="module")
def lone(tmp_path_factory):
    """One pool process, a queue of 8 MiB, and a `TMPDIR` too long for the path of a socket."""
    folder = tmp_path_factory.mktemp("lone")
    (temporary := folder / ("long" * 40)).mkdir()
    with Service(folder, {"TMPDIR": str(temporary)}, pool_size=1, queue_bytes=8 * MIB) as running:
        fit(running.client, alias="standing")
        yield running


@contextmanager
def posted(service, framing, body):
    """A JSON request to `/fit` on a connection of its own, which the test may finish or drop."""
    with socket.create_connection(("127.0.0.1", service.port), 60) as connection:
        head = (
            f"POST /fit HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n{framing}"
        )
        connection.sendall(f"{head}\r\n\r\n".encode() + body)
        yield connection


def chunk(content):
    return b"%x\r\n%b\r\n" % (len(content), content)


@contextmanager
def endless_fit(service, **options):
    """Gives the process, once it is at work."""
    fit(service.client)
    (process,) = pool_processes(service)
    idle = process.cpu_times().user
    body = fit_request(2_000, method="reml", k=1_000, cv=100, **options)
    with posted(service, f"Content-Length: {len(body)}", body):
        eventually(lambda: process.cpu_times().user > idle + 0.1)
        yield process


def repeat_key(client, rows, length):
    note = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), ["n" * length])
    table = pa.table({"x": np.zeros(rows), "z": np.full(rows, 0.5), "note": note})
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table)
    content = sink.getvalue().to_pybytes()
    return client.post("/predict?model_id=standing&keys=note", content=content, headers=ARROW)


def test_large_bodies_and_uploads_reach_the_pool_under_a_long_tmpdir(lone):
    assert fit(lone.client, n=25_000)["n"] == 25_000
    assert lone.client.post("/datasets", content=BOSTON, headers=CSV).json()["rows"] == 506
    assert lone.client.post("/datasets", files={"data": BOSTON}).json()["rows"] == 506


def test_keys_go_to_the_pool_or_are_refused_by_the_size_of_the_reply(lone):
    (process,) = pool_processes(lone)
    written = process.io_counters().write_chars
    assert repeat_key(lone.client, 100, 1_000).json()["keys"]["note"] == ["n" * 1_000] * 100
    assert process.io_counters().write_chars == written
    assert repeat_key(lone.client, 6_000, 1_000).json()["keys"]["note"] == ["n" * 1_000] * 6_000
    assert process.io_counters().write_chars > written + 6_000_000
    refusal(repeat_key(lone.client, 300_000, 2_000), 422, "reply_too_large")


@pytest.mark.parametrize("accept", ["application/json", "text/csv", ARROW["content-type"]])
def test_a_key_past_64_bits_comes_back_whole(lone, accept):
    rows = {"x": [0, 0], "z": [0.5, 0.5], "id": [98765432109876543210, 1]}
    request = {"model_id": "standing", "keys": "id", "data": rows}
    reply = lone.client.post("/predict", json=request, headers={"accept": accept})
    assert b"98765432109876543210" in reply.raise_for_status().content


def test_a_chunked_body_is_booked_at_the_bytes_that_have_come(lone):
    with ExitStack() as stack:
        start = chunk(fit_request() + b" " * (3 * MIB // 2))
        uploads = [
            stack.enter_context(posted(lone, "Transfer-Encoding: chunked", start)) for _ in range(3)
        ]
        fit(lone.client)
        too_much = iter([b" " * MIB] * 12)
        refusal(lone.client.post("/fit", content=too_much, headers=JSON), 503, "overloaded")
        for connection in uploads:
            connection.sendall(chunk(b""))
            (reply := HTTPResponse(connection)).begin()
            assert reply.status == 201


def test_a_fit_stops_when_its_caller_hangs_up_and_moves_no_alias(lone):
    before = lone.client.get("/aliases/standing").json()
    with endless_fit(lone, alias="standing") as process:
        pass
    eventually(lambda: is_gone(process), 5)

    # A fit that ends before anyone has looked for its caller is not stored either.
    newest = fit(lone.client)["id"]
    quick = fit_request(alias="standing", cv=5)
    with posted(lone, f"Content-Length: {len(quick)}", quick):
        pass
    eventually(lambda: lone.log().count("disconnected") == 2)
    assert lone.client.get("/models").json()["items"][0]["id"] == newest
    assert lone.client.get("/aliases/standing").json() == before


def test_no_process_outlives_kill_9_of_the_server(lone):
    with endless_fit(lone):
        processes = lone.processes()
        lone.process.kill()
        eventually(lambda: all(map(is_gone, processes)), 10)
    lone.start()


LONG = "ab" * 90
COSTLY = {
    "a near miss among long names": (
        "/predict",
        {"keys": LONG + "?", "data": NEW_ROWS | {f"{LONG}{i}": [1] for i in range(4_000)}},
    ),
    "a long list of wrong tensors": ("/v2/models/standing/infer", {"inputs": [{}] * 300_000}),
}


@pytest.mark.parametrize("name", COSTLY)
def test_a_request_that_is_costly_to_refuse_costs_the_server_little(lone, name):
    path, request = COSTLY[name]
    server = lone.processes()[0]
    before = server.cpu_times().user
    refusal(lone.client.post(path, json={"model_id": "standing", **request}), 422)
    assert server.cpu_times().user - before < 1


def test_an_idle_process_gives_way_to_a_spare_that_is_ready_for_work(serve):
    service = serve(pool_idle_seconds=0.2)
    (first,) = eventually(lambda: pool_processes(service))
    fit(service.client)
    eventually(lambda: is_gone(first))
    (spare,) = eventually(lambda: pool_processes(service))
    eventually(lambda: any("matplotlib" in part.path for part in spare.memory_maps()))
    assert pool_processes(service) == [spare]
