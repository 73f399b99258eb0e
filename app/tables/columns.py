"""Arrow columns as the core's columns."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from app.tables.bulk import read_local, read_plain
from app.tables.notation import Notation, Survey, might_need_respelling
from app.tables.table_file import Reading
from plm.columns import Column, Need, Text, in_zone
from plm.errors import DataError, quoted

_TEXT_TYPES = {
    *(pa.string(), pa.large_string(), pa.string_view()),
    *(pa.binary(), pa.large_binary(), pa.binary_view()),
}


def to_column(values: pa.ChunkedArray, need: Need, survey: Survey, reading: Reading) -> Column:
    """A whole column. The notation of its text is settled from its own cells."""
    if not is_text(values.type):
        return typed_column(survey.name, values, need, reading)
    if need == "category" or (reading.categorical and need == "any"):
        return to_text(values, reading)
    for read in (read_plain, read_local):
        if (typed := read(values, need, survey)) is not None and typed.null_count < len(typed):
            return typed_column(survey.name, typed, need, reading)
    text = to_text(values, reading)
    if not might_need_respelling(text.labels):
        return text
    observe(survey, text)
    return respell(survey, text, survey.settle(need))


def is_text(kind: pa.DataType) -> bool:
    return (kind.value_type if pa.types.is_dictionary(kind) else kind) in _TEXT_TYPES


def is_number(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def to_text(values: pa.ChunkedArray, reading: Reading) -> Text:
    if not (has_dictionary := pa.types.is_dictionary(values.type)):
        values = values.cast(pa.large_string()).dictionary_encode()
    # One dictionary for all the chunks, with indices wide enough for it.
    encoded = values.cast(pa.dictionary(pa.int32(), pa.large_string())).combine_chunks()
    labels = encoded.dictionary.fill_null("").to_pylist()
    codes = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
    levels = reading.levels or (labels if reading.order and has_dictionary else ())
    ranked = reading.order == "ranked"
    return Text(codes.to_numpy(), labels, reading.categorical, levels, ranked, reading.has_null)


def blanked(values: pa.ChunkedArray, rows: Sequence[int], first_row: int = 0) -> pa.ChunkedArray:
    """Text with nothing in these rows, so that their cells have no say in its notation."""
    if not (rows and is_text(values.type)):
        return values
    places = np.arange(len(values))
    return values.take(pa.array(places, mask=np.isin(places + first_row, rows)))


def observe(survey: Survey, text: Text, first_row: int = 0) -> None:
    first_rows = np.full(len(text.labels) + 1, len(text))
    np.minimum.at(first_rows, text.codes, np.arange(len(text)))
    used = [code for code in np.argsort(first_rows[:-1]).tolist() if text.counts[code]]
    labels, counts = [text.labels[code] for code in used], [text.counts[code] for code in used]
    survey.observe(labels, counts, (first_rows[used] + first_row).tolist())


def respell(survey: Survey, text: Text, notation: Notation | None) -> Text:
    if notation is None:
        return text
    labels = [
        notation.respell(survey.name, label) if n and label.strip() not in survey.missing else ""
        for label, n in zip(text.labels, text.counts, strict=True)
    ]
    return Text(text.codes, labels, has_null=text.has_null)


def typed_column(name: str, values: pa.ChunkedArray, need: Need, reading: Reading) -> Column:
    kind = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
    # As floats, which gaps would also make them, long identifiers would lose digits.
    is_id = getattr(kind, "scale", 1) == 0 or (pa.types.is_integer(kind) and values.null_count)
    is_declared = reading.categorical and is_number(kind) and need in ("any", "category")
    if pa.types.is_boolean(kind) or is_declared or (is_id and need == "category"):
        return to_text(values, reading)
    if pa.types.is_dictionary(values.type):
        values = values.cast(kind)
    if pa.types.is_decimal(kind) or pa.types.is_null(kind):
        values = values.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_time(kind):
        values = values.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
    elif not (is_number(kind) or pa.types.is_date(kind) or hasattr(kind, "unit")):
        raise DataError(
            "invalid_cell",
            f"Column {quoted(name)} has the type {quoted(kind)}. "
            "A cell must hold a single number, date, time or text.",
        )
    whole = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    array = np.asarray(whole.to_numpy(zero_copy_only=False))
    return in_zone(array, kind.tz) if getattr(kind, "tz", None) else array
