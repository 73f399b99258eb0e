"""Reading a file: open it by its format, find the wanted columns, and settle their notation."""

import binascii
import struct
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import pyarrow as pa

from app.tables.arrow import ArrowFile, unpacked_sizes
from app.tables.columns import blanked, is_text, to_column
from app.tables.content import Content
from app.tables.delimited import CsvFile
from app.tables.formats import Format, unreadable
from app.tables.layout import WIDEST, Row, may_need_totals, name_of, rows_left_out
from app.tables.names import locate
from app.tables.notation import report
from app.tables.options import ReadOptions
from app.tables.spellings import spell
from app.tables.table import LeftOut, Table
from app.tables.table_file import TableFile
from plm.columns import Column, Need, head_of
from plm.data.conventions import Conventions
from plm.errors import DataError

_FLOAT = pa.float64()
_DAMAGE = (
    pa.ArrowException,
    OSError,
    UnicodeError,
    OverflowError,
    struct.error,
    KeyError,
    EOFError,
    binascii.Error,
)


def read_columns(
    content: Content,
    file_format: Format,
    needs: Mapping[str, Need],
    optional_needs: Mapping[str, Need],
    options: ReadOptions,
    every_row: bool,
) -> Table:
    wanted, columns = {**optional_needs, **needs}, Table()
    with damage_reported(file_format):
        file = open_file(content, file_format, needs, options, every_row)
        columns.read_as, columns.conventions = file.read_as, Conventions.of(options)
        if not (positions := locate(file.names, needs, optional_needs)):
            return columns
        table = file.read({position: wanted[name] for name, position in positions.items()})
        skipped, surveys = options.skipped_rows(len(table)), []
        for (name, at), values in zip(positions.items(), table.columns, strict=True):
            if values.type == _FLOAT and not (values.null_count or file.reading(at).categorical):
                columns[name] = values.to_numpy()
                continue
            surveys.append(file.survey(name, options))
            values = values if wanted[name] == "category" else blanked(values, skipped)
            columns[name] = to_column(values, wanted[name], surveys[-1], file.reading(at))
        report(file.read_as, surveys)
        if file.last_rows or may_need_totals(columns, needs, options, every_row):
            used = {
                positions[name]: columns[name] for name in columns if wanted[name] != "category"
            }
            columns.leave_out(left_out_in(file, used, (), len(table), options, every_row))
    if every_row and file.last_rows:
        # Totals at the foot of a sheet get no answer, as no footnote does.
        count = len(table)
        while count - 1 in columns.left_out and count - 1 not in skipped:
            count -= 1
        columns.update({name: head_of(column, count) for name, column in columns.items()})
        columns.left_out = {row: why for row, why in columns.left_out.items() if row < count}
    return columns


def left_out_in(
    file: TableFile,
    known: Mapping[int, Column],
    others: Sequence[int],
    count: int,
    options: ReadOptions,
    every_row: bool,
) -> list[LeftOut]:
    """Judged by `known` columns, those at `others`, and any with a large number at an end."""
    ends = (file.last_rows[::-1], file.first_rows)
    large = [
        at
        for at in range(min(len(file.names), WIDEST))
        if any(_stands_out(rows, at) for rows in ends)
    ]
    columns = dict(known)
    if unread := [at for at in dict.fromkeys([*large[:2], *others]) if at not in known]:
        for at, values in zip(unread, file.read(dict.fromkeys(unread, "any")).columns, strict=True):
            with suppress(DataError):
                columns[at] = to_column(values, "any", file.survey("", options), file.reading(at))
    named = {file.names[at]: columns[at] for at in [*large, *columns] if at in columns}

    def cells_in(row: int) -> Row:
        for batch in file.batches(range(min(len(file.names), 4))):
            if (row := row - len(batch)) < 0:
                return [column[row].as_py() for column in batch.columns if is_text(column.type)]
        return []

    return rows_left_out(named, count, options, every_row, cells_in, file.last_rows)


def _stands_out(rows: Sequence[Row], position: int) -> bool:
    """Whether the first row's number is the largest, and at least a third of the others' sum."""
    numbers: list[float] = []
    for row in rows:
        found = spell(name_of(row[position])) if position < len(row) else None
        if found and found.subject == "number" and not found.is_flagged:
            numbers.append(float(max(found.readings.values(), key=float)))
        if not numbers or numbers[-1] > numbers[0] or sum(numbers) > 4 * numbers[0]:
            return False
    return len(numbers) > 2 and numbers[0] > max(numbers[1:]) > 0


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
    if file_format == "Stata":
        from app.tables.stata import StataFile

        return StataFile(content)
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
