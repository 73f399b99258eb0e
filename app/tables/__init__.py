"""Bytes to columns, and predictions to bytes. pyarrow is imported when the first file comes."""

from collections.abc import Mapping
from typing import Any

from app.tables.answers import answer_columns, to_list
from app.tables.formats import ANSWER_TYPES, MEDIA_TYPES, UnsupportedFormat, identify
from app.tables.options import ReadOptions, refuse_idle_options
from app.tables.records import parse, read_json
from plm.columns import Need
from plm.errors import PlmError
from plm.results import Prediction

__all__ = [
    "ANSWER_TYPES",
    "MEDIA_TYPES",
    "ReadOptions",
    "UnsupportedFormat",
    "answer_columns",
    "cheap_to_read",
    "read_file",
    "read_json",
    "to_list",
    "write_predictions",
]


def read_file(
    content: bytes,
    media_type: str | None,
    filename: str | None,
    needs: Mapping[str, Need],
    optional_needs: Mapping[str, Need],
    options: ReadOptions,
    *,
    every_row: bool = False,
) -> dict[str, Any]:
    """The wanted columns of a file. No other column is looked at.

    With `every_row`, a sheet's empty rows are kept, so that answers line up with the input.
    """
    file_format = identify(content, media_type, filename)
    if file_format == "JSON":
        return read_json(parse(content), needs, optional_needs, options)
    refuse_idle_options(options, file_format)

    from app.tables.files import read_columns

    return read_columns(content, file_format, needs, optional_needs, options, every_row)


def cheap_to_read(content: bytes, media_type: str | None, filename: str | None) -> bool:
    """Whether the work of reading is bounded by the file's length: nothing in it is packed."""
    try:
        file_format = identify(content, media_type, filename)
    except PlmError:
        return True
    if file_format != "Arrow":
        return file_format in ("CSV", "JSON")

    from app.tables.files import is_plain_arrow

    return is_plain_arrow(content)


def write_predictions(prediction: Prediction, keys: Mapping[str, Any], media_type: str) -> bytes:
    """The key columns and the predictions, in one of `ANSWER_TYPES`."""
    from app.tables.writing import write

    return write(prediction, keys, media_type)
