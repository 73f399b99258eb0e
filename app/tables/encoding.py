"""Text files as UTF-8."""

import codecs
import re
from itertools import filterfalse, islice

from app.tables.content import Content, release, spooled
from plm.errors import DataError, quoted

_GUESSED = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_GUESSED += ["cp1252", "cp1250", "cp1251", "gb18030", "cp932", "cp949"]
_STRETCH_BYTES = 2**22
_WORD = re.compile(rb"[0-9@-\xff]+")


def as_utf8(content: Content, encoding: str | None) -> tuple[Content, str]:
    """The text, and the encoding that it was in. UTF-8 itself is checked as its cells are read."""
    name = codecs.lookup(encoding or _guessed(content[:_STRETCH_BYTES])).name
    if name in ("ascii", "utf-8", "utf-8-sig"):
        return content, "utf-8"
    stretches = (
        release(content)[at : at + _STRETCH_BYTES] for at in range(0, len(content), _STRETCH_BYTES)
    )
    try:
        return spooled(map(str.encode, codecs.iterdecode(stretches, name))), name
    except UnicodeError as error:
        raise wrong_encoding(name, error) from None


def _guessed(opening: bytes) -> str:
    """A table is mostly digits, which drown its few words. So only those are judged."""
    if b"\0" not in opening[:256]:
        if opening.isascii():
            return "utf-8"
        whole = opening.splitlines()[: -1 if len(opening) == _STRETCH_BYTES else None]
        lines = islice(filterfalse(bytes.isascii, whole), 1000)
        words: list[bytes] = _WORD.findall(b" ".join(lines))
        opening = b"".join(word + b" " for word in dict.fromkeys(words) if not word.isascii())
    import chardet

    found = chardet.detect_all(opening, ignore_threshold=True, include_encodings=_GUESSED)
    best, score = found[0]["encoding"] or "utf-8", found[0]["confidence"]
    western = sum(each["confidence"] for each in found if each["encoding"] == "Windows-1252")
    # Scores this close are a tie, which goes to the commoner encoding.
    if score < western + 0.002 and found[0]["encoding"]:
        return "cp1252"
    texts = [opening.decode(each, "ignore").strip() for each in ("cp1252", best)]
    if 0 < score < 3 * western + 0.005 and texts[0] != texts[1]:
        raise DataError(
            "wrong_encoding",
            f"The file may say {quoted(texts[0])} or {quoted(texts[1])}. Set `encoding` to cp1252 "
            f"or {codecs.lookup(best).name}.",
        )
    return best


def wrong_encoding(name: str, error: UnicodeError) -> DataError:
    at = getattr(error, "start", 0)
    place = quoted(getattr(error, "object", "")[max(0, at - 12) : at + 12])
    return DataError(
        "wrong_encoding", f"The file was read as {name}, and {place} is not. Set `encoding`."
    )
