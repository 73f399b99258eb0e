"""JSON tables: an object of columns, or an array of rows. Most need no work and get none."""

import json
import re
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from app.tables.content import Content
from app.tables.formats import unreadable
from app.tables.limits import CELLS, check_unpacked
from app.tables.names import locate
from app.tables.options import ReadOptions, refuse_idle_options
from plm.columns import Need
from plm.errors import DataError, quoted

_READ_BY_THE_CORE = re.compile(
    r"\D*|[-+]?\d*\.?\d+([eE][-+]?\d+)?|\d{4}-\d\d-\d\d([T ]\d\d:[-+:.\dZ]+)?|\d\d:\d\d(:\d\d)?",
    re.ASCII,
)


def read_json(
    data: object,
    needs: Mapping[str, Need],
    optional_needs: Mapping[str, Need],
    options: ReadOptions,
) -> dict[str, Any]:
    """The wanted columns of a table that is already parsed."""
    refuse_idle_options(options, "JSON")
    wanted = {**optional_needs, **needs}
    columns = _pick(data, needs, wanted)
    for name, cells in columns.items():
        if type(cells) is not list:
            raise DataError(
                "not_a_column", f"Column {quoted(name)} must be a list, even of one value."
            )
        try:
            # The quickest proof that a list holds numbers alone, and the quickest way to an array.
            if type(sum(cells)) is float and wanted[name] != "category":
                columns[name] = np.frombuffer(struct.pack(f"{len(cells)}d", *cells))
        except (TypeError, OverflowError, struct.error):
            if wanted[name] != "category":
                columns[name] = _settled(name, cells, wanted[name], options)
    return columns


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


def _settled(name: str, cells: list[Any], need: Need, options: ReadOptions) -> Any:
    try:
        distinct = set(cells)
    except TypeError:
        return cells  # The core names the cell that is a list or an object.
    texts = [cell for cell in distinct if type(cell) is str]
    if not texts or (options.decimal != "," and all(map(_READ_BY_THE_CORE.fullmatch, texts))):
        return cells

    import pyarrow as pa

    from app.tables.cells import to_array
    from app.tables.columns import to_column
    from app.tables.notation import POINT, Survey

    values = pa.chunked_array([to_array(cells, options)])
    return to_column(values, need, Survey(name, options, POINT))


def parse(content: Content) -> object:
    try:
        return json.loads(bytes(content))
    except (ValueError, RecursionError) as error:
        raise unreadable("JSON", error) from None
