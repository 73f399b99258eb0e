"""Text files as UTF-8."""

import codecs
import mmap
import tempfile

from app.tables.formats import Content, release, unsupported

_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
_BLOCK_BYTES = 2**16
_STRETCH_BYTES = 2**23


def as_utf8(content: Content, encoding: str | None) -> Content:
    encoding = encoding or _encoding(content)
    if codecs.lookup(encoding).name == "utf-8":
        return content
    try:
        if isinstance(content, bytes):
            return content.decode(encoding, "replace").encode()
        with tempfile.TemporaryFile() as file:
            decoder = codecs.getincrementaldecoder(encoding)("replace")
            for start in range(0, len(content), _STRETCH_BYTES):
                file.write(decoder.decode(content[start : start + _STRETCH_BYTES]).encode())
                release(content)
            # An empty file cannot be mapped.
            file.write(b"\n")
            file.flush()
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except UnicodeError:
        raise unsupported(f"not text in {encoding}") from None


def _encoding(content: Content) -> str:
    """The encoding of the first stretch that is not ASCII."""
    for start in range(0, len(content), _BLOCK_BYTES):
        if not content[start : start + _BLOCK_BYTES].isascii():
            break
        if start % _STRETCH_BYTES == 0:
            release(content)
    else:
        return "utf_8"
    from charset_normalizer import from_bytes

    # An even offset beside a line feed splits no character, in UTF-16 or in the others.
    end = content.find(b"\n", start + _BLOCK_BYTES)
    sample = content[start : end + end % 2 if end >= 0 else start + _STRETCH_BYTES]
    # Tables look nothing like prose, so no reading is too odd, and one as UTF-8 is no accident.
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    if not matches:
        raise unsupported("not text in UTF-8, UTF-16, GB18030 or cp1252")
    return min(matches, key=lambda match: match.encoding != "utf_8").encoding
