"""Columns that can be read in two ways. Each is refused, with the option that settles it."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from plm.arrays import Array
from plm.columns import Column, Text, as_quantity, in_units, meaning
from plm.errors import DataError, listed, quoted

_MOST_CODES = 4
_FEWEST_VALUES = 5
_FAR = 3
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

    @property
    def ends(self) -> tuple[float, float]:
        """The range of all the values, codes and others."""
        return min([self.low, *self.codes]), max([self.high, *self.codes])


def _values_of(column: Column) -> tuple[Array, bool]:
    """A column's numbers or else its dates, and whether they are dates."""
    if isinstance(column, Text):
        are_dates = any(kind == "date" for kind, _ in column.meanings)
        wanted = "date" if are_dates else "number"
        known = [value if kind == wanted else np.nan for kind, value in column.meanings]
        return np.array(known)[column.codes], are_dates
    if column.dtype.kind == "M":
        return as_quantity("", column, "date", ()), True
    return np.empty(0) if column.dtype.kind == "m" else column, False


def _as_written(value: np.number) -> float:
    """Through text, so that -99.99 in single precision is still -99.99."""
    return float(value if value.itemsize == 8 else str(value))


def extremes_of(column: Column) -> Extremes:
    """Two passes over the values, and a few more for each extreme that looks like a code."""
    values, are_dates = _values_of(column)
    if not len(values):
        return Extremes()
    is_code = _NO_DATES.__contains__ if are_dates else _looks_like_a_code
    codes: Counter[float] = Counter()
    ends = []
    for outermost in (np.fmin.reduce, np.fmax.reduce):
        rest, end = values, outermost(values)
        for _ in range(_MOST_CODES):
            if not is_code(code := _as_written(end)):
                break
            others = rest[rest != end]
            codes[code] = len(rest) - len(others)
            rest, end = others, outermost(others) if len(others) else np.float64("nan")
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


def check_codes(name: str, extremes: Extremes) -> None:
    """Refuse a value such as -99.99 that is repeated, and lies far outside the others."""
    low, high, codes = extremes.low, extremes.high, extremes.codes
    if not (codes and low < high and extremes.rows - codes.total() >= _FEWEST_VALUES):
        return
    doubted = {}
    for code, count in sorted(codes.items(), key=lambda each: abs(each[0] - low)):
        text, gap, is_far = _judged(code, low, high, extremes.are_dates)
        if (is_far and count > 1) or _is_unmistakable(text, gap):
            doubted[text] = count
        elif gap <= 1 and not is_far:  # Days that run up to 96 lead on to 97.
            low, high = min(low, code), max(high, code)
    _refuse_codes(name, doubted, "its other values")


def undoubted(low: float, high: float) -> tuple[float, float]:
    """The range in which a later value is real, where those of training ran from low to high."""
    reach = _FAR * (high - low) or math.inf
    return max(low - reach, -98 if low >= 0 else -math.inf), high + reach


def check_later_codes(name: str, column: Column, ends: tuple[float, float], is_date: bool) -> None:
    """`check_codes` against the training range, so that no row's fate depends on ordinary others.

    New rows often run on past that range, so a short code such as 98 must lie further out still.
    """
    (values, are_dates), (low, high) = _values_of(column), undoubted(*ends)
    far = values[(values < low) | (values > high)]
    if not len(far) or are_dates != is_date:
        return
    far, counts = np.unique(far, return_counts=True)
    # Of the values that come once, only those that start with two nines can be unmistakable.
    judged = (counts > 1) | (np.log10(np.abs(far) + 1e-9) % 1 > 0.995) | are_dates
    doubted = {}
    for code, count in zip(map(_as_written, far[judged]), counts[judged].tolist(), strict=True):
        if code in _NO_DATES if are_dates else _looks_like_a_code(code):
            text, gap, is_far = _judged(code, *ends, are_dates)
            is_far &= are_dates or gap > 10 or not -99 < code <= 99
            if (is_far and count > 1) or _is_unmistakable(text, gap):
                doubted[text] = count
    _refuse_codes(name, doubted, "the values that the model was fitted to")


def _judged(code: float, low: float, high: float, is_date: bool) -> tuple[str, float, bool]:
    """A code's text, its distance from a range in lengths of it, and whether that is far."""
    text, gap = (
        str(code).removesuffix(".0"),
        max(low - code, code - high) / (high - low or math.inf),
    )
    if is_date:
        return in_units(np.array([code]), "date")[0], gap, gap > 1
    if _NINES.fullmatch(text):
        # Among prices such as 19.99, the price 99.99 is nothing special.
        is_price = code > 0 and str(high).removesuffix(".0").endswith(text[-2:])
        return text, gap, (gap > 1 and not is_price) or code < 0 <= low
    return text, gap, gap > _FAR or (gap > 1 and code <= -100 and low >= -high)


def _is_unmistakable(text: str, gap: float) -> bool:
    return gap > _FAR and ("9999" in text.replace(".", "") or text.startswith("-99"))


def _refuse_codes(name: str, counts: Mapping[str, int], others: str) -> None:
    if counts:
        raise DataError(
            "ambiguous_missing",
            f"Column {quoted(name)} has {listed(counts)} in {sum(counts.values()):,} of its rows, "
            f"far outside {others}. If that is a code for missing, list it in `missing`. If it is "
            "a real value, set `missing=NA`.",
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
