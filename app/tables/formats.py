"""Which format a file is in. Its first bytes count for more than its name or media type."""

import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import PurePath
from typing import Literal

from app.tables.content import Content, release, spooled
from app.tables.limits import WHOLE_FILE_BYTES, check_size, check_unpacked
from plm.errors import DataError, PlmError, quoted

Format = Literal["CSV", "JSON", "xlsx", "Parquet", "Arrow", "Stata", "gzip"]

CSV = "text/csv"
PARQUET = "application/vnd.apache.parquet"
ARROW = "application/vnd.apache.arrow.stream"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

MEDIA_TYPES: dict[str, Format] = {
    CSV: "CSV",
    "text/tab-separated-values": "CSV",
    XLSX: "xlsx",
    PARQUET: "Parquet",
    ARROW: "Arrow",
    "application/vnd.apache.arrow.file": "Arrow",
    "application/jsonl": "JSON",
    "application/x-stata-dta": "Stata",
    "application/gzip": "gzip",
}
"""The media types of table files."""

ANSWER_TYPES = (CSV, ARROW, PARQUET)
"""The media types that predictions can be written in."""

_DECLARED: dict[str, Format] = MEDIA_TYPES | {
    "application/json": "JSON",
    "application/x-ndjson": "JSON",
    ".json": "JSON",
    ".csv": "CSV",
    ".tsv": "CSV",
    ".xlsx": "xlsx",
    ".parquet": "Parquet",
    ".arrow": "Arrow",
    ".feather": "Arrow",
}
# Windows labels every .csv file as Excel's.
_NONCOMMITTAL = {"", "application/vnd.ms-excel", "application/octet-stream", "application/csv"}
_NONCOMMITTAL |= {"application/x-csv", "text/plain", "text/tsv", "text/x-csv"}
_NONCOMMITTAL |= {"text/comma-separated-values"}
_SIGNATURES: dict[bytes, Format] = {
    b"PK\x03\x04": "xlsx",
    b"PAR1\x15": "Parquet",
    b"ARROW1\0": "Arrow",
    b"\xff\xff\xff\xff": "Arrow",
    b"\x1f\x8b": "gzip",
    b"<stata_dta>": "Stata",
    **{bytes([version, order, 1]): "Stata" for version in range(104, 116) for order in (1, 2)},
}
_FOREIGN_SIGNATURES = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
}


class UnsupportedFormat(PlmError):
    """The file is in no format that holds a table."""


def identify(content: Content, media_type: str | None, filename: str | None) -> Format:
    opening = content[:64]
    if not opening:
        raise empty_table()
    for signature, file_format in _SIGNATURES.items():
        if opening.startswith(signature):
            return file_format
    for signature, description in _FOREIGN_SIGNATURES.items():
        if opening.startswith(signature):
            raise unsupported(description)
    label = (media_type or "").partition(";")[0].strip().lower()
    if label not in _DECLARED and label not in _NONCOMMITTAL:
        raise unsupported(f"labelled {quoted(label)}")
    declared = _DECLARED.get(label) or _DECLARED.get(PurePath(filename or "").suffix.lower())
    bare = opening.translate(None, b" \t\r\n\0\xef\xbb\xbf\xfe\xff")
    return declared or ("JSON" if bare.startswith((b'{"', b"[{")) else "CSV")


def unpacked(
    content: Content, media_type: str | None, filename: str | None
) -> tuple[Content, Format]:
    """A file out of any gzip round it, and its format."""
    if (file_format := identify(content, media_type, filename)) == "gzip":
        content = spooled(_gunzipped(content))
        if (file_format := identify(content, None, PurePath(filename or "").stem)) == "gzip":
            raise unsupported("compressed twice")
    if file_format in ("JSON", "xlsx", "Stata") and not isinstance(content, bytes):
        check_size(len(content), WHOLE_FILE_BYTES, f"bytes of {file_format}")
    return content, file_format


def _gunzipped(content: Content) -> Iterator[bytes]:
    try:
        with gzip.open(io.BytesIO(content) if isinstance(content, bytes) else content) as file:
            while block := file.read(2**22):
                check_unpacked(size=file.tell())
                release(content)
                yield block
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise unreadable("gzip", error) from None


def empty_table() -> DataError:
    return DataError("empty_table", "The table is empty. Send a header and at least one row.")


def unsupported(description: str) -> UnsupportedFormat:
    return UnsupportedFormat(
        "unsupported_media_type",
        f"The file is {description}. Send CSV ({CSV}), xlsx, Parquet ({PARQUET}), "
        f"Arrow ({ARROW}), Stata or JSON.",
    )


def unreadable(file_format: Format, cause: object) -> DataError:
    return DataError(
        "unreadable_table",
        f"The file cannot be read as {file_format}: {quoted(cause, 200)}. "
        "Check that it is whole, or save it again.",
    )
