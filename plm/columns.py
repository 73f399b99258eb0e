"""A caller's column, in whatever form it came, read as numbers or as labels."""

import datetime as dt
import itertools
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from plm import limits
from plm.arrays import Array, Floats
from plm.errors import DataError, LimitError, quoted, suggestion

Kind = Literal["number", "date", "time"]
"""Dates are counted in days since 1970 (UTC), and times of day in hours."""
Need = Literal["any", "quantity", "number", "date", "time", "category"]

MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "N.A.", "#N/A", "#NA", "<NA>"}
    | {"NaN", "nan", "NAN", "-nan", "NaT", "null", "NULL", "\\N", "."}
)
FLAG = re.compile(r"[bcdefnprsuz]{1,3}|\([a-z]{1,3}\)|\[[a-z]{1,3}\]")
"""What a statistical office writes after a value, such as `p` for provisional."""
SERIAL_1970 = 25_569
"""A spreadsheet's number for the day 1970-01-01."""

_NUMBER = re.compile(r"[+-]?((\d++(\.\d*+)?|\.\d++)(e[+-]?\d++)?|inf(inity)?)", re.ASCII | re.I)
_CODE = re.compile(r"0\d+", re.ASCII)
_WHOLE = re.compile(r"(-?(0|[1-9]\d*))\.0+", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_TIME = re.compile(r"(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?", re.ASCII)
_GAPS = {"NAType", "NaTType", "NoneType"}
_PLAIN_NUMBERS = frozenset({float, int, type(None)})
_EPOCH = np.datetime64(0, "D")
_LAST_SERIAL = 80_000
_READABLE_AS = {"number": {"number", "code", "flag"}, "date": {"date"}, "time": {"time"}}
_EXPECTED = {
    "number": "a number",
    "date": "a date such as 2024-01-31",
    "time": "a time of day such as 13:45",
}


@dataclass(frozen=True)
class Text:
    """A column of text: row i holds `labels[codes[i]]`, or nothing where its code is −1."""

    codes: Array
    labels: Sequence[str]
    categorical: bool = False
    levels: Sequence[str] = ()
    """The order of the categories, where the table declares one."""
    ranked: bool = False
    """That order is declared to be a scale, lowest first."""
    has_null: bool = True
    """The format has a value for nothing, so that `NA` among words is a label."""
    missing: frozenset[str] | None = None
    """The texts that the caller has said are missing, in place of `MISSING`."""

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def meanings(self) -> list[tuple[str, float]]:
        """Each label's kind and value, and last those of code −1."""
        missing = self.missing or MISSING
        return [*(meaning(label, missing) for label in self.labels), ("missing", math.nan)]

    @cached_property
    def counts(self) -> list[int]:
        """How many rows hold each label."""
        shifted = np.bincount(self.codes.astype(np.intp) + 1, minlength=len(self.labels) + 1)
        return list(shifted[1:].tolist())


Column = Array | Text


def unknown_column(name: str, names: Iterable[str]) -> DataError:
    return DataError(
        "unknown_column",
        f"The data has no column {quoted(name)}. {suggestion(name, map(str, names))}",
    )


def as_column(name: str, values: Any) -> Column:
    """A list, array or series as `Text` or as an array of numbers, dates or durations."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "fiu":
        return values
    column = values if isinstance(values, Text) else _converted(name, values)
    if isinstance(column, Text) and max(map(len, column.labels), default=0) > limits.CELL_LENGTH:
        is_long = np.array([*(len(label) > limits.CELL_LENGTH for label in column.labels), False])
        if (rows := np.flatnonzero(is_long[column.codes])).size:
            raise LimitError(
                "cell_too_long",
                f"Column {quoted(name)}, row {rows[0]}: {quoted(cell_text(column, rows[0]), 20)} "
                f"has more than {limits.CELL_LENGTH:,} characters, the limit for a used cell.",
            )
        labels = [
            "" if long else label for label, long in zip(column.labels, is_long, strict=False)
        ]
        return replace(column, labels=labels)
    return column


def _converted(name: str, values: Any) -> Column:
    """pandas, polars and Arrow are known by their attributes, since the core imports none."""
    if isinstance(values, list | tuple | range):
        return _from_cells(name, values)
    dtype: Any = getattr(values, "dtype", None)
    if dtype is None and hasattr(values, "to_pylist"):
        return _from_arrow(name, values)
    if hasattr(dtype, "ordered"):
        labels = list(map(label_of, _cells_of(dtype.categories)))
        return Text(
            np.asarray(getattr(values, "cat", values).codes), labels, True, labels, dtype.ordered
        )
    if (kind := type(dtype).__name__) in ("Enum", "Categorical"):
        levels = dtype.categories.to_list() if kind == "Enum" else ()
        text = as_text(_from_cells(name, values.to_list()))
        return replace(text, categorical=True, levels=levels, ranked=kind == "Enum")
    if zone := getattr(dtype, "time_zone", None):
        return in_zone(np.asarray(values), zone)
    if zone := getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None):
        return in_zone(np.asarray(getattr(values, "dt", values).tz_convert(None)), str(zone))
    array = np.asarray(values)
    if array.ndim != 1:
        raise DataError("not_a_column", f"Column {quoted(name)} must be a list of values.")
    if array.dtype.kind == "b":
        return Text(array.astype(np.int8), ("false", "true"))
    # Gaps turn whole numbers into floats, in which long identifiers would lose digits.
    if array.dtype.kind == "f" and "int" in kind.lower() and (np.abs(array) > 2**53).any():
        return _from_cells(name, values.to_list())
    return array if array.dtype.kind in "fiuMm" else _from_cells(name, array.tolist())


def _from_arrow(name: str, values: Any) -> Column:
    whole = values.combine_chunks() if hasattr(values, "chunks") else values
    if hasattr(whole, "dictionary"):
        labels = list(map(label_of, whole.dictionary.to_numpy(zero_copy_only=False)))
        codes, is_ordered = whole.indices.cast("int64").fill_null(-1).to_numpy(), whole.type.ordered
        return Text(codes, labels, True, labels if is_ordered else (), is_ordered)
    if whole.null_count and "int" in str(whole.type):
        return _from_cells(name, whole.to_pylist())
    column = _converted(name, whole.to_numpy(zero_copy_only=False))
    return (
        in_zone(np.asarray(column), zone) if (zone := getattr(whole.type, "tz", None)) else column
    )


def _cells_of(index: Any) -> Iterable[object]:
    """A pandas index's values. Its own iterator would widen single precision."""
    return np.asarray(index) if index.dtype.kind == "f" else index


def in_zone(moments: Array, zone: str) -> Array:
    """Moments in UTC, marked with the zone that their table declares."""
    return moments.view(np.dtype(moments.dtype.str, metadata={"zone": zone}))


def _from_cells(name: str, cells: Sequence[Any]) -> Column:
    if len(cells) and type(cells[0]) is str:
        with suppress(TypeError):  # A cell may be a list.
            if set(map(type, (text := _coded(cells)).labels)) == {str}:
                return text
    types = set(map(type, cells))
    if types <= _PLAIN_NUMBERS:
        with suppress(OverflowError):
            # Whole numbers stay whole, so that long identifiers keep every digit.
            numbers = np.array(cells, dtype=np.int64 if types == {int} else np.float64)
            if types != {int, type(None)} or not (np.abs(numbers) > 2**53).any():
                return numbers
    if any(issubclass(kind, list | tuple | Mapping) for kind in types):
        row = next(i for i, cell in enumerate(cells) if isinstance(cell, list | tuple | Mapping))
        raise DataError(
            "invalid_cell", f"Column {quoted(name)}, row {row}: a cell must hold a single value."
        )
    return _coded(list(map(label_of, cells)))


def _coded(labels: Sequence[str]) -> Text:
    codes: dict[str, int] = defaultdict(itertools.count().__next__)
    return Text(np.fromiter(map(codes.__getitem__, labels), np.intp, len(labels)), list(codes))


def label_of(cell: object) -> str:
    return "" if type(cell).__name__ in _GAPS or cell != cell else str(cell)


def head_of(column: Column, count: int) -> Column:
    return (
        replace(column, codes=column.codes[:count]) if isinstance(column, Text) else column[:count]
    )


def emptied(column: Column, rows: Array) -> Column:
    """The column with nothing in these rows."""
    if not isinstance(column, Text) and column.dtype.kind in "iu":
        is_exact = np.abs(column).max(initial=0) <= 2**53
        column = column.astype(np.float64) if is_exact else as_text(column)
    if isinstance(column, Text):
        codes = column.codes.astype(np.intp)
        codes[rows] = -1
        return replace(column, codes=codes)
    values = column.copy()
    values[rows] = "NaT" if values.dtype.kind in "Mm" else np.nan
    return values


def canonical(label: str) -> str:
    """One spelling for what formats spell differently: ` a`, `TRUE` and `1.0` give a, true, 1."""
    if label.isascii() and label.isdigit():  # Most ids are, and there may be a million.
        return label
    label = " ".join(unicodedata.normalize("NFC", label).strip("\0").split())
    if label.lower() in ("true", "false"):
        return label.lower()
    return whole[1] if (whole := _WHOLE.fullmatch(label)) else label


def meaning(label: str, missing: frozenset[str] = MISSING) -> tuple[str, float]:
    """What a label is (missing, number, code, flag, date, time, annotated or word), and its value.

    A flag is a boolean, and an annotated label a number with a statistical office's `FLAG`.
    """
    label = label.strip()
    if label in missing:
        return "missing", math.nan
    if _NUMBER.fullmatch(label):
        return "code" if _CODE.fullmatch(label) else "number", float(label)
    if label.lower() in ("true", "false"):
        return "flag", float(label.lower() == "true")
    if clock := _TIME.fullmatch(label):
        return "time", int(clock[1]) + int(clock[2]) / 60 + float(clock[3] or 0) / 3600
    if _DATE.match(label):
        try:
            moment = dt.datetime.fromisoformat(label)
            return "date", moment.replace(tzinfo=moment.tzinfo or dt.UTC).timestamp() / 86400
        except (ValueError, OverflowError):
            pass
    number, space, note = label.rpartition(" ")
    if space and FLAG.fullmatch(note) and _NUMBER.fullmatch(number):
        return "annotated", float(number)
    return "word", math.nan


def count_kinds(column: Column) -> Counter[str]:
    """How many rows hold each kind of value."""
    if not isinstance(column, Text):
        return Counter({_kind_of(column): len(column)})
    kinds: Counter[str] = Counter({"declared": int(column.categorical)})
    for (kind, _), count in zip(column.meanings, column.counts, strict=False):
        kinds[kind] += count
    return kinds


def _kind_of(array: Array) -> str:
    return {"M": "date", "m": "time"}.get(array.dtype.kind, "number")


def as_quantity(name: str, column: Column, kind: Kind, positions: Sequence[int] | Array) -> Floats:
    """The column as floats, with NaN where a cell is missing."""
    if isinstance(column, Text):
        kinds, values = zip(*column.meanings, strict=True)
        # A caller who gives `missing` has seen how the file marks its values.
        readable = _READABLE_AS[kind] | {
            "missing",
            "annotated" if column.missing and kind == "number" else "",
        }
        numbers, unread = np.array(values), np.array([found not in readable for found in kinds])
        if kind == "date":
            is_serial = (np.array(kinds) == "number") & _may_be_serial(numbers)
            numbers, unread = numbers - SERIAL_1970 * is_serial, unread & ~is_serial
        if not (wrong := unread[column.codes]).any():
            return numbers[column.codes]
    elif kind == "number" and column.dtype.kind in "fiu":
        return np.ascontiguousarray(column, dtype=np.float64)
    elif _kind_of(column) == kind:
        elapsed = column - _EPOCH if kind == "date" else column
        return np.asarray(elapsed / np.timedelta64(1, "D" if kind == "date" else "h"))
    elif kind == "date" and column.dtype.kind in "fiu":
        if not (wrong := ~(np.isnan(column) | _may_be_serial(column))).any():
            return column.astype(np.float64) - SERIAL_1970
    elif not (wrong := ~np.isnan(column)).any():
        return np.full(len(column), math.nan)
    row = int(wrong.argmax())
    raise DataError(
        "invalid_cell",
        f"Column {quoted(name)}, row {positions[row]}: {quoted(cell_text(column, row))} is not "
        f"{_EXPECTED[kind]}. Correct the cell, list what means missing in `missing`, or leave the "
        "row out with `skip_rows`. If the column holds categories, write it as C(...).",
    )


def _may_be_serial(numbers: Array) -> Array:
    return (numbers >= SERIAL_1970) & (numbers < _LAST_SERIAL)


def cell_text(column: Column, row: int) -> str:
    if isinstance(column, Text):
        return column.labels[column.codes[row]] if column.codes[row] >= 0 else ""
    return str(column[row])


def as_text(column: Column) -> Text:
    if isinstance(column, Text):
        return column
    if column.dtype.kind in "iu" and len(column) > 1000:
        low, high = int(column.min()), int(column.max())
        if high - low < len(column):  # Small codes need no sorting.
            codes = np.subtract(column, low, dtype=column.dtype.kind + "8").astype(
                np.intp, copy=False
            )
            present = np.bincount(codes) > 0
            labels = [str(low + code) for code in np.flatnonzero(present).tolist()]
            return Text(codes if present.all() else (present.cumsum() - 1)[codes], labels)
    values = np.unique(column)
    kind = _kind_of(column)
    if kind == "number":
        # numpy prints a value in single precision as 0.1, and Python as 0.10000000149011612.
        labels = list(map(label_of, values if values.itemsize < 8 else values.tolist()))
    else:
        present = values[~np.isnan(values)]
        numbers = as_quantity("", present, "date" if kind == "date" else "time", ())
        labels = [*map(str, in_units(numbers, kind)), ""]
    return Text(values.searchsorted(column), labels)


def in_units(values: Floats, kind: str, with_zone: bool = False) -> list[Any]:
    """Numbers as the caller knows them: themselves, or ISO 8601 dates or times."""
    if kind == "date":
        moments = np.round(values * 86_400_000).astype("datetime64[ms]")
        unit: Any = "D" if not (values % 1).any() else "s" if np.ptp(values) > 0.01 else "ms"
        if with_zone:
            return list(
                np.datetime_as_string(moments, "s" if unit == "D" else unit, "UTC").tolist()
            )
        return list(np.datetime_as_string(moments, unit=unit).tolist())
    if kind == "time":
        seconds = np.round(values * 3600).astype(np.int64).tolist()
        return [f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}" for whole in seconds]
    return list(values.tolist())
