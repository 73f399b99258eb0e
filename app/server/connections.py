"""Limits on a connection, which uvicorn leaves to a gateway.

Each connection looks at itself once a second, so a request pays for no timer.
"""

import math
import resource
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Any, Literal

from uvicorn.protocols.http.httptools_impl import (
    STATUS_LINE,
    HttpToolsProtocol,
    RequestResponseCycle,
)

from app.http.bodies import IN_MEMORY
from app.http.problems import MEDIA_TYPE, described
from app.logs import log
from app.replies import to_json
from app.settings import MIB, Settings
from plm.errors import PlmError

HEADER_BYTES = 64 * 1024
PIPELINED_REQUESTS = 128
KEEP_ALIVE_SECONDS = 95
"""Longer than a gateway keeps an idle connection, or it would reuse one as it closes."""
SPARE_FILES = 256
"""Descriptors that are kept for the database, the pool and uploads."""
_LINGER_SECONDS = 2
_CANDIDATES = 100
"""How many of the oldest connections are looked at for one to close."""

State = Literal["headers", "body", "working", "replying", "idle", "refused"]
Refusal = tuple[int, str, str]

_TOO_LARGE = (
    431,
    "headers_too_large",
    f"The path, query and headers are past the limit of {HEADER_BYTES:,} bytes. Send long options "
    "in the body.",
)
_TOO_MANY = 429, "too_many_requests", "Read the replies before sending more requests."
_TOO_SLOW = 408, "header_timeout", "The request's headers did not come in time."
_NO_ROOM = 503, "overloaded", "The service has too many connections. Try again shortly."
_MALFORMED = 400, "malformed_request", "The request is not valid HTTP/1.1."


@dataclass
class _Connections:
    """What the connections of one worker share. `open` is in order of age."""

    most: int
    most_held_bytes: int
    timeouts: dict[State, float]
    open: dict["LimitedConnection", None] = field(default_factory=dict)
    held_bytes: int = 0
    """The memory of unsent replies and unfinished bodies."""


@cache
def _connections() -> _Connections:
    settings = Settings()
    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return _Connections(
        min(settings.max_connections, max(files - SPARE_FILES, files // 2)),
        settings.queue_bytes,
        {
            "headers": settings.header_timeout_seconds,
            "body": math.inf,  # The route that reads it has a timeout, and explains it.
            "working": math.inf,
            "replying": settings.body_timeout_seconds,
            "idle": KEEP_ALIVE_SECONDS,
            "refused": _LINGER_SECONDS,
        },
    )


class LimitedConnection(HttpToolsProtocol):
    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._all = _connections()
        self._header_bytes = 0
        """Received since the last whole headers or piece of a body. Trailers count too."""
        self._refusal: Refusal | None = None
        self._answering: RequestResponseCycle | None = None
        self._held = self._body_bytes = self._drains = self._stalled_seconds = 0
        self._progress = self._position()
        self._timer = self.loop.call_later(1, self._check)
        self._all.open[self] = None
        if len(self._all.open) > self._all.most:
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        # uvicorn tells only the last of several pipelined requests.
        if self._answering and not self._answering.response_complete:
            self._answering.disconnected = True
            self._answering.message_event.set()
        super().connection_lost(exc)
        self._timer.cancel()
        self._leave()

    def data_received(self, data: bytes) -> None:
        if self._refusal:
            return
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > HEADER_BYTES and not self._refusal:
            self._refuse(_TOO_LARGE)

    def on_headers_complete(self) -> None:
        # The count may include some of the body, which came in the same read.
        if self._header_bytes > HEADER_BYTES or not self._header_bytes:
            size = len(self.url) + sum(len(name) + len(value) for name, value in self.headers)
            if size > HEADER_BYTES:
                self._stop_parsing(_TOO_LARGE)
        if len(self.pipeline) >= PIPELINED_REQUESTS:
            self._stop_parsing(_TOO_MANY)
        self._header_bytes = self._body_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        self._body_bytes += len(body)
        super().on_body(body)
        # uvicorn stops at 64 KiB to wake the route, which would only ask for the rest.
        if self._body_bytes <= IN_MEMORY and not self.pipeline:
            self.flow.resume_reading()

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        self.scope["plm.has_arrived"] = True  # type: ignore[typeddict-unknown-key]
        super().on_message_complete()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._answering = cycle
        super()._start_asgi_task(cycle, app)

    def resume_writing(self) -> None:
        self._drains += 1
        super().resume_writing()

    def send_400_response(self, msg: str) -> None:
        """uvicorn calls this when parsing fails, also because of `_stop_parsing`."""
        self._refuse(self._refusal or _MALFORMED)

    def _stop_parsing(self, refusal: Refusal) -> None:
        self._refusal = refusal
        raise ValueError(refusal)

    def _state(self) -> State:
        if self._refusal:
            return "refused"
        if self.transport.get_write_buffer_size():
            return "replying"
        if self.cycle and not self.cycle.response_complete:
            return "body" if self.cycle.more_body else "working"
        return "idle" if self.cycle and not self._header_bytes else "headers"

    def _position(self) -> tuple[object, ...]:
        """Changes when the caller has got somewhere. A trickle of bytes does not change it."""
        unsent = self.transport.get_write_buffer_size()
        received = self._body_bytes if (state := self._state()) == "body" else 0
        return state, self.cycle, self._drains, unsent // MIB, received // MIB

    def _check(self) -> None:
        self._timer = self.loop.call_later(1, self._check)
        shared, state, position = self._all, self._state(), self._position()
        # Past its first mebibyte a body goes to the disk.
        body = min(self._body_bytes, MIB) if state == "body" else 0
        held = body + self.transport.get_write_buffer_size()
        shared.held_bytes += held - self._held
        self._held = held
        self._stalled_seconds = self._stalled_seconds + 1 if position == self._progress else 0
        self._progress = position
        is_crowded = held and shared.held_bytes > max(shared.most_held_bytes, held)
        if self._stalled_seconds < (1 if is_crowded else shared.timeouts[state]):
            return
        if state == "headers" and self._header_bytes:
            self._refuse(_TOO_SLOW)
            return
        if held:
            log("info", "connection dropped", code="body_stalled" if body else "reply_not_read")
        self._drop()

    def _make_room(self) -> None:
        """Close an idle connection, or else the one that has stalled longest, to let probes in."""
        others = (each for each in self._all.open if each is not self)
        oldest = [each for each in islice(others, _CANDIDATES) if each._state() != "working"]
        if oldest:
            max(oldest, key=LimitedConnection._expendability)._drop()
        else:
            self._refuse(_NO_ROOM)

    def _expendability(self) -> tuple[bool, int]:
        return self._state() not in ("body", "replying"), self._stalled_seconds

    def _refuse(self, refusal: Refusal) -> None:
        status, code, message = refusal
        is_busy = self.pipeline or (self.cycle and not self.cycle.response_complete)
        self._refusal = refusal
        log("info", "connection refused", status=status, code=code)
        if is_busy:
            self._drop()
            return
        problem = described(PlmError(code, message), status)
        body = to_json(vars(problem) | {"request_id": None})
        headers = f"content-type: {MEDIA_TYPE}\r\ncontent-length: {len(body)}\r\nconnection: close"
        self.transport.write(b"%b%b\r\n\r\n%b" % (STATUS_LINE[status], headers.encode(), body))
        # Closing with input unread would reset the connection, and the caller might lose the reply.
        self.transport.write_eof()

    def _drop(self) -> None:
        """`close` would wait for ever for a reply to be read."""
        self._leave()
        self.transport.abort()

    def _leave(self) -> None:
        self._all.open.pop(self, None)
        self._all.held_bytes -= self._held
        self._held = 0
