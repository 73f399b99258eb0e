"""Text that Arrow reads by itself: plain numbers and dates, and the commonest local notations.

Each function gives what spelling every cell would give, or `None` unless every cell is in its form.
"""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.tables.notation import Notation, Survey, proven_marks
from app.tables.spellings import CURRENCIES, Subject
from plm.columns import Need
from plm.errors import DataError

_PROBE = 64
_MANY = 2_000
_AFFIXES = f"[{CURRENCIES}](?=\\d)", f" ?[{CURRENCIES}]$"
_DAY_AND_CLOCK = r"^(?P<date>[-/.\d]{6,10}) (?P<time>\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?)$"


def read_plain(values: pa.ChunkedArray, need: Need, survey: Survey) -> pa.ChunkedArray | None:
    """Text as numbers or moments, if every cell is a bare number or an ISO 8601 date."""
    # A failing cast is slow.
    if (len(values) > _PROBE and read_plain(values[:_PROBE], need, survey) is None) or _swells(
        values
    ):
        return None
    texts = _present(values, survey)
    if (
        need not in ("date", "time")
        and (numbers := _bare_numbers(texts, need, survey.marks)) is not None
    ):
        return numbers
    if need not in ("number", "time"):
        with suppress(pa.ArrowInvalid):
            texts[:_PROBE].cast(pa.timestamp("us"))
            return texts.cast(pa.timestamp("us"))
    return None


def read_local(values: pa.ChunkedArray, need: Need, survey: Survey) -> pa.ChunkedArray | None:
    """A long column of amounts or moments in one local notation."""
    if len(values) < _MANY or _swells(values):
        return None
    sample = _present(values[:_MANY].take(np.arange(0, _MANY, _MANY // _PROBE)), survey)
    if not (cells := sample.unique().drop_null().to_pylist()):
        return None
    if ":" in cells[0] and need in ("any", "quantity", "date"):
        return _moments(_present(values, survey), survey)
    marks = survey.options.decimal or proven_marks([cells])
    is_amount = need in ("any", "quantity", "number") and len(marks) == 1
    return _amounts(values, survey, cells[0], *marks) if is_amount else None


def _swells(values: pa.ChunkedArray) -> bool:
    """A dictionary of long texts is large once spelled out."""
    chunks = values.chunks if pa.types.is_dictionary(values.type) else ()
    return any((pc.max(pc.binary_length(each.dictionary)).as_py() or 0) > 40 for each in chunks)


def _present(values: pa.ChunkedArray, survey: Survey) -> pa.ChunkedArray:
    texts = pc.ascii_trim_whitespace(values.cast(pa.string()))
    is_missing = pc.is_in(texts, pa.array(survey.missing, pa.string()))
    return pc.if_else(is_missing, None, texts) if pc.any(is_missing).as_py() else texts


def _bare_numbers(
    texts: pa.ChunkedArray, need: Need, marks: frozenset[str]
) -> pa.ChunkedArray | None:
    if marks != {"."}:
        if not pc.any(pc.match_substring(texts, ".")).as_py():
            texts = pc.replace_substring(texts, ",", ".") if "," in marks else texts
        elif "." not in marks:
            return None
    try:
        numbers = texts.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    if not pc.all(pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))).as_py():
        return numbers
    is_padded = pc.and_(pc.starts_with(texts, "0"), pc.not_equal(texts, "0"))
    if need == "any" and pc.any(is_padded).as_py():
        return None
    with suppress(pa.ArrowInvalid):
        return texts.cast(pa.int64())
    return numbers


def _amounts(
    values: pa.ChunkedArray, survey: Survey, first: str, mark: str
) -> pa.ChunkedArray | None:
    """Such as $1,234.50 or 1.234,50 €. As lines of one text, they are quick to check and strip."""
    before, after = (found[0] if (found := re.search(affix, first)) else "" for affix in _AFFIXES)
    group = "," if mark == "." else "."
    digits = rf"(0|[1-9]\d*|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{mark}]\d+)?"
    forms = [f"-?{re.escape(before)}{digits}{re.escape(after)}", *map(re.escape, survey.missing)]
    cell = f"(?:{'|'.join(forms)})"

    def bare(text: bytes) -> bytes:
        for affix in filter(None, (before, after)):
            text = text.replace(affix.encode(), b"")
        return text.translate(bytes.maketrans(mark.encode(), b"."), group.encode())

    texts = values.cast(pa.string())
    chunks = filter(len, (texts.fill_null("") if texts.null_count else texts).chunks)
    lists = pa.chunked_array([pa.ListArray.from_arrays([0, len(each)], each) for each in chunks])
    lines = pc.binary_join(lists, "\n").cast(pa.binary())
    if not pc.all(pc.match_substring_regex(lines, f"^{cell}(?:\n{cell})*$".encode())).as_py():
        return None
    split = (pc.split_pattern(pa.scalar(bare(each.as_py())), "\n").values for each in lines)
    if len(texts := pa.chunked_array(list(split))) != len(values):
        return None
    survey.settled = Notation("number", mark)
    with suppress(pa.ArrowInvalid):
        texts[:_PROBE].cast(pa.float64())
        return texts.cast(pa.float64())
    is_missing = pc.is_in(texts, pa.array([bare(text.encode()) for text in survey.missing]))
    return pc.if_else(is_missing, None, texts).cast(pa.float64())


def _moments(texts: pa.ChunkedArray, survey: Survey) -> pa.ChunkedArray | None:
    """Such as 1/31/2024 6:30. However many moments there are, the days and the times are few."""
    parts = pc.extract_regex(texts.combine_chunks(), _DAY_AND_CLOCK)

    def in_iso(subject: Subject) -> pa.Array:
        encoded = pc.struct_field(parts, subject).dictionary_encode()
        labels, own = encoded.dictionary.to_pylist(), Survey("", survey.options)
        own.observe(labels, [1] * len(labels), range(len(labels)))
        notation, survey.settled = own.settle(subject), own.settled or survey.settled
        assert notation
        return pa.array([notation.respell("", label) for label in labels]).take(encoded.indices)

    if parts.null_count == texts.null_count:
        # A refusal is left to the caller, who knows the whole cell and its row.
        with suppress(DataError, pa.ArrowInvalid):
            moments = pc.binary_join_element_wise(in_iso("date"), in_iso("time"), "T")
            return pa.chunked_array([moments.cast(pa.timestamp("us"))])
    return None
