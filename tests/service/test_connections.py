"""Callers that send too much, too little, or read nothing, and a log that nobody reads."""

import json
import os
import socket
import sys
import time
from contextlib import ExitStack, suppress
from http.client import HTTPResponse

import psutil
import pytest

from app.logs import BACKLOG_LINES
from app.server.connections import HEADER_BYTES
from app.settings import Settings
from tests.servers import PLM, Service, eventually, is_gone
from tests.service.support import output_of

PROBE = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
LARGE_FILE = b"GET /docs/static/swagger-ui-bundle.js HTTP/1.1\r\nHost: localhost\r\n\r\n"
UPLOAD = (
    b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    b"Content-Length: 900000\r\n\r\n"
)
MOST = 20


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = {"header_timeout_seconds": 1, "body_timeout_seconds": 1, "max_connections": MOST}
    with Service(tmp_path_factory.mktemp("strict"), **limits) as running:
        yield running


@pytest.fixture
def connect(strict):
    def opened(sent=b""):
        line = stack.enter_context(socket.create_connection(("127.0.0.1", strict.port), 20))
        line.sendall(sent)
        return line

    with ExitStack() as stack:
        yield opened


def reply_on(line):
    reply = HTTPResponse(line)
    reply.begin()
    return reply.status, json.loads(reply.read()).get("code")


def is_held(service, line):
    """Whether the server still has a descriptor for this connection."""
    held = psutil.Process(service.process.pid).net_connections()
    return line.getsockname() in [each.raddr for each in held]


@pytest.mark.parametrize(
    "headers",
    [b"X: " + b"a" * HEADER_BYTES, b"X: " + b"a" * 2**23, b"a: b\r\n" * 2**16 + b"a: b"],
    ids=["just past", "endless", "many"],
)
def test_headers_have_a_limit(connect, headers):
    line = connect(PROBE + b"\r\n")
    assert reply_on(line) == (200, None)
    line.sendall(PROBE + headers + b"\r\n\r\n")
    assert reply_on(line) == (431, "headers_too_large")


def test_the_limit_is_for_each_request_and_leaves_out_the_body(connect):
    line, body = connect(), b" " * 4 * HEADER_BYTES
    for _ in range(3):
        line.sendall(PROBE + b"X: %b\r\n" % (b"a" * (HEADER_BYTES - 200)))
        line.sendall(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        assert reply_on(line) == (200, None)


def test_trailers_have_the_limit_too(connect):
    start = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
    with pytest.raises(ConnectionError):
        connect(start + b"1\r\n{\r\n0\r\nX: " + b"a" * 2**25)


def test_what_is_not_http_gets_a_problem_document(connect):
    assert reply_on(connect(b"hello\r\n\r\n")) == (400, "malformed_request")


def test_silent_and_slow_callers_are_dropped_and_idle_ones_are_kept(strict, connect):
    silent, half, trickle, idle = connect(), connect(PROBE), connect(PROBE), connect()
    later_half = connect()
    for line in (idle, later_half):
        line.sendall(PROBE + b"Transfer-Encoding: chunked\r\n\r\n")
        assert reply_on(line) == (200, None)
        line.sendall(b"0\r\n\r\n")
    time.sleep(0.1)
    later_half.sendall(PROBE)
    while is_held(strict, silent):
        trickle.sendall(b"a")
        time.sleep(0.1)
    assert silent.recv(1) == b""
    for line in (half, trickle, later_half):
        assert reply_on(line) == (408, "header_timeout")
    idle.sendall(PROBE + b"\r\n")
    assert reply_on(idle) == (200, None)


def test_a_reply_that_is_never_read_is_dropped(strict, connect):
    line = connect(LARGE_FILE * 30)
    eventually(lambda: "reply_not_read" in strict.log(), 20)
    eventually(lambda: not is_held(strict, line), 5)
    assert "error" not in {event["level"] for event in strict.events()}


def test_requests_cannot_pile_up_behind_unread_replies(strict, connect):
    with suppress(ConnectionError):
        connect((PROBE + b"\r\n") * 10_000)
    eventually(lambda: "too_many_requests" in strict.log(), 5)


@pytest.mark.parametrize("sent", [b"", UPLOAD], ids=["silent", "no body"])
def test_a_probe_gets_in_when_every_connection_is_taken(strict, connect, sent):
    for _ in range(3 * MOST):
        connect(sent)
    assert reply_on(connect(PROBE + b"\r\n")) == (200, None)
    assert len(psutil.Process(strict.process.pid).net_connections()) <= MOST + 1


@pytest.mark.outside
def test_stalled_bodies_have_a_budget_of_memory(serve):
    service = serve(queue_bytes=10**6)
    with ExitStack() as stack:
        for _ in range(3):
            line = stack.enter_context(socket.create_connection(("127.0.0.1", service.port)))
            line.sendall(UPLOAD + b" " * 800_000)
        eventually(lambda: service.log().count("body_stalled") == 2, 10)
        assert service.client.get("/healthz").status_code == 200


@pytest.mark.outside
def test_a_log_that_nobody_reads_stops_nothing(serve, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    service = serve(command=("sh", "-c", f"exec {PLM} serve 2>{pipe}"))
    for _ in range(500):  # Twice what the pipe holds.
        assert service.client.get("/none", headers={"x-request-id": "a" * 100}).status_code == 404
    service.stop()
    os.close(reader)
    assert service.process.returncode == 0


def test_lines_past_the_backlog_are_counted():
    script = f"""
import json, os
from app.logs import log
reader, writer = os.pipe()
os.dup2(writer, 2)
for _ in range({3 * BACKLOG_LINES}):
    log("info", "line")
lines, written, dropped = os.fdopen(reader), 0, 0
while written + dropped < {3 * BACKLOG_LINES}:
    event = json.loads(next(lines))
    written, dropped = written + (event["event"] == "line"), dropped + event.get("count", 0)
print(written, dropped)
"""
    written, dropped = map(int, output_of(sys.executable, "-c", script, timeout=30).split())
    assert written + dropped == 3 * BACKLOG_LINES
    assert min(written, dropped) >= BACKLOG_LINES / 2


@pytest.mark.outside
def test_workers_end_when_their_parent_is_killed(serve):
    service = serve(workers=2)
    eventually(lambda: service.log().count("Application startup complete") == 2)
    main, *children = service.processes()
    main.kill()
    eventually(lambda: all(map(is_gone, children)), 10)


def test_the_port_variable_of_kubernetes_is_ignored(monkeypatch):
    monkeypatch.setenv("PLM_PORT", "tcp://127.0.0.1:80")
    assert Settings().port == 8000
    monkeypatch.setenv("PLM_PORT", "80")
    assert Settings().port == 80
