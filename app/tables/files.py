"""Reading a file: open it by its format, find the wanted columns, and settle their notation."""

import struct
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from app.tables.arrow import ArrowFile, unpacked_sizes
from app.tables.columns import to_column
from app.tables.content import Content
from app.tables.delimited import CsvFile
from app.tables.formats import Format, unreadable
from app.tables.names import locate
from app.tables.notation import Survey
from app.tables.options import ReadOptions
from app.tables.table_file import TableFile
from plm.columns import Column, Need
from plm.errors import DataError, listed

_DAMAGE = (pa.ArrowException, OSError, UnicodeError, OverflowError, struct.error, KeyError)


def read_columns(
    content: bytes,
    file_format: Format,
    needs: Mapping[str, Need],
    optional_needs: Mapping[str, Need],
    options: ReadOptions,
    every_row: bool,
) -> dict[str, Column]:
    wanted = {**optional_needs, **needs}
    with damage_reported(file_format):
        file = open_file(content, file_format, needs, options, every_row)
        positions = locate(file.names, needs, optional_needs)
        if not positions:
            return {}
        table = file.read({position: wanted[name] for name, position in positions.items()})
        columns = {
            name: to_column(
                values, wanted[name], Survey(name, options, file.marks), file.is_categorical(at)
            )
            for (name, at), values in zip(positions.items(), table.columns, strict=True)
        }
    if file_format in ("CSV", "xlsx") and not every_row:
        _refuse_unlabelled_totals(columns)
    return columns


def open_file(
    content: Content,
    file_format: Format,
    wanted: Collection[str],
    options: ReadOptions,
    every_row: bool,
) -> TableFile:
    if file_format == "Parquet":
        from app.tables.parquet import ParquetFile

        return ParquetFile(pa.BufferReader(content))
    if file_format == "Arrow":
        return ArrowFile(content)
    if file_format == "xlsx":
        from app.tables.workbook import Workbook

        return Workbook(content, wanted, options, every_row)
    return CsvFile(content, wanted, options, every_row)


@contextmanager
def damage_reported(file_format: Format) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        # An error that the system numbered, such as a full disk, is not the file's fault.
        if getattr(error, "errno", None):
            raise
        raise unreadable(file_format, error) from None


def is_plain_arrow(content: bytes) -> bool:
    try:
        return not any(unpacked_sizes(content))
    except _DAMAGE:
        return False


def _refuse_unlabelled_totals(columns: Mapping[str, Column]) -> None:
    """A sheet's last row of sums would enter the fit as one huge outlier."""
    numeric = {
        name: column
        for name, column in columns.items()
        if isinstance(column, np.ndarray) and column.dtype.kind in "fi" and len(column) > 10
    }
    if len(numeric) > 1 and all(map(_ends_with_its_sum, numeric.values())):
        raise DataError(
            "totals_row",
            f"The last row holds the sums of {listed(numeric)}. Delete it, or put Total in its "
            "first cell.",
        )


def _ends_with_its_sum(column: Column) -> bool:
    values = np.asarray(column)
    with np.errstate(all="ignore"):
        total = values[:-1].sum()
        total = np.nansum(values[:-1]) if np.isnan(total) else total
        return bool(total != 0 and abs(values[-1] - total) <= 1e-4 * abs(total) < np.inf)
