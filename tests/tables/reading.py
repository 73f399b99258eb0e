"""Reading a table as far as the values that the core sees."""

import io
import math
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from app.tables import ReadOptions, read_file
from plm import columns
from plm.data.loading import columns_of
from plm.errors import PlmError

SHEET = "xl/worksheets/sheet1.xml"


def read(content, *names, need="any", every_row=False, media_type=None, **options):
    content = content.encode() if isinstance(content, str) else content
    needs = dict.fromkeys(names, need)
    table = read_file(
        content, media_type, None, needs, {}, ReadOptions(**options), every_row=every_row
    )
    read = columns_of(table, table)
    found = {name: values(name, table.conventions.apply(read[name]), need) for name in table}
    left_out = () if every_row else table.left_out
    return {
        name: [cell for row, cell in enumerate(cells) if row not in left_out]
        for name, cells in found.items()
    }


def refusal(*arguments, **options):
    with pytest.raises(PlmError) as caught:
        read(*arguments, **options)
    return caught.value


def values(name, column, need="any"):
    """Numbers, ISO dates and times, or labels, by what most of the cells are."""
    column = columns.as_column(name, column)
    kinds = columns.count_kinds(column)
    del kinds["missing"]
    kind = max(kinds, key=kinds.get)
    if need == "category" or kinds["code"] or kinds["declared"] or kind in ("word", "flag"):
        text = columns.as_text(column)
        labels = [columns.canonical(label) for label in text.labels] + [""]
        return [None if labels[code] in columns.MISSING else labels[code] for code in text.codes]
    kind = kind if kind in ("date", "time") else "number"
    numbers = columns.as_quantity(name, column, kind, range(len(column)))
    present = iter(columns.in_units(numbers[numbers == numbers], kind))
    return [None if math.isnan(number) else next(present) for number in numbers]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def written(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


def unzipped(content):
    archive = zipfile.ZipFile(io.BytesIO(content))
    return {name: archive.read(name) for name in archive.namelist()}


def zipped(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return file.getvalue()


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(table), file, **options)
    return file.getvalue()


def arrow(table, compression=None, writer=pa.ipc.new_stream, rows=None):
    file, table = io.BytesIO(), pa.table(table)
    with writer(file, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as out:
        out.write_table(table, rows)
    return file.getvalue()
