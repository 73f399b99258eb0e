"""OpenTelemetry, against a collector on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

pytestmark = pytest.mark.outside


@pytest.fixture
def collector():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received += self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received = b""
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("settings", [{}, {"tracing": True}])
def test_spans_are_sent_only_when_asked_for(serve, collector, settings):
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}"}
    service = serve(env=env, **settings)
    service.client.post("/predict", json={"model_id": "private"})
    service.stop()
    assert (b"POST /predict" in collector.received) == bool(settings)
    assert b"private" not in collector.received
