"""Arrow streams and files, whose unpacked size is checked before anything is unpacked."""

import struct
from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa

from app.tables.content import Content, release
from app.tables.limits import UNPACKED_BYTES, check_size, check_unpacked
from app.tables.table import ReadAs
from app.tables.table_file import Reading, TableFile, declared, table_of
from plm.columns import Need

_FILE_SIGNATURE = b"ARROW1"
_MAY_BE_VIEWS = {pa.string_view().id, pa.dictionary(pa.int8(), pa.string()).id}


class ArrowFile(TableFile):
    def __init__(self, content: Content) -> None:
        self._content = content
        self._sizes = list(unpacked_sizes(content))
        self._is_file = content[:6] == _FILE_SIGNATURE
        self._open = pa.ipc.open_file if self._is_file else pa.ipc.open_stream
        self._schema = self._open(pa.py_buffer(content)).schema
        self._types = self._schema.types
        self.names, self.read_as = self._schema.names, ReadAs("Arrow")

    def read(self, needs: Mapping[int, Need]) -> pa.Table:
        check_unpacked(size=sum(self._sizes))
        return super().read(needs)

    def batches(self, positions: Sequence[int]) -> Iterator[pa.Table]:
        check_size(max(self._sizes, default=0), UNPACKED_BYTES, "bytes in one batch when unpacked")
        is_empty, reader = True, self._open(pa.py_buffer(self._content))
        batches = (
            map(reader.get_batch, range(reader.num_record_batches)) if self._is_file else reader
        )
        has_views = any(kind.id in _MAY_BE_VIEWS for kind in self._types)
        for batch in batches:
            table = pa.Table.from_batches([batch.select(positions)])
            # The buffers are the caller's own bytes, and Arrow trusts their offsets.
            table.validate(full=True)
            is_empty = False
            yield table_of(list(map(_without_views, table.columns))) if has_views else table
            release(self._content)
        if is_empty:
            yield self._schema.empty_table().select(positions)

    def reading(self, position: int) -> Reading:
        return declared(self._types[position], self._schema)


def _without_views(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """polars writes text as views, from which Arrow cannot take rows."""
    if values.type == pa.string_view():
        values = values.dictionary_encode()
    if pa.types.is_dictionary(values.type) and values.type.value_type == pa.string_view():
        return values.cast(pa.dictionary(pa.int32(), pa.large_string()))
    return values


def _messages(content: Content) -> Iterator[pa.Message]:
    """A stream's messages, or those that a file's footer lists (Arrow's format/File.fbs)."""
    if content[:6] != _FILE_SIGNATURE:
        yield from pa.ipc.MessageReader.open_stream(pa.py_buffer(content))
        return
    footer, room = content[-10 - int.from_bytes(content[-10:-6], "little") : -10], len(content)
    for slot in (2, 3):
        for offset, header, body in _structs(
            footer, _child(footer, _follow(footer, 0), slot), "<qi4xq"
        ):
            if (room := room - abs(header) - abs(body)) < 0 or not 0 <= offset < len(content):
                raise pa.ArrowInvalid("the footer lists more than the file holds")
            yield pa.ipc.read_message(pa.py_buffer(content)[offset:])


def unpacked_sizes(content: Content) -> Iterator[int]:
    """The size that each compressed batch of an Arrow stream declares.

    pyarrow allocates that much without asking, and shows it nowhere, so it is read from the
    message's flatbuffer (Arrow's format/Message.fbs).
    """
    for message in _messages(content):
        if message.type == "schema":
            continue
        metadata = message.metadata.to_pybytes()
        batch = _child(metadata, _follow(metadata, 0), slot=2)
        if message.type == "dictionary":
            batch = _child(metadata, batch, slot=1)
        if not _child(metadata, batch, slot=3):
            continue
        spans = _structs(metadata, _child(metadata, batch, slot=2), "<qq")
        body = message.body
        release(content)
        yield sum(max(*struct.unpack_from("<q", body, at), size) for at, size in spans if size)


def _structs(flatbuffer: bytes, vector: int, form: str) -> Iterator[tuple[int, ...]]:
    count = struct.unpack_from("<I", flatbuffer, vector)[0] if vector else 0
    return struct.iter_unpack(form, flatbuffer[vector + 4 :][: struct.calcsize(form) * count])


def _follow(flatbuffer: bytes, position: int) -> int:
    return position + int(struct.unpack_from("<I", flatbuffer, position)[0])


def _child(flatbuffer: bytes, table: int, slot: int) -> int:
    """Where a table's field points, or 0 if it is absent."""
    index = table - struct.unpack_from("<i", flatbuffer, table)[0]
    (length,) = struct.unpack_from("<H", flatbuffer, index)
    entry = 4 + 2 * slot
    offset = struct.unpack_from("<H", flatbuffer, index + entry)[0] if entry < length else 0
    return _follow(flatbuffer, table + offset) if offset else 0
