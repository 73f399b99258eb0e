"""Text files as UTF-8."""

import codecs
import tempfile

from charset_normalizer import from_bytes

from app.tables.content import Content, mapped, release
from app.tables.formats import unsupported

_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
_STRETCH_BYTES = 2**22


def as_utf8(content: Content, encoding: str | None) -> Content:
    encoding = encoding or _encoding(content)
    if codecs.lookup(encoding).name == "utf-8":
        return content
    # Through a file, since an upload may be larger than memory.
    stretches = (content[at : at + _STRETCH_BYTES] for at in range(0, len(content), _STRETCH_BYTES))
    with tempfile.TemporaryFile() as file:
        for text in codecs.iterdecode(stretches, encoding, "replace"):
            file.write(text.encode())
            release(content)
        file.flush()
        return mapped(file)


def _encoding(content: Content) -> str:
    opening = content[:_STRETCH_BYTES]
    if len(opening) < len(content):
        # An even offset beside a line's end splits no character, in UTF-16 or in the others.
        end = max(opening.rfind(b"\n"), opening.rfind(b"\r"))
        opening = opening[: end + end % 2]
    # The library ranks by likeness to prose, which would put "拢2.5" before UTF-8's "£2.5".
    fits = from_bytes(opening, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    if not fits:
        raise unsupported("not text in UTF-8, UTF-16, GB18030 or cp1252")
    return min(fits, key=lambda fit: fit.encoding != "utf_8").encoding
