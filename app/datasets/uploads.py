"""An upload, streamed into a file with no name, which a pool process can then read."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import IO

from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from app.errors import Malformed, disk_errors
from app.http.bodies import Body, header
from app.intake.payload import MULTIPART
from app.services import Services
from plm.errors import SpecError

_MOST_FIELDS = 20


@dataclass(frozen=True)
class Received:
    """A file, with the text fields of its form."""

    file: IO[bytes]
    media_type: str | None
    filename: str | None = None
    texts: tuple[tuple[str, str], ...] = ()


@asynccontextmanager
async def received(request: Request) -> AsyncIterator[Received]:
    """The body, or the `data` of a form. At most a mebibyte or two are in memory at a time."""
    body = Body(request, Services.of(request).settings.max_dataset_bytes)
    media_type = header(request, b"content-type")
    if not media_type.lower().startswith(MULTIPART):
        async with body.spooled() as file:
            yield Received(file, media_type)
        return
    async with AsyncExitStack() as stack:
        with disk_errors():
            upload = await _from_form(request, body, stack)
            upload.file.fileno()  # A form's small file goes to the disk too.
            upload.file.flush()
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
