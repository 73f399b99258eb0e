"""One cell as people write numbers and dates: every way in which it can be read."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, time
from typing import Literal, NamedTuple

from plm.columns import FLAG

Subject = Literal["number", "date", "time"]

MARKS = (".", ",")
CURRENCIES = "$€£¥₹元"
ORDERS = ("dmy", "mdy", "ymd")
WAYS: dict[Subject, tuple[str, ...]] = {"number": MARKS, "date": ORDERS, "time": ("clock",)}


class Spelling(NamedTuple):
    """`readings` maps each way that makes sense of the cell to its plain or ISO 8601 form."""

    subject: Subject
    readings: dict[str, str]
    unit: str = ""
    is_flagged: bool = False


def spell(cell: str) -> Spelling | None:
    if len(cell) > 100:
        return None
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHY)
    cell = cell.strip()
    value, _, note = cell.rpartition(" ")
    if FLAG.fullmatch(note) and (number := _number(value)):
        readings = {way: f"{plain} {note}" for way, plain in number.readings.items()}
        return Spelling("number", readings, number.unit, True)
    return _number(cell) or _date(cell) or _time(cell)


_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
_AMOUNT = re.compile(
    rf"""(?P<before>[-+(]?)\ ?(?P<currency>[{CURRENCIES}]?)\ *(?P<sign>[-(]?)
        (?P<digits>[.,]?\d(?:[\d.,'\ ]*\d)?[.,]?)(?:[eE](?P<exponent>[-+]?\d{{1,4}}))?
        \ ?(?P<unit>[{CURRENCIES}%]?)(?P<after>[-)]?)""",
    re.VERBOSE | re.ASCII,
)
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
# Groups of two are India's lakhs and crores.
_DIGITS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}})"
        rf"(?:[{mark}](\d*))?"
    )
    for mark, group in (".,", ",.")
}
_GROUPING = str.maketrans("", "", ".,' ")


def _number(cell: str) -> Spelling | None:
    amount = _AMOUNT.fullmatch(cell)
    if not amount:
        return None
    before, currency, sign, digits, exponent, unit, after = amount.groups()
    sign = _SIGNS.get(before + sign + after)
    if sign is None:
        return None
    power = int(exponent or 0) - (2 if unit == "%" else 0)
    readings = {}
    for way, pattern in _DIGITS.items():
        if parts := pattern.fullmatch(digits):
            whole = parts[1].translate(_GROUPING) or "0"
            fraction = f".{parts[2]}" if parts[2] else ""
            readings[way] = f"{sign}{whole}{fraction}{f'e{power}' if power else ''}"
    return Spelling("number", readings, currency + unit) if readings else None


_CLOCK = re.compile(
    r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?(?:([ap])\.?m\.?)?", re.IGNORECASE | re.ASCII
)
_DAY_AND_CLOCK = re.compile(
    r"(.{1,40}?)(?:(?:,? ++|T)(\d\d?:\d\d.{0,20}?) ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?", re.ASCII
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)日?", re.ASCII)
_YEAR_AND_MONTH = re.compile(r"(\d{4})[-/年](\d\d?)月?", re.ASCII)
_YEAR_UNSURE = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)", re.ASCII)
_NAMED_MONTH = re.compile(
    r"(?:[a-z]{3,9}, )?(?:(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- ]?)?(?P<month>[a-z]{3,9})\.?[- ]?"
    r"(?(day)(?P<year>\d{4}|\d\d)|(?:(?P<late_day>\d\d?)(?:st|nd|rd|th)?,? )?(?P<long_year>\d{4}))",
    re.IGNORECASE | re.ASCII,
)
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: str(number)
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for length in (3, 4, 9)
}


def _time(cell: str) -> Spelling | None:
    clock = _iso_clock(cell)
    return Spelling("time", {"clock": clock}) if clock else None


def _iso_clock(text: str) -> str | None:
    parts = _CLOCK.fullmatch(text)
    if not parts:
        return None
    hour, minute, second, fraction, half = parts.groups("")
    hours = int(hour) % 12 + (12 if half in "pP" else 0) if half else int(hour)
    try:
        return time(hours, int(minute), int(second or 0), int(f"{fraction:0<6.6}")).isoformat()
    except ValueError:
        return None


def _date(cell: str) -> Spelling | None:
    parts = _DAY_AND_CLOCK.fullmatch(cell)
    if not parts:
        return None
    day, clock, zone = parts.groups("")
    iso_clock = _iso_clock(clock)
    if clock and not iso_clock:
        return None
    suffix = f"T{iso_clock}{'Z' if zone.isalpha() else zone}" if clock else ""
    readings = {}
    for order, (year, month, day_of_month) in _orders(day).items():
        # POSIX's rule for two-digit years: 69 is 1969, and 68 is 2068.
        century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
        with suppress(ValueError):
            readings[order] = f"{date(century + int(year), int(month), int(day_of_month))}{suffix}"
    return Spelling("date", readings) if readings else None


def _orders(day: str) -> dict[str, tuple[str, str, str]]:
    """Year, month and day under each order. A form that leaves no doubt is the same under all."""
    if parts := _YEAR_FIRST.fullmatch(day):
        return dict.fromkeys(ORDERS, (parts[1], parts[2], parts[3]))
    if parts := _YEAR_AND_MONTH.fullmatch(day):
        return dict.fromkeys(ORDERS, (parts[1], parts[2], "1"))
    if parts := _YEAR_UNSURE.fullmatch(day):
        first, _, second, third = parts.groups()
        orders = {"dmy": (third, second, first), "mdy": (third, first, second)}
        if len(first) == len(third) == 2:
            orders["ymd"] = (first, second, third)
        return orders
    if (parts := _NAMED_MONTH.fullmatch(day)) and (month := _MONTHS.get(parts["month"].lower())):
        year = parts["year"] or parts["long_year"]
        return dict.fromkeys(ORDERS, (year, month, parts["day"] or parts["late_day"] or "1"))
    return {}
