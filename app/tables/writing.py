"""Predictions as CSV, Arrow or Parquet: one row for each input row."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.tables.formats import ARROW, CSV
from plm.arrays import Array
from plm.columns import Text, label_of
from plm.errors import SpecError, quoted
from plm.reports import SPREADSHEET_FORMULA
from plm.results import Prediction

_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
_NUMBER = r"^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$"


def write(prediction: Prediction, keys: Mapping[str, Any], media_type: str) -> bytes:
    answers = _answers(prediction)
    for name in keys.keys() & answers.keys():
        raise SpecError(
            "invalid_option",
            f"The key column {quoted(name)} has the name of a column of the answer. Rename it.",
        )
    columns = {name: _to_arrow(column) for name, column in keys.items()} | answers
    if media_type == ARROW and not keys:  # Quicker than a writer. Keys may be too long for a batch.
        batch = pa.RecordBatch.from_arrays([*columns.values()], [*columns])
        return b"".join([batch.schema.serialize(), batch.serialize(), _END_OF_STREAM])
    table = pa.table(columns)
    sink = pa.BufferOutputStream()
    if media_type == CSV:
        from pyarrow import csv

        csv.write_csv(_safe_in_spreadsheets(table), sink)
    elif media_type == ARROW:
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
    else:
        from pyarrow import parquet

        parquet.write_table(table, sink, use_dictionary=False)
    return bytes(sink.getvalue())


def _answers(prediction: Prediction) -> dict[str, pa.Array]:
    rows = len(prediction.predictions)
    reasons = {skipped.row: skipped.reason for skipped in prediction.skipped}
    skipped = pa.array(map(reasons.get, range(rows))) if reasons else pa.nulls(rows, pa.string())
    arrays = {name: _to_arrow(values) for name, values in prediction.columns().items()}
    return arrays | {"skipped": skipped}


def _to_arrow(column: Any) -> pa.Array:
    if isinstance(column, Text):
        labels = pa.array(column.labels, pa.string())
        return labels.take(pa.array(column.codes, mask=column.codes < 0))
    if isinstance(column, np.ndarray) and column.dtype.kind != "O":
        return _from_numpy(column)
    kinds = set(map(type, column)) - {type(None)}
    if kinds in ({bool}, {float}, {int, float}, {int}):
        try:
            return pa.array(column)
        except (OverflowError, pa.ArrowInvalid):
            pass
    texts = [None if cell is None else label_of(cell).encode(errors="replace") for cell in column]
    return pa.array(texts, pa.string())


def _from_numpy(column: Array) -> pa.Array:
    """Flags and numbers without gaps go round Arrow's own conversion, which is slower."""
    if column.dtype == bool:
        kind, cells = pa.bool_(), np.packbits(column, bitorder="little")
    elif column.dtype == float and not np.isnan(column).any():
        kind, cells = pa.float64(), np.ascontiguousarray(column)
    else:
        return pa.array(column, mask=np.isnan(column) if column.dtype.kind == "f" else None)
    return pa.Array.from_buffers(kind, len(column), [None, pa.py_buffer(cells)], 0)


def _safe_in_spreadsheets(table: pa.Table) -> pa.Table:
    """An apostrophe before text that a spreadsheet would run as a formula (OWASP's advice)."""
    columns = [
        _defused(column) if column.type == pa.string() else column for column in table.columns
    ]
    names = [
        f"'{name}" if re.match(SPREADSHEET_FORMULA, name) else name for name in table.column_names
    ]
    return pa.table(columns, names=names)


def _defused(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    if texts.null_count == len(texts):
        return texts
    runs = pc.and_not(
        pc.match_substring_regex(texts, SPREADSHEET_FORMULA),
        pc.match_substring_regex(texts, _NUMBER),
    )
    return pc.if_else(runs, pc.binary_join_element_wise("'", texts, ""), texts)
