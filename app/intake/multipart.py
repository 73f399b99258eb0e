"""The parts of a `multipart/form-data` body."""

import io
from dataclasses import dataclass

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from app.errors import Malformed
from plm import limits
from plm.errors import LimitError

_MOST_PARTS = 2 * limits.TERMS


@dataclass(frozen=True)
class Upload:
    """A table as a file, or as the whole body."""

    content: bytes
    media_type: str | None = None
    filename: str | None = None


def read_parts(content_type: str, body: bytes) -> list[tuple[str, Upload]]:
    parts: list[tuple[str, Upload]] = []
    ended: list[bool] = []

    def keep(name: bytes | None, upload: Upload) -> None:
        if len(parts) == _MOST_PARTS:
            raise LimitError("too_many_parts", f"A form may have at most {_MOST_PARTS:,} parts.")
        parts.append((_text(name), upload))

    def keep_field(field: Field) -> None:
        keep(field.field_name, Upload(field.value or b""))

    def keep_file(file: File) -> None:
        assert isinstance(file.file_object, io.BytesIO)
        media_type = parse_options_header(file.content_type)[0].decode("latin-1").lower()
        content = file.file_object.getvalue()
        keep(file.field_name, Upload(content, media_type or None, _text(file.file_name) or None))

    try:
        parser = FormParser(
            "multipart/form-data",
            keep_field,
            keep_file,
            on_end=lambda: ended.append(True),
            boundary=parse_options_header(content_type)[1].get(b"boundary"),
            config={"MAX_MEMORY_FILE_SIZE": len(body)},
        )
        parser.write(body)
    except (FormParserError, ValueError):
        ended.clear()
    if not ended:
        raise Malformed(
            "malformed_form",
            "The form is cut short, or does not match the boundary in its content type. "
            "Let the client write that header, as `curl -F data=@table.csv` does.",
        )
    return parts


def _text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")
