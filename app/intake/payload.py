"""A request as it arrived, in a form that can be handed to another process."""

from dataclasses import dataclass
from typing import IO

JSON = "application/json"
MULTIPART = "multipart/form-data"


@dataclass(slots=True)
class Payload:
    body: bytes | IO[bytes]
    """A large body is in a file with no name, which only the pool reads."""
    content_type: str = ""
    query: bytes = b""
    accept: str = ""
    full_key: bool = True
    """Whether the caller may see rows of data. A job's caller always may."""

    @property
    def content(self) -> bytes:
        if not isinstance(self.body, bytes):
            with self.body as file:
                self.body = file.read()
        return self.body

    @property
    def media_type(self) -> str:
        return self.content_type.partition(";")[0].strip().lower()
