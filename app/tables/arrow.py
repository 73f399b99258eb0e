"""Arrow streams and files, whose unpacked size is checked before anything is unpacked."""

import struct
from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa

from app.tables.content import Content, release
from app.tables.limits import UNPACKED_BYTES, check_size, check_unpacked
from app.tables.table_file import TableFile
from plm.columns import Need

_FILE_SIGNATURE = b"ARROW1\0\0"


class ArrowFile(TableFile):
    def __init__(self, content: Content) -> None:
        self._content = content
        self._schema = pa.ipc.open_stream(_stream(content)).schema
        self._sizes = list(unpacked_sizes(content))
        self.names = self._schema.names

    def read(self, needs: Mapping[int, Need]) -> pa.Table:
        check_unpacked(size=sum(self._sizes))
        return super().read(needs)

    def batches(self, positions: Sequence[int]) -> Iterator[pa.Table]:
        check_size(max(self._sizes, default=0), UNPACKED_BYTES, "bytes in one batch when unpacked")
        is_empty = True
        for batch in pa.ipc.open_stream(_stream(self._content)):
            table = pa.Table.from_batches([batch.select(positions)])
            # The buffers are the caller's own bytes, and Arrow trusts their offsets.
            table.validate(full=True)
            is_empty = False
            yield table
            release(self._content)
        if is_empty:
            yield self._schema.empty_table().select(positions)

    def is_categorical(self, position: int) -> bool:
        return bool(pa.types.is_dictionary(self._schema.field(position).type))


def _stream(content: Content) -> pa.Buffer:
    """Arrow's file format is its stream format between a signature and a footer."""
    is_file = content[: len(_FILE_SIGNATURE)] == _FILE_SIGNATURE
    return pa.py_buffer(content)[content.find(b"\xff" * 4, 0, 128) if is_file else 0 :]


def unpacked_sizes(content: Content) -> Iterator[int]:
    """The size that each compressed batch of an Arrow stream declares.

    pyarrow allocates that much without asking, and shows it nowhere, so it is read from the
    message's flatbuffer (Arrow's format/Message.fbs).
    """
    for message in pa.ipc.MessageReader.open_stream(_stream(content)):
        if message.type == "schema":
            continue
        metadata = message.metadata.to_pybytes()
        batch = _child(metadata, _follow(metadata, 0), slot=2)
        if message.type == "dictionary":
            batch = _child(metadata, batch, slot=1)
        if not _child(metadata, batch, slot=3):
            continue
        buffers = _child(metadata, batch, slot=2)
        (count,) = struct.unpack_from("<I", metadata, buffers)
        spans = struct.iter_unpack("<qq", metadata[buffers + 4 : buffers + 4 + 16 * count])
        body = message.body
        release(content)
        yield sum(max(*struct.unpack_from("<q", body, at), size) for at, size in spans if size)


def _follow(flatbuffer: bytes, position: int) -> int:
    return position + int(struct.unpack_from("<I", flatbuffer, position)[0])


def _child(flatbuffer: bytes, table: int, slot: int) -> int:
    """Where a table's field points, or 0 if it is absent."""
    index = table - struct.unpack_from("<i", flatbuffer, table)[0]
    (length,) = struct.unpack_from("<H", flatbuffer, index)
    entry = 4 + 2 * slot
    offset = struct.unpack_from("<H", flatbuffer, index + entry)[0] if entry < length else 0
    return _follow(flatbuffer, table + offset) if offset else 0
