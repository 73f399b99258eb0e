"""JSON tables: an object of columns, or an array of rows. Most need no work and get none."""

import json
import re
import struct
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from app.tables.content import Content
from app.tables.formats import unreadable
from app.tables.layout import may_need_totals, rows_left_out
from app.tables.limits import CELLS, check_unpacked
from app.tables.names import locate
from app.tables.notation import Survey, report
from app.tables.options import ReadOptions, refuse_idle_options
from app.tables.table import ReadAs, Table
from plm.columns import Need, as_column
from plm.data.conventions import Conventions
from plm.data.totals import MOST_COLUMNS
from plm.errors import DataError, quoted

_READ_BY_THE_CORE = re.compile(
    r"\D*+|[-+]?(\d++(\.\d++)?|\.\d++)([eE][-+]?\d++)?"
    r"|\d{4}-\d\d-\d\d([T ]\d\d:[-+:.\dZ]++)?|\d\d:\d\d(:\d\d)?",
    re.ASCII,
)
_ESCAPED_HALF = re.compile(rb"\\u[dD][89a-fA-F]")
"""JSON can spell half a character, which UTF-8 cannot."""


def read_json(
    data: object,
    needs: Mapping[str, Need],
    optional_needs: Mapping[str, Need],
    options: ReadOptions,
    *,
    every_row: bool = False,
) -> Table:
    """The wanted columns of a table that is already parsed."""
    refuse_idle_options(options, "JSON")
    wanted = {**optional_needs, **needs}
    columns, surveys = Table(_pick(data, needs, wanted)), list[Survey]()
    columns.read_as, count = ReadAs("JSON"), 0
    for name, cells in columns.items():
        if type(cells) is not list:
            raise DataError(
                "not_a_column", f"Column {quoted(name)} must be a list, even of one value."
            )
        count = len(cells)
        try:
            # The quickest proof that a list holds numbers alone, and the quickest way to an array.
            if type(sum(cells)) is float and wanted[name] != "category":
                columns[name] = np.frombuffer(struct.pack(f"{len(cells)}d", *cells))
        except (TypeError, OverflowError, struct.error):
            if wanted[name] != "category":
                columns[name] = _settled(cells, wanted[name], surveys, name, options)
    report(columns.read_as, surveys)
    columns.conventions = Conventions.of(options)
    if may_need_totals(columns, needs, options, every_row):
        names = [
            name for name in columns if wanted[name] != "category" and len(columns[name]) == count
        ]
        read = {name: as_column(name, columns[name]) for name in names[:MOST_COLUMNS]}
        columns.leave_out(rows_left_out(read, count, options, every_row, partial(_cells_in, data)))
    return columns


def _cells_in(data: Any, row: int) -> list[object]:
    columns = columns_in(data, names_in(data)[:4])
    return [cells[row] for cells in columns if isinstance(cells, list) and row < len(cells)]


def _pick(data: object, needs: Mapping[str, Need], wanted: Mapping[str, Need]) -> dict[str, Any]:
    if isinstance(data, dict) and data.keys() >= needs.keys():
        return {name: data[name] for name in wanted if name in data}
    if isinstance(data, list) and data and len(data) * len(wanted) <= CELLS:
        try:
            columns = {name: [row[name] for row in data] for name in needs}
            for name in wanted.keys() - needs.keys():
                if any(name in row for row in data):
                    columns[name] = [row.get(name) for row in data]
            return columns
        except (KeyError, TypeError, AttributeError):
            pass
    if data == []:
        return {name: [] for name in needs}
    names = names_in(data)
    found = {name: names[position] for name, position in locate(names, needs, wanted).items()}
    return dict(zip(found, columns_in(data, list(found.values())), strict=True))


def names_in(data: object) -> list[str]:
    if isinstance(data, dict):
        return list(data)
    if isinstance(data, list) and all(isinstance(row, dict) for row in data):
        return list(dict.fromkeys(name for row in data for name in row))
    raise DataError(
        "not_a_table",
        '`data` must be an object of columns, such as {"a": [1, 2]}, '
        'or an array of rows, such as [{"a": 1}, {"a": 2}].',
    )


def columns_in(data: Any, names: list[str]) -> list[Any]:
    if isinstance(data, dict):
        return [data[name] for name in names]
    check_unpacked(cells=len(data) * len(names))
    return [[row.get(name) for row in data] for name in names]


def _settled(
    cells: list[Any], need: Need, surveys: list[Survey], name: str, options: ReadOptions
) -> Any:
    try:
        distinct = set(cells)
    except TypeError:
        return cells  # The core names the cell that is a list or an object.
    texts = [cell for cell in distinct if type(cell) is str]
    if not texts or (options.decimal != "," and all(map(_READ_BY_THE_CORE.fullmatch, texts))):
        return cells

    import pyarrow as pa

    from app.tables.cells import to_array
    from app.tables.columns import blanked, to_column
    from app.tables.files import damage_reported
    from app.tables.table_file import Reading

    surveys.append(Survey(name, options))
    with damage_reported("JSON"):
        values = blanked(
            pa.chunked_array([to_array(cells, options)]), options.skipped_rows(len(cells))
        )
    return to_column(values, need, surveys[-1], Reading(has_null=True))


def parse(content: Content) -> object:
    """A file of JSON, or of JSON Lines."""
    try:
        try:
            data = json.loads(bytes(content))
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            lines = filter(str.strip, error.doc.split("\n"))
            data = json.loads("[" + ",\n".join(lines) + "]")
        if _ESCAPED_HALF.search(content):
            json.dumps(data, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise unreadable("JSON", error) from None
    is_one_row = isinstance(data, dict) and data and list not in map(type, data.values())
    return [data] if is_one_row else data
