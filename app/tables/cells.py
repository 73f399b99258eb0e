"""Cells that each have their own type, as in a workbook or JSON, gathered into an Arrow column."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from app.tables.options import ReadOptions


def to_array(cells: Sequence[Any], options: ReadOptions) -> pa.Array:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds in ({float}, {bool}, {dt.datetime}):
        return pa.array(cells)
    if kinds == {dt.date, dt.datetime}:  # A sheet gives midnight as a date.
        return pa.array(
            [dt.datetime(c.year, c.month, c.day) if type(c) is dt.date else c for c in cells]
        )
    mark = options.decimal or "."
    return pa.array([None if cell is None else _as_text(cell, mark) for cell in cells], pa.string())


def _as_text(cell: object, mark: str) -> str:
    """Text that means the same under any notation that the column's other cells settle on."""
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        could_be_thousands = text[-4:-3] == "." and not text.lstrip("-").startswith("0")
        return text.replace(".", mark) + "0" * could_be_thousands
    if isinstance(cell, dt.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(getattr(cell, "value", cell))  # An error in a sheet has its text in `value`.
