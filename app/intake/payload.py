"""A request as it arrived, in a form that can be handed to another process."""

import os
import tempfile
from dataclasses import dataclass
from multiprocessing.reduction import DupFd
from typing import Any

JSON = "application/json"
MULTIPART = "multipart/form-data"


class Spool:
    """A large body in a file with no name, so that not even a crash leaves rows on the disk.

    Only the file's descriptor is pickled. The pool process reads it, and gets plain bytes.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115

    def write(self, chunks: list[bytes]) -> None:
        with open(self._file.fileno(), "wb", closefd=False) as buffered:
            buffered.writelines(chunks)

    def close(self) -> None:
        # A process that died before it fetched its descriptor would keep the space in use.
        self._file.truncate(0)
        self._file.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return _read, (DupFd(self._file.fileno()),)


def _read(descriptor: Any) -> bytes:
    with os.fdopen(descriptor.detach(), "rb", buffering=0) as file:
        file.seek(0)
        return file.readall()


@dataclass(slots=True)
class Payload:
    body: bytes | Spool
    content_type: str = ""
    query: bytes = b""
    accept: str = ""
    full_key: bool = True
    """Whether the caller may see rows of data. A job's caller always may."""

    @property
    def content(self) -> bytes:
        assert isinstance(self.body, bytes), "only the pool reads a spooled body"
        return self.body

    @property
    def media_type(self) -> str:
        return self.content_type.partition(";")[0].strip().lower()
