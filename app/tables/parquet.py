"""Parquet, whose unpacked size is checked before anything is unpacked."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq

from app.tables.limits import CELLS, UNPACKED_BYTES, check_unpacked
from app.tables.table import ReadAs
from app.tables.table_file import Reading, TableFile, declared, table_of
from plm.columns import Need


def open_parquet(source: object, **options: object) -> pq.ParquetFile:
    # Spark's INT96 times run from the year 1 to 9999, and would wrap round as nanoseconds.
    return pq.ParquetFile(source, coerce_int96_timestamp_unit="us", **options)


def declared_schema(file: pq.ParquetFile) -> pa.Schema:
    """The schema as it was written. pyarrow's own forgets a dictionary of anything but text."""
    if stored := (file.metadata.metadata or {}).get(b"ARROW:schema"):
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored)))
        if schema.names == file.schema_arrow.names:
            return schema
    return file.schema_arrow


class ParquetFile(TableFile):
    def __init__(self, source: pa.NativeFile) -> None:
        self._source, self._file = source, open_parquet(source, pre_buffer=True)
        self._metadata, self._schema = self._file.metadata, self._file.schema_arrow
        self.names, self.read_as = self._schema.names, ReadAs("Parquet")
        self._declared, self._batch_cells = declared_schema(self._file), 2**21
        self._chunks = cache(self._read_chunks)

    def read(self, needs: Mapping[int, Need]) -> pa.Table:
        check_unpacked(cells=self._metadata.num_rows * len(needs))
        check_unpacked(size=sum(each.total_uncompressed_size for each in self._chunks(*needs)))
        self._batch_cells = CELLS  # One batch needs no joining.
        return super().read(needs)

    def batches(self, positions: Sequence[int]) -> Iterator[pa.Table]:
        fields = [self._schema.field(position) for position in positions]
        flat = [field.name for field in fields if not field.type.num_fields]
        if not (flat and self._metadata.num_rows):
            yield pa.schema(fields).empty_table()
            return
        # Read as a dictionary, a long text that many rows repeat is held once. pyarrow cannot do
        # that for the delta encodings, so they are counted in small batches.
        deltas = {
            chunk.path_in_schema
            for chunk in self._chunks(*positions)
            if any(encoding.endswith("BYTE_ARRAY") for encoding in chunk.encodings)
        }
        file = open_parquet(
            self._source,
            metadata=self._metadata,
            read_dictionary=[name for name in flat if name not in deltas],
            buffer_size=2**20,
            pre_buffer=False,
        )
        rows = 1024 if deltas else self._batch_cells // len(fields) + 1
        for batch in file.iter_batches(rows, columns=flat):
            columns = [
                pa.nulls(len(batch), field.type) if field.type.num_fields else batch[field.name]
                for field in fields
            ]
            yield table_of(columns)

    def reading(self, position: int) -> Reading:
        return declared(self._declared.field(position).type, self._declared)

    def _read_chunks(self, *positions: int) -> list[pq.ColumnChunkMetaData]:
        names = {self.names[position] for position in positions}
        leaves = [i for i, leaf in enumerate(self._metadata.schema) if leaf.path in names]
        groups = list(map(self._metadata.row_group, range(self._metadata.num_row_groups)))
        if sum(group.total_byte_size for group in groups) <= UNPACKED_BYTES:
            # On damaged metadata `group.column` aborts the process, where reading a row raises.
            next(self._file.reader.iter_batches(1, range(len(groups)), leaves), None)
        return [group.column(leaf) for group in groups for leaf in leaves]
