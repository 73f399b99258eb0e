"""Columns that can be read in two ways. Each is refused, with the option that settles it."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from plm.columns import Column, Text, as_quantity, in_units, meaning
from plm.errors import DataError, listed, quoted

_MOST_CODES = 4
_FEWEST_VALUES = 5
_NINES = re.compile(
    r"-?9+[678]?(\.9+)?|-?(8{2,}|7{2,}|6{4,})|-666|-3276[78]|32767|65535|-?214748364[78]"
)
_NO_DATES = frozenset(
    meaning(day)[1]
    for day in ("0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "1970-01-01", "9999-12-31")
)
"""What databases and spreadsheets write where there is no date."""
_ROUND = re.compile(r"-[1-9]0*")
_QUANTITY = re.compile(r"[<>≤≥~]? ?[-+]?\d++(?:[.,]\d++.{0,8}|\*+| \D{1,8})?")
_SHORT_CODE = re.compile(r"[A-Z]{2,5}")


@dataclass(frozen=True)
class Extremes:
    """A column's outermost values that look like codes, and the range of all its others."""

    low: float = math.inf
    high: float = -math.inf
    codes: Counter[float] = field(default_factory=Counter)
    rows: int = 0
    are_dates: bool = False

    def __add__(self, other: "Extremes") -> "Extremes":
        low, high = min(self.low, other.low), max(self.high, other.high)
        rows, are_dates = self.rows + other.rows, self.are_dates or other.are_dates
        return Extremes(low, high, self.codes + other.codes, rows, are_dates)


def extremes_of(column: Column) -> Extremes:
    """Two passes over the values, and a few more for each extreme that looks like a code."""
    if not len(column):
        return Extremes()
    if isinstance(column, Text):
        are_dates = any(kind == "date" for kind, _ in column.meanings)
        wanted = "date" if are_dates else "number"
        known = [value if kind == wanted else np.nan for kind, value in column.meanings]
        values = np.array(known)[column.codes]
    elif column.dtype.kind == "m":
        return Extremes()
    else:
        are_dates = column.dtype.kind == "M"
        values = as_quantity("", column, "date", ()) if are_dates else column
    is_code = _NO_DATES.__contains__ if are_dates else _looks_like_a_code
    codes: Counter[float] = Counter()
    ends = []
    for outermost in (np.fmin.reduce, np.fmax.reduce):
        rest, end = values, outermost(values)
        for _ in range(_MOST_CODES):
            # Through text, so that -99.99 in single precision is still -99.99.
            if not is_code(code := float(end if values.itemsize == 8 else str(end))):
                break
            others = rest[rest != end]
            codes[code] = len(rest) - len(others)
            rest, end = others, outermost(others) if len(others) else np.nan
        ends.append(float(end))
    low, high = (math.inf, -math.inf) if math.isnan(ends[0] - ends[1]) else ends
    return Extremes(low, high, codes, len(values), are_dates)


def _looks_like_a_code(value: float) -> bool:
    if 1e20 <= abs(value) < 1e39:
        return True
    if -1 < value < 10 or round(value, 6) != value:
        return False
    text = str(value).removesuffix(".0")
    return bool(_NINES.fullmatch(text) or _ROUND.fullmatch(text))


def check_all_codes(extremes: Mapping[str, Extremes]) -> None:
    for name, own in extremes.items():
        check_codes(name, own)


def check_codes(name: str, extremes: Extremes) -> None:
    """Refuse a value such as -99.99 that is repeated, and lies far outside the others."""
    low, high, codes = extremes.low, extremes.high, extremes.codes
    if not (codes and low < high and extremes.rows - codes.total() >= _FEWEST_VALUES):
        return
    doubted = {}
    for code, count in sorted(codes.items(), key=lambda each: abs(each[0] - low)):
        text = str(code).removesuffix(".0")
        gap = max(low - code, code - high) / (high - low)
        if extremes.are_dates:
            text, is_far = in_units(np.array([code]), "date")[0], gap > 1
        elif _NINES.fullmatch(text):
            # Among prices such as 19.99, the price 99.99 is nothing special.
            is_price = code > 0 and str(high).removesuffix(".0").endswith(text[-2:])
            is_far = (gap > 1 and not is_price) or code < 0 <= low
        else:
            is_far = gap > 3 or (gap > 1 and code <= -100 and low >= -high)
        is_unmistakable = gap > 3 and ("9999" in text.replace(".", "") or text.startswith("-99"))
        if (is_far and count > 1) or is_unmistakable:
            doubted[text] = count
        elif gap <= 1 and not is_far:  # Days that run up to 96 lead on to 97.
            low, high = min(low, code), max(high, code)
    if doubted:
        raise DataError(
            "ambiguous_missing",
            f"Column {quoted(name)} has {listed(doubted)} in {sum(doubted.values()):,} of its "
            "rows, far outside its other values. If that is a code for missing, list it in "
            "`missing`. If it is a real value, set `missing=NA`.",
        )


def check_not_numbers(name: str, labels: Collection[str]) -> None:
    """Refuse to give a level to each number, merely because most rows hold a sign such as `?`."""
    plain = {label for label in labels if meaning(label)[0] in ("number", "date", "time")}
    numbers = plain | set(filter(_QUANTITY.fullmatch, labels))
    words = sorted(set(labels) - numbers) or sorted(numbers - plain)
    are_signs = not any(character.isalnum() for word in words for character in word)
    # A few labels such as `2 rooms` are a category like any other.
    are_many = len(numbers) > 12 or sum(each in plain or "." in each for each in numbers) > 2
    if numbers and words and (are_signs or (are_many and 3 * len(numbers) > 2 * len(labels))):
        raise DataError(
            "ambiguous_missing",
            f"Column {quoted(name)} holds {listed(sorted(numbers), 2)}, but most rows have text "
            f"such as {listed(words, 2)}. List what means missing in `missing` or, if the column "
            "holds categories, write it as C(...).",
        )


def check_na(name: str, labels: Collection[str], counts: Counter[str]) -> None:
    """Refuse `NA` where it looks like the other labels, such as `EU`, or is about as common."""
    is_alike = 2 * sum(bool(_SHORT_CODE.fullmatch(label)) for label in labels) > len(labels)
    if counts["NA"] and (is_alike or counts["NA"] >= max(10, counts.total() / 4)):
        raise DataError(
            "ambiguous_missing",
            f"Column {quoted(name)} has 'NA' among labels such as {listed(sorted(labels), 2)}. If "
            "it means missing, set `missing=NA`. If it is a label, set `missing` to the texts "
            "that do, or to `null`.",
        )


def check_case(name: str, labels: Collection[str]) -> None:
    first: dict[str, str] = {}
    for label in sorted(labels):
        if (other := first.setdefault(label.casefold(), label)) != label:
            raise DataError(
                "ambiguous_label",
                f"Column {quoted(name)} has the labels {quoted(other)} and {quoted(label)}. Set "
                "`label_case` to `ignore` if they are one category, or to `keep` if they are two.",
            )
