"""Text files as UTF-8."""

import codecs

from app.tables.content import Content, release, spooled
from plm.errors import DataError, quoted

_GUESSED = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_GUESSED += ["cp1252", "cp1250", "cp1251", "gb18030", "cp932", "cp949"]
_STRETCH_BYTES = 2**22


def as_utf8(content: Content, encoding: str | None) -> tuple[Content, str]:
    """The text, and the encoding that it was in. UTF-8 itself is checked as its cells are read."""
    opening = b"" if encoding else content[:_STRETCH_BYTES]
    if not opening.isascii() or b"\0" in opening[:2]:
        import chardet

        found = chardet.detect(opening, max_bytes=len(opening), include_encodings=_GUESSED)
        encoding = found["encoding"]
    name = codecs.lookup(encoding or "utf-8").name
    if name in ("ascii", "utf-8", "utf-8-sig"):
        return content, "utf-8"
    stretches = (
        release(content)[at : at + _STRETCH_BYTES] for at in range(0, len(content), _STRETCH_BYTES)
    )
    try:
        return spooled(map(str.encode, codecs.iterdecode(stretches, name))), name
    except UnicodeError as error:
        raise wrong_encoding(name, error) from None


def wrong_encoding(name: str, error: UnicodeError) -> DataError:
    at = getattr(error, "start", 0)
    place = quoted(getattr(error, "object", "")[max(0, at - 12) : at + 12])
    return DataError(
        "wrong_encoding", f"The file was read as {name}, and {place} is not. Set `encoding`."
    )
