"""Pickles for the pool's own processes, in which an open file travels as its descriptor.

The descriptors go through a pipe that each process has from its start. `multiprocessing`'s own way
needs a socket under `TMPDIR`, whose path may then be too long for one.
"""

import io
import os
import pickle
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import Any


def dumps(value: object, pipe: Connection) -> bytes:
    class Pickler(pickle.Pickler):
        def persistent_id(self, item: object) -> str | None:
            if not isinstance(item, io.IOBase):
                return None
            send_handle(pipe, item.fileno(), 0)
            return "file"

    Pickler(content := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    return content.getvalue()


def loads(content: bytes, pipe: Connection) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, _: object) -> io.BufferedReader:
            file = os.fdopen(recv_handle(pipe), "rb")
            file.seek(0)
            return file

    return Unpickler(io.BytesIO(content)).load()
