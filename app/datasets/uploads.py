"""An upload, streamed into a file with no name, which a pool process can then read."""

import os
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from multiprocessing.reduction import DupFd
from typing import IO, Any

from anyio.to_thread import run_sync
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from app.errors import Malformed, storage_full
from app.http.bodies import Body, header
from app.intake.payload import MULTIPART
from app.services import Services
from plm.errors import SpecError

_MOST_FIELDS = 20


@dataclass(frozen=True)
class Received:
    """A file, with the text fields of its form. Only the file's descriptor is pickled."""

    file: IO[bytes]
    media_type: str | None
    filename: str | None = None
    texts: tuple[tuple[str, str], ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (DupFd(self.file.fileno()), self.media_type, self.filename, self.texts)


def _reopen(descriptor: Any, *details: Any) -> Received:
    return Received(os.fdopen(descriptor.detach(), "rb"), *details)


@asynccontextmanager
async def received(request: Request) -> AsyncIterator[Received]:
    """The body, or the `data` of a form. At most a mebibyte or two are in memory at a time."""
    body = Body(request, Services.of(request).settings.max_dataset_bytes)
    media_type = header(request, b"content-type")
    async with AsyncExitStack() as stack:
        try:
            if media_type.lower().startswith(MULTIPART):
                upload = await _from_form(request, body, stack)
            else:
                file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                upload = Received(file, media_type)
                async for batch in body.chunks():
                    await run_sync(upload.file.writelines, batch)
            upload.file.fileno()  # A form's small file goes to the disk too.
            upload.file.flush()
        except OSError:
            raise storage_full() from None
        # A process that died before it fetched its descriptor would keep the space in use.
        stack.push_async_callback(run_sync, upload.file.truncate, 0)
        yield upload


class _FormParser(MultiPartParser):
    has_ended = False

    def on_end(self) -> None:
        self.has_ended = True


async def _from_form(request: Request, body: Body, stack: AsyncExitStack) -> Received:
    async def stream() -> AsyncGenerator[bytes, None]:
        async for batch in body.chunks():
            yield b"".join(batch)

    parser = _FormParser(request.headers, stream(), max_files=1, max_fields=_MOST_FIELDS)
    try:
        form = await parser.parse()
        stack.push_async_callback(form.close)
        if not parser.has_ended:
            raise MultiPartException("It is cut short.")
    except MultiPartException as error:
        raise Malformed(
            "malformed_form",
            f"The form cannot be read. {error.message} Send one file: `-F data=@table.csv`.",
        ) from None
    data = form.get("data")
    if data is None or isinstance(data, str):
        raise SpecError(
            "missing_data",
            "The form has no file `data`. Send `-F data=@table.csv`, or a `source` as JSON.",
        )
    texts = tuple((name, text) for name, text in form.multi_items() if isinstance(text, str))
    return Received(data.file, data.content_type, data.filename, texts)
