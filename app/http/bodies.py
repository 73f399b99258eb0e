"""Receiving a body: within its limit, in good time, and never a large one into memory."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import IO, TypeVar

from anyio import to_thread
from starlette.requests import Request

from app.errors import Stalled, TooLarge, disk_errors
from app.http.access import has_full_key
from app.intake import Payload
from app.services import Services
from app.settings import MIB
from app.tables import UnsupportedFormat

Result = TypeVar("Result")

IN_MEMORY = MIB
"""The largest body that the server holds itself. A larger one is spooled, for the pool to read."""


def header(request: Request, name: bytes) -> str:
    value: bytes = request.scope["plm.headers"].get(name, b"")
    return value.decode("latin-1")


class Body:
    """The body of a request, read at most once. `limit` is PLM_MAX_BODY_BYTES unless given."""

    def __init__(self, request: Request, limit: int | None = None) -> None:
        self._request = request
        self._services = Services.of(request)
        self._limit = limit or self._services.settings.max_body_bytes
        self._held: list[bytes] = []
        self._received = 0
        self._has_more = True
        length = header(request, b"content-length")
        self._declared = int(length) if length.isdecimal() else None
        self._check_size(self._declared or 0)
        if header(request, b"content-encoding") not in ("", "identity"):
            raise UnsupportedFormat(
                "unsupported_encoding",
                "`Content-Encoding` is not supported. For a smaller request, send Parquet.",
            )

    async def small(self, most: int = IN_MEMORY) -> Payload | None:
        """The whole request, unless its body has more than `most` bytes."""
        if (self._declared or 0) > most:
            return None
        await self._receive_past(most)
        return None if self._received > most else self._payload(b"".join(self._held))

    async def chunks(self) -> AsyncIterator[list[bytes]]:
        """All of the body, about a mebibyte at a time."""
        while self._has_more or self._held:
            await self._receive_past(self._received + IN_MEMORY)
            batch, self._held = self._held, []
            yield batch

    @asynccontextmanager
    async def spooled(self, book: Callable[[int], None] | None = None) -> AsyncIterator[IO[bytes]]:
        """The body in a file with no name, so that not even a crash leaves rows on the disk."""
        with disk_errors():
            file = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            with disk_errors():
                async for batch in self.chunks():
                    if book:
                        book(self._received)
                    await to_thread.run_sync(file.writelines, batch)
                file.flush()
            yield file
        finally:
            with suppress(OSError):  # On a full disk, closing fails as the write did.
                await to_thread.run_sync(file.close)

    async def in_pool(self, task: Callable[..., Result], *arguments: object) -> Result:
        """Run `task(stores, payload, *arguments)` in the pool. A large body needs a place first."""
        pool, payload = self._services.pool, await self.small()
        async with AsyncExitStack() as stack:
            book = stack.enter_context(pool.place(self._declared or self._received))
            payload = payload or self._payload(await stack.enter_async_context(self.spooled(book)))
            return await pool.run(
                task, payload, *arguments, abandoned=self._request.is_disconnected
            )

    async def _receive_past(self, size: int) -> None:
        """One deadline for the whole stretch, so that a trickle cannot hold a place for ever."""
        if "plm.has_arrived" in self._request.scope:
            # Nothing can stall now, and a timer would add a tenth to a one-row prediction.
            return await self._receive_until(size)
        patience = self._services.settings.body_timeout_seconds
        try:
            async with asyncio.timeout(patience):
                await self._receive_until(size)
        except TimeoutError:
            raise Stalled(
                "body_timeout", f"Less than 1 MiB of the body came in {patience:g} seconds."
            ) from None

    async def _receive_until(self, size: int) -> None:
        while self._has_more and self._received <= size:
            message = await self._request.receive()
            if message["type"] == "http.disconnect":
                raise Stalled("disconnected", "The caller hung up before the end of the body.")
            self._held.append(message.get("body", b""))
            self._has_more = message.get("more_body", False)
            self._received += len(self._held[-1])
            self._check_size(self._received)

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            raise TooLarge(
                "body_too_large",
                f"The body is past this route's limit of {self._limit:,} bytes. A large table can "
                "be sent as Parquet, or uploaded to `/datasets`.",
            )

    def _payload(self, body: bytes | IO[bytes]) -> Payload:
        request = self._request
        content_type, accept = header(request, b"content-type"), header(request, b"accept")
        query = request.scope["query_string"]
        return Payload(body, content_type, query, accept, has_full_key(request))
