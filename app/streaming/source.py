"""A dataset as the core's `Source`: each pass reads its files again, a chunk at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa

import plm
from app.settings import Settings
from app.storage.datasets import DataFile
from app.storage.files import store_url
from app.streaming.external_sort import SortedSource, is_in_order
from app.streaming.parquet import Location, Partition, Projection, opened, split, to_columns
from app.streaming.prefixes import check_allowed
from app.streaming.progress import Progress
from app.tables.limits import CELLS, UNPACKED_BYTES
from app.tables.stored import reading_of
from plm.data.conventions import Columns, Conventions
from plm.errors import LimitError
from plm.spec.options import CellOptions

Result = TypeVar("Result")
Reader = Callable[[Partition], Iterable[Any]]
Mapper = Callable[[Reader, Sequence[Partition]], Iterable[Iterable[Any]]]
"""Like `map`, which is the one that runs here."""


class ParquetSource(plm.Source):
    def __init__(
        self,
        settings: Settings,
        files: Sequence[DataFile],
        projection: Projection,
        progress: Progress,
    ) -> None:
        self._projection, self._progress = projection, progress
        self._chunk_rows = max(1, settings.chunk_bytes // (8 * max(1, len(projection))))
        located = [(_locate(settings, file), file.row_groups) for file in files]
        self._partitions = list(split(located, self._chunk_rows))
        self._rows = sum(partition.rows for partition in self._partitions)
        self._cleanup = ExitStack()
        self.is_one_chunk = self._rows <= self._chunk_rows
        self.mapper: Mapper = map
        self.conventions, self.left_out = Conventions(), dict[int, str]()

    def stored_conventions(self) -> Conventions:
        """What was said of the cells when the dataset was uploaded."""
        with opened(self._partitions[0].location) as file:
            return Conventions.of(reading_of(file.schema_arrow, 0).options or CellOptions())

    @property
    def names(self) -> Sequence[str]:
        return list(self._projection)

    def map(self, names: Sequence[str], task: Callable[[plm.Part], Result]) -> Iterator[Result]:
        reader = partial(_on_parts, task, self._only(names), self._chunk_rows)
        for count, result in (
            each for run in self.mapper(reader, self._partitions) for each in run
        ):
            self._progress.advance(count / self._rows)
            yield result

    def sorted_by(self, name: str, names: Sequence[str]) -> plm.Source:
        if is_in_order(self, name):
            return self
        projection = self._only(names)
        ordered = self._cleanup.enter_context(SortedSource(projection, self._progress))
        ordered.fill(self, self._batches(projection), name, self._rows, self._chunk_rows)
        return ordered

    def whole(self) -> dict[str, Any]:
        """All rows at once, within the limits of a table that a request holds."""
        batches, size = [], 0
        for batch in self._batches(self._projection):
            batches.append(batch)
            size += batch.nbytes
            if self._rows * len(self._projection) > CELLS or size > UNPACKED_BYTES:
                raise LimitError(
                    "table_too_large",
                    f"This route holds its rows in memory, and takes at most {CELLS:,} cells and "
                    f"{UNPACKED_BYTES:,} bytes of the columns used. Split the dataset.",
                )
        whole = pa.concat_tables(batches, promote_options="default")
        table = Columns(to_columns(whole, self._projection))
        table.conventions, table.left_out = self.conventions, self.left_out
        return table

    def close(self) -> None:
        self._cleanup.close()

    def __reduce__(self) -> tuple[Any, ...]:
        # A task may hold the fit that it belongs to, and so this. It never reads it on a worker.
        return object, ()

    def _only(self, names: Sequence[str]) -> Projection:
        return {name: self._projection[name] for name in names}

    def _batches(self, projection: Projection) -> Iterator[pa.Table]:
        for partition in self._partitions:
            yield from partition.batches(projection, self._chunk_rows)


def _on_parts(
    task: Callable[[plm.Part], Result], projection: Projection, most_rows: int, partition: Partition
) -> Iterator[tuple[int, Result]]:
    return ((len(part.positions), task(part)) for part in partition.parts(projection, most_rows))


def _locate(settings: Settings, file: DataFile) -> Location:
    if file.prefix is not None:
        check_allowed(file.prefix, file.path, settings.dataset_prefixes)
    return Location(file.prefix or store_url(settings), file.path, file.size, file.e_tag)
