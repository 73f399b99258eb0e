"""Arrow columns as the core's columns."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.tables.bulk import read_in_bulk
from app.tables.notation import Notation, Survey, might_need_respelling
from app.tables.options import ReadOptions
from plm.arrays import Array
from plm.columns import MISSING, Column, Need, Text
from plm.errors import DataError, quoted

_MISSING = pa.array(sorted(MISSING))
_PROBE = 64
_TEXT_TYPES = {
    *(pa.string(), pa.large_string(), pa.string_view()),
    *(pa.binary(), pa.large_binary(), pa.binary_view()),
}


def to_column(
    values: pa.ChunkedArray, need: Need, survey: Survey, categorical: bool = False
) -> Column:
    """A whole column. The notation of its text is settled from its own cells."""
    if not is_text(values.type):
        return typed_column(survey.name, values, need, categorical)
    if need == "category" or (categorical and need == "any"):
        return to_text(values, categorical)
    if (plain := read_plain(values, need, survey.marks)) is not None:
        return typed_column(survey.name, plain, need)
    text = to_text(values)
    if not might_need_respelling(text.labels):
        return text
    if (column := in_bulk(text, need, survey.options)) is not None:
        return column
    observe(survey, text)
    return respell(survey.name, text, survey.settle(need))


def is_text(kind: pa.DataType) -> bool:
    return (kind.value_type if pa.types.is_dictionary(kind) else kind) in _TEXT_TYPES


def to_text(values: pa.ChunkedArray, categorical: bool = False) -> Text:
    if not pa.types.is_dictionary(values.type):
        values = values.cast(pa.large_string()).dictionary_encode()
    # One dictionary for all the chunks, with indices wide enough for it.
    encoded = values.cast(pa.dictionary(pa.int32(), pa.large_string())).combine_chunks()
    labels = encoded.dictionary.fill_null("").to_pylist()
    codes = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
    return Text(codes.to_numpy(), labels, categorical)


def observe(survey: Survey, text: Text, first_row: int = 0) -> None:
    first_rows = np.full(len(text.labels) + 1, len(text))
    np.minimum.at(first_rows, text.codes, np.arange(len(text)))
    used = [code for code in np.argsort(first_rows[:-1]).tolist() if text.counts[code]]
    labels, counts = [text.labels[code] for code in used], [text.counts[code] for code in used]
    survey.observe(labels, counts, (first_rows[used] + first_row).tolist())


def in_bulk(text: Text, need: Need, options: ReadOptions) -> Array | None:
    values = read_in_bulk(text.labels, need, options)
    if values is None:
        return None
    return _to_numpy(pa.chunked_array([values.take(pa.array(text.codes, mask=text.codes < 0))]))


def respell(name: str, text: Text, notation: Notation | None) -> Text:
    if notation is None:
        return text
    labels = zip(text.labels, text.counts, strict=True)
    return Text(text.codes, [notation.respell(name, label) if n else "" for label, n in labels])


def read_plain(
    values: pa.ChunkedArray, need: Need, marks: frozenset[str]
) -> pa.ChunkedArray | None:
    """Text as numbers or moments, if every cell is a bare number or an ISO 8601 date."""
    # A failing cast is slow, and a dictionary of long texts is large once spelled out.
    if len(values) > _PROBE and read_plain(values[:_PROBE], need, marks) is None:
        return None
    if pa.types.is_dictionary(values.type) and any(
        (pc.max(pc.binary_length(chunk.dictionary)).as_py() or 0) > 40 for chunk in values.chunks
    ):
        return None
    texts = pc.ascii_trim_whitespace(values.cast(pa.string()))
    if pc.any(is_missing := pc.is_in(texts, _MISSING)).as_py():
        texts = pc.if_else(is_missing, None, texts)
    if need not in ("date", "time") and (numbers := _bare_numbers(texts, need, marks)) is not None:
        return numbers
    if need not in ("number", "time"):
        with suppress(pa.ArrowInvalid):
            texts[:_PROBE].cast(pa.timestamp("us"))
            return texts.cast(pa.timestamp("us"))
    return None


def _bare_numbers(
    texts: pa.ChunkedArray, need: Need, marks: frozenset[str]
) -> pa.ChunkedArray | None:
    if marks != {"."}:
        if not _any_holds(texts, "."):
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


def _any_holds(texts: pa.ChunkedArray, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(texts, mark)).as_py())


def typed_column(
    name: str, values: pa.ChunkedArray, need: Need, categorical: bool = False
) -> Column:
    kind = values.type
    if pa.types.is_dictionary(kind):
        values, kind = values.cast(kind.value_type), kind.value_type
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind)
    # As floats, which gaps would make them, long identifiers would lose digits.
    has_gapped_ids = need == "category" and pa.types.is_integer(kind) and values.null_count
    if pa.types.is_boolean(kind) or has_gapped_ids or (categorical and is_number and need == "any"):
        return to_text(values, categorical)
    if is_number:
        return _to_numpy(values)
    if pa.types.is_decimal(kind):
        return _to_numpy(values.cast(pa.string()).cast(pa.float64()))
    if pa.types.is_null(kind):
        return np.full(len(values), np.nan)
    if pa.types.is_time(kind):
        return _to_numpy(values.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns")))
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return _to_numpy(values)
    raise DataError(
        "invalid_cell",
        f"Column {quoted(name)} has the type {quoted(kind)}. "
        "A cell must hold a single number, date, time or text.",
    )


def _to_numpy(values: pa.ChunkedArray) -> Array:
    whole = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    return np.asarray(whole.to_numpy(zero_copy_only=False))
