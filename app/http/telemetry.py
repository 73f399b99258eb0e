"""The outermost layer: a request id, a line in the log, a timing, and the reply to an error."""

import re
from random import getrandbits
from time import perf_counter

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import logs
from app.http.access import HEALTH
from app.http.problems import BUG, problem
from app.metrics import Metrics
from plm.errors import PlmError

_REQUEST_ID = re.compile(rb"[A-Za-z0-9._=-]{1,100}")
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE"}
_PROBES = {*HEALTH, "/metrics"}


class Telemetry:
    def __init__(self, app: ASGIApp, metrics: Metrics, access_log: bool) -> None:
        self._app = app
        self._metrics = metrics
        self._access_log = access_log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = perf_counter(), 0
        # Made once for all layers: Starlette's `Headers` searches the list at every lookup.
        headers = scope["plm.headers"] = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if not (request_id and _REQUEST_ID.fullmatch(request_id)):
            request_id = b"%024x" % getrandbits(96)
        logs.request_id.set(request_id.decode())

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", request_id),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        try:
            await self._app(scope, receive, send_marked)
        except Exception as error:
            response = _explain(scope, error)
            if not status:
                await response(scope, receive, send_marked)
        finally:
            self._record(scope, status, perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in _METHODS else "other"
        route = getattr(scope.get("route"), "path", "none")
        self._metrics.duration(method, route, status).observe(seconds)
        if self._access_log and (status != 200 or route not in _PROBES):
            logs.log(
                "info",
                "request",
                method=method,
                route=route,
                status=status,
                code=scope.get("plm.code"),
                ms=round(seconds * 1000, 2),
            )


def _explain(scope: Scope, error: Exception) -> Response:
    if isinstance(error, PlmError):
        return problem(scope, error)
    logs.log("error", "request failed", trace=logs.trace(error))
    return problem(scope, BUG, 500)
