"""Runs of a Parquet file's row groups, read by byte ranges from a disk or an object store."""

import io
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from obstore.exceptions import PreconditionError
from obstore.store import ObjectStore

from app.errors import Conflict
from app.settings import Settings
from app.storage.files import open_store, storage_errors
from app.tables.columns import is_text
from app.tables.files import damage_reported
from app.tables.parquet import declared_schema, open_parquet
from app.tables.stored import batch_to_columns, described, reading_of
from plm import Part
from plm.columns import Need
from plm.errors import quoted

Projection = Mapping[str, tuple[str, Need]]
"""For each column that a model names, its name in the file and what it must hold."""

_BUFFER_BYTES = 2**22


@cache
def store_at(url: str) -> ObjectStore:
    return open_store(url, Settings().storage_timeout_seconds)


@dataclass(frozen=True)
class Location:
    """A file. It holds no credentials: a Dask worker opens the store with its own."""

    store_url: str
    path: str
    size: int
    e_tag: str | None


@dataclass(frozen=True)
class Partition:
    """Consecutive row groups of one file: what one task reads."""

    location: Location
    groups: range
    first_row: int
    rows: int

    def batches(self, projection: Projection, most_rows: int) -> Iterator[pa.Table]:
        """The columns under the model's names for them, at most `most_rows` at a time."""
        names = [name for name, _ in projection.values()]
        with opened(self.location) as file:
            stored = file.schema_arrow
            declared = declared_schema(file)
            fields = [
                described(
                    new, stored.field(name).type, reading_of(declared, stored.names.index(name))
                )
                for new, (name, _) in projection.items()
            ]
            texts = {name for name in names if is_text(stored.field(name).type)}
            packed = texts - _delta_encoded(file.metadata, self.groups, texts)
        # Text may be of any length, so a chunk of it never spans row groups.
        runs = [[group] for group in self.groups] if texts else [list(self.groups)]
        with opened(self.location, packed) as file:
            for run in runs:
                for batch in file.iter_batches(most_rows, run, names, use_threads=False):
                    columns = [batch[name] for name in names]
                    types = (column.type for column in columns)
                    yield pa.table(
                        columns, schema=pa.schema(map(pa.Field.with_type, fields, types))
                    )

    def parts(self, projection: Projection, most_rows: int) -> Iterator[Part]:
        start = self.first_row
        for batch in self.batches(projection, most_rows):
            yield Part(to_columns(batch, projection), range(start, start := start + len(batch)))


def _delta_encoded(footer: pq.FileMetaData, groups: range, names: Collection[str]) -> set[str]:
    """The text columns that pyarrow cannot read as dictionaries, which is twenty times faster."""
    leaves = (
        [index for index, leaf in enumerate(footer.schema) if leaf.path in names] if names else []
    )
    chunks = (footer.row_group(group).column(leaf) for leaf in leaves for group in groups)
    return {
        chunk.path_in_schema
        for chunk in chunks
        if any(encoding.endswith("BYTE_ARRAY") for encoding in chunk.encodings)
    }


def to_columns(batch: pa.Table, projection: Projection) -> dict[str, Any]:
    with damage_reported("Parquet"):
        return batch_to_columns(batch, {name: need for name, (_, need) in projection.items()})


def split(files: Sequence[tuple[Location, Sequence[int]]], most_rows: int) -> Iterator[Partition]:
    """Pieces of at most `most_rows` rows, or of one row group where that alone has more."""
    first_row = 0
    for location, sizes in files:
        start = rows = 0
        for end, size in enumerate(sizes, 1):
            rows += size
            if rows and (end == len(sizes) or rows + sizes[end] > most_rows):
                yield Partition(location, range(start, end), first_row, rows)
                start, first_row, rows = end, first_row + rows, 0


@contextmanager
def opened(location: Location, as_dictionaries: Collection[str] = ()) -> Iterator[pq.ParquetFile]:
    with damage_reported("Parquet"):
        # With a buffer, a large row group is never in memory whole.
        yield open_parquet(
            _RangeReader(location),
            metadata=_footer(location),
            read_dictionary=list(as_dictionaries),
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
        )


@lru_cache(maxsize=4)
def _footer(location: Location) -> pq.FileMetaData:
    return pq.read_metadata(_RangeReader(location))


class _RangeReader(io.RawIOBase):
    """Each read is made on condition of the ETag, so that no fit sees two versions of a file."""

    def __init__(self, location: Location) -> None:
        self._location, self._position = location, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._location.size)[whence]
        return self._position

    def read(self, size: int = -1) -> Any:
        file, start = self._location, self._position
        end = file.size if size < 0 else min(start + size, file.size)
        if end <= start:
            return b""
        options: Any = {"range": (start, end)} | ({"if_match": file.e_tag} if file.e_tag else {})
        with storage_errors():
            store = store_at(file.store_url)
            try:
                content = store.get(file.path, options=options).bytes()
            except (FileNotFoundError, PreconditionError):
                store.list_with_delimiter("ready")  # Rule out a store that is gone as a whole.
                raise Conflict(
                    "dataset_changed",
                    f"The dataset's file {quoted(file.path, 200)} has been changed or removed. "
                    "Make the dataset again with `POST /datasets`.",
                ) from None
        self._position += len(content)
        return content
