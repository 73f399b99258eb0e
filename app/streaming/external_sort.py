"""Rows in the order of a column, in bounded memory: a distribution sort through a temporary file.

A row's key is the complex number value + position·i. numpy orders those by the real part first,
so the sort is stable, and even a column of equal values splits into equal buckets.
"""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa

import plm
from app.errors import disk_errors
from app.streaming.parquet import Projection, to_columns
from app.streaming.progress import Progress
from plm.arrays import Array
from plm.columns import Text, as_quantity, count_kinds

Result = TypeVar("Result")
Span = tuple[int, int]

_SAMPLES_PER_BUCKET = 32


def is_in_order(source: plm.Source, name: str) -> bool:
    def ends(part: plm.Part) -> tuple[bool, Array]:
        values = _keys(part, name).real
        values = values[np.isfinite(values)]
        return bool((values[1:] >= values[:-1]).all()), np.append(values[:1], values[-1:])

    within, edges = zip(*source.map([name], ends), strict=True)
    return all(within) and bool((np.diff(np.concatenate(edges)) >= 0).all())


def _keys(part: plm.Part, name: str) -> Array:
    """Rows without a value go last. The core drops them, or names the cell that is wrong."""
    column = part.columns[name]
    if isinstance(column, Text):
        values = np.array([value for _, value in column.meanings])[column.codes]
    else:
        kind: Any = next(iter(count_kinds(column)))
        values = as_quantity(name, column, kind, part.positions)
    keys = np.where(np.isnan(values), np.inf, values).astype(complex)
    places = part.positions
    keys.imag = np.arange(places.start, places.stop) if isinstance(places, range) else places
    return keys


class SortedSource(plm.Source):
    """Sorted buckets of about a chunk each, in a file with no name. They are read here alone."""

    def __init__(self, projection: Projection, progress: Progress) -> None:
        self._projection, self._progress = projection, progress
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._buckets: list[Span] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @property
    def names(self) -> Sequence[str]:
        return list(self._projection)

    def map(self, names: Sequence[str], task: Callable[[plm.Part], Result]) -> Iterator[Result]:
        projection = {name: self._projection[name] for name in names}
        for span in self._buckets:
            table = _read(self._file, span)
            yield task(plm.Part(to_columns(table.select(names), projection), _positions(table)))
            self._progress.advance(1 / len(self._buckets))

    def sorted_by(self, name: str, names: Sequence[str]) -> plm.Source:
        raise NotImplementedError("a fit has one column of time")

    def fill(
        self, source: plm.Source, batches: Iterable[pa.Table], name: str, rows: int, chunk_rows: int
    ) -> None:
        """Sort `batches`, which are all the rows of `source` as they are stored."""
        step = max(1, chunk_rows // _SAMPLES_PER_BUCKET)
        samples = source.map([name], lambda part: np.sort(_keys(part, name))[::step].copy())
        sample = np.sort(np.concatenate(list(samples)))
        count = rows // chunk_rows + 1
        splitters = sample[np.arange(1, count) * len(sample) // count]
        slices: list[list[Span]] = [[] for _ in range(count)]
        with tempfile.TemporaryFile() as scattered:
            start = 0
            for batch in batches:
                positions = pa.array(np.arange(start, start := start + len(batch)))
                table, keys = self._sorted(_unpacked(batch).append_column("", positions), name)
                bounds = pairwise([0, *keys.searchsorted(splitters), len(keys)])
                for bucket, (low, high) in zip(slices, bounds, strict=True):
                    if high > low:
                        bucket.append(_append(scattered, table[low:high]))
            for bucket in filter(None, slices):
                parts = [_read(scattered, span) for span in bucket]
                table, _ = self._sorted(pa.concat_tables(parts, promote_options="default"), name)
                self._buckets.append(_append(self._file, table))

    def _sorted(self, table: pa.Table, name: str) -> tuple[pa.Table, Array]:
        columns = to_columns(table.select([name]), {name: self._projection[name]})
        keys = _keys(plm.Part(columns, _positions(table)), name)
        order = keys.argsort(kind="stable")
        return table.take(order), keys[order]


def _unpacked(table: pa.Table) -> pa.Table:
    """Without dictionaries, since each slice would be written with the whole of one."""
    fields = (
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field
        for field in table.schema
    )
    return table.cast(pa.schema(fields))


def _positions(table: pa.Table) -> Array:
    return np.asarray(table.columns[-1].to_numpy())


def _append(file: Any, table: pa.Table) -> Span:
    start = file.tell()
    with disk_errors():
        with pa.ipc.new_stream(file, table.schema) as writer:
            writer.write_table(table)
        file.flush()
    return start, file.tell() - start


def _read(file: Any, span: Span) -> pa.Table:
    start, size = span
    return pa.ipc.open_stream(os.pread(file.fileno(), size, start)).read_all()
