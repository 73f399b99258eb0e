"""The outermost layer: a request id, a line in the log, a timing, and the last word on bugs."""

import re
from random import getrandbits
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import logs
from app.http.problems import problem
from app.metrics import Metrics
from plm.errors import PlmError

_REQUEST_ID = re.compile(rb"[A-Za-z0-9._=-]{1,100}")
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE"}
_PROBES = {"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready", "/metrics"}
_BUG = PlmError("internal_error", "The service failed. Its log has the cause, by `request_id`.")


class Observing:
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
            logs.log("error", "request failed", trace=logs.trace(error))
            if not status:
                await problem(scope, _BUG, 500)(scope, receive, send_marked)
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
