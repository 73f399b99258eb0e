"""The commonest local notations, read by Arrow where too many cells differ to spell one by one.

Each function gives what spelling every cell would give, or `None` unless every cell is in its form.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from app.tables.notation import POINT, Survey, proven_marks, sample_of
from app.tables.options import ReadOptions
from app.tables.spellings import CURRENCIES, Subject
from plm.columns import MISSING, Need
from plm.errors import DataError

_MANY = 2_000
_AFFIXES = re.compile(rf"-?([{CURRENCIES}]?).*?( ?[{CURRENCIES}]|)", re.DOTALL)
_DAY_AND_CLOCK = r"^(?P<date>[-/.\d]{6,10}) (?P<time>\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?)$"


def read_in_bulk(labels: Sequence[str], need: Need, options: ReadOptions) -> pa.Array | None:
    """Each label as a number or a moment."""
    if len(labels) < _MANY:
        return None
    cells = pa.array([None if label in MISSING else label for label in labels], pa.large_string())
    if need in ("any", "quantity", "number"):
        marks = options.decimal or proven_marks([sample_of(labels)])
        if len(marks) == 1 and (numbers := _amounts(cells, *marks)) is not None:
            return numbers
    return _moments(cells, options) if need in ("any", "quantity", "date") else None


def _amounts(cells: pa.Array, mark: str) -> pa.Array | None:
    """Such as $1,234.50 or 1.234,50 €, all in the first one's currency."""
    affixes = _AFFIXES.fullmatch(cells.drop_null()[0].as_py())
    assert affixes
    before, after = (affix.replace("$", "[$]") for affix in affixes.groups())
    group = "," if mark == "." else "."
    digits = rf"(0|[1-9]\d*|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{mark}]\d+)?"
    if not pc.all(pc.match_substring_regex(cells, f"^-?{before}{digits}{after}$")).as_py():
        return None
    for unwanted in filter(None, (group, *affixes.groups())):
        cells = pc.replace_substring(cells, unwanted, "")
    return pc.replace_substring(cells, mark, ".").cast(pa.float64())


def _moments(cells: pa.Array, options: ReadOptions) -> pa.Array | None:
    """Such as 1/31/2024 6:30. However many moments there are, the days and the times are few."""
    parts = pc.extract_regex(cells, _DAY_AND_CLOCK)
    if parts.null_count == cells.null_count:
        # A refusal is left to the caller, who knows the whole cell and its row.
        with suppress(DataError, pa.ArrowInvalid):
            days, times = (_in_iso(parts, subject, options) for subject in ("date", "time"))
            return pc.binary_join_element_wise(days, times, "T").cast(pa.timestamp("us"))
    return None


def _in_iso(parts: pa.StructArray, subject: Subject, options: ReadOptions) -> pa.Array:
    encoded = pc.struct_field(parts, subject).dictionary_encode()
    labels, survey = encoded.dictionary.to_pylist(), Survey("", options, POINT)
    survey.observe(labels, [1] * len(labels), range(len(labels)))
    notation = survey.settle(subject)
    assert notation
    return pa.array([notation.respell("", label) for label in labels]).take(encoded.indices)
