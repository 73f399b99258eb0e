"""A file's bytes: in memory, or mapped from a file that may be larger than memory."""

import mmap
import os
import tempfile
from collections.abc import Iterable
from typing import IO

Content = bytes | mmap.mmap


def mapped(file: IO[bytes]) -> Content:
    is_empty = not os.fstat(file.fileno()).st_size
    return b"" if is_empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def spooled(blocks: Iterable[bytes]) -> Content:
    with tempfile.TemporaryFile() as file:
        file.writelines(blocks)
        file.flush()
        return mapped(file)


def release(content: Content) -> Content:
    """Hand back a mapped file's pages, so that memory does not grow with the file."""
    if isinstance(content, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        content.madvise(mmap.MADV_DONTNEED)
    return content
