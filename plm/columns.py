"""A caller's column, in whatever form it came, read as numbers or as labels."""

import datetime as dt
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from plm.arrays import Array, Floats
from plm.errors import DataError, quoted, suggestion

Kind = Literal["number", "date", "time"]
"""Dates are counted in days since 1970 (UTC), and times of day in hours."""
Need = Literal["any", "quantity", "number", "date", "time", "category"]

MISSING = frozenset(
    {
        "",
        "NA",
        "N/A",
        "n/a",
        "NaN",
        "nan",
        "null",
        "NULL",
        "#N/A",
        "<NA>",
        "NaT",
        "NAN",
        "-nan",
        "#NA",
        "N.A.",
        "\\N",
        ".",
    }
)

_NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf(inity)?)", re.ASCII | re.I)
_CODE = re.compile(r"0\d+", re.ASCII)
_WHOLE = re.compile(r"(-?(0|[1-9]\d*))\.0+", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_TIME = re.compile(r"(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?", re.ASCII)
_PLAIN_NUMBERS = frozenset({float, int, type(None)})
_EPOCH = np.datetime64(0, "D")
_READABLE_AS = {"number": {"number", "code", "flag"}, "date": {"date"}, "time": {"time"}}
_EXPECTED = {
    "number": "a number. Correct the cell or, if the column holds categories, write it as C(...)",
    "date": "a date such as 2024-01-31",
    "time": "a time of day such as 13:45",
}


@dataclass(frozen=True)
class Text:
    """A column of text: row i holds `labels[codes[i]]`, or nothing where its code is −1."""

    codes: Array
    labels: Sequence[str]
    categorical: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def meanings(self) -> list[tuple[str, float]]:
        """Each label's kind and value, and last those of code −1."""
        return [*map(meaning, self.labels), ("missing", math.nan)]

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
    if isinstance(values, Text):
        return values
    if isinstance(values, list | tuple | range):
        return _from_cells(name, values)
    if hasattr(values, "cat") and hasattr(values.cat, "codes"):
        labels = [label_of(level) for level in values.cat.categories]
        return Text(np.asarray(values.cat.codes), labels, categorical=True)
    if getattr(getattr(values, "dtype", None), "tz", None) is not None:
        values = values.dt.tz_convert(None)
    array = np.asarray(values)
    if array.ndim != 1:
        raise DataError("not_a_column", f"Column {quoted(name)} must be a list of values.")
    if array.dtype.kind == "b":
        return Text(array.astype(np.int8), ("false", "true"))
    return array if array.dtype.kind in "fiuMm" else _from_cells(name, array.tolist())


def _from_cells(name: str, cells: Sequence[Any]) -> Column:
    types = set(map(type, cells))
    if types <= _PLAIN_NUMBERS:
        try:
            # Whole numbers stay whole, so that long identifiers keep every digit.
            return np.array(cells, dtype=np.int64 if types == {int} else np.float64)
        except OverflowError:
            pass
    if any(issubclass(kind, list | tuple | Mapping) for kind in types):
        row = next(i for i, cell in enumerate(cells) if isinstance(cell, list | tuple | Mapping))
        raise DataError(
            "invalid_cell", f"Column {quoted(name)}, row {row}: a cell must hold a single value."
        )
    codes: dict[str, int] = {}
    labels = cells if types == {str} else map(label_of, cells)
    return Text(np.array([codes.setdefault(label, len(codes)) for label in labels]), list(codes))


def label_of(cell: object) -> str:
    return "" if cell is None else str(cell)


def canonical(label: str) -> str:
    """One spelling for what formats spell differently: ` a`, `TRUE` and `1.0` give a, true, 1."""
    label = " ".join(unicodedata.normalize("NFC", label).strip("\0").split())
    if label.lower() in ("true", "false"):
        return label.lower()
    return whole[1] if (whole := _WHOLE.fullmatch(label)) else label


def meaning(label: str) -> tuple[str, float]:
    """What a label is (missing, number, code, flag, date, time or word), and its value."""
    label = label.strip()
    if label in MISSING:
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
        readable = _READABLE_AS[kind] | {"missing"}
        wrong = np.array([found not in readable for found in kinds])[column.codes]
        if not wrong.any():
            return np.array(values)[column.codes]
    elif kind == "number" and column.dtype.kind in "fiu":
        return np.ascontiguousarray(column, dtype=np.float64)
    elif _kind_of(column) == kind:
        elapsed = column - _EPOCH if kind == "date" else column
        return np.asarray(elapsed / np.timedelta64(1, "D" if kind == "date" else "h"))
    elif not (wrong := ~np.isnan(column)).any():
        return np.full(len(column), math.nan)
    row = int(wrong.argmax())
    raise DataError(
        "invalid_cell",
        f"Column {quoted(name)}, row {positions[row]}: {quoted(cell_text(column, row))} "
        f"is not {_EXPECTED[kind]}.",
    )


def cell_text(column: Column, row: int) -> str:
    if isinstance(column, Text):
        return column.labels[column.codes[row]] if column.codes[row] >= 0 else ""
    return str(column[row])


def as_text(column: Column) -> Text:
    if isinstance(column, Text):
        return column
    if column.dtype.kind in "iu" and len(column) > 1000:
        low, high = int(column.min()), int(column.max())
        if high - low < min(len(column) // 100, 100_000):  # Small codes need no sorting.
            codes = np.subtract(column, low, dtype=column.dtype.kind + "8").astype(
                np.intp, copy=False
            )
            return Text(codes, [str(value) for value in range(low, high + 1)])
    values = np.unique(column)
    kind = _kind_of(column)
    if kind == "number":
        labels = [str(value) for value in values.tolist()]
    else:
        present = values[~np.isnan(values)]
        numbers = as_quantity("", present, "date" if kind == "date" else "time", ())
        labels = [*map(str, in_units(numbers, kind)), ""]
    return Text(values.searchsorted(column), labels)


def in_units(values: Floats, kind: str) -> list[Any]:
    """Numbers as the caller knows them: themselves, or ISO 8601 dates or times."""
    if kind == "date":
        moments = np.round(values * 86_400_000).astype("datetime64[ms]")
        unit: Any = "D" if not (values % 1).any() else "s" if np.ptp(values) > 0.01 else "ms"
        return list(np.datetime_as_string(moments, unit=unit).tolist())
    if kind == "time":
        seconds = np.round(values * 3600).astype(np.int64).tolist()
        return [f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}" for whole in seconds]
    return list(values.tolist())
