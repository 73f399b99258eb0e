"""`deploy/nginx.conf` on a real nginx: request ids, and replicas that move."""

import socket
import threading
from socketserver import BaseRequestHandler, UDPServer

import httpx
import pytest

from tests.servers import Nginx, Service, eventually

pytestmark = pytest.mark.outside


class Answer(BaseRequestHandler):
    """Answers every DNS question for an IPv4 address with the server's `address`."""

    def handle(self):
        query, line = self.request
        is_ipv4 = query[-4:-2] == b"\0\1"
        header = query[:2] + b"\x81\x80\0\1\0" + bytes([is_ipv4]) + bytes(4)
        record = b"\xc0\x0c\0\1\0\1\0\0\0\1\0\4" + socket.inet_aton(self.server.address)
        line.sendto(header + query[12:] + record * is_ipv4, self.client_address)


@pytest.fixture
def dns():
    with UDPServer(("127.0.0.1", 0), Answer) as server:
        server.address = "127.0.0.1"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_the_callers_request_id_reaches_the_service(service, program, tmp_path):
    program("nginx")
    with Nginx(tmp_path, service) as gateway, httpx.Client(trust_env=False) as client:
        url = f"{gateway.url}/models/none"
        assert client.get(url, headers={"x-request-id": "own-7"}).json()["request_id"] == "own-7"
        for headers in ({}, {"x-request-id": "not an id"}):
            assert len(client.get(url, headers=headers).json()["request_id"]) == 32
        assert client.get(url, headers={"x-long": "a" * 30_000}).status_code == 404


def test_a_replica_at_a_new_address_is_found(serve, program, dns, tmp_path):
    program("nginx")
    old = serve()
    with Nginx(tmp_path, old, dns.server_address[1]) as gateway:
        old.stop()
        new = Service(tmp_path / "new", host="127.0.0.2", port=old.port)
        new.is_ready = lambda: "Uvicorn running" in new.log()
        with new, httpx.Client(trust_env=False) as client:
            assert client.get(f"{gateway.url}/healthz").status_code == 502
            dns.address = "127.0.0.2"
            eventually(lambda: client.get(f"{gateway.url}/healthz").is_success, 10)
