"""Bytes to columns, and predictions to bytes. pyarrow is imported when the first file comes."""

from collections.abc import Mapping
from typing import Any

from app.tables.answers import to_list
from app.tables.formats import ANSWER_TYPES, MEDIA_TYPES, UnsupportedFormat, identify, unpacked
from app.tables.options import ReadOptions, refuse_idle_options
from app.tables.records import names_in, parse, read_json
from app.tables.table import ReadAs, Table
from plm.columns import Need
from plm.errors import PlmError
from plm.results import Prediction

__all__ = [
    "ANSWER_TYPES",
    "MEDIA_TYPES",
    "ReadAs",
    "ReadOptions",
    "Table",
    "UnsupportedFormat",
    "cheap_to_read",
    "column_names",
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
) -> Table:
    """The wanted columns. With `every_row`, empty rows are kept, so that answers line up."""
    plain, file_format = unpacked(content, media_type, filename)
    if file_format == "JSON":
        return read_json(parse(plain), needs, optional_needs, options, every_row=every_row)
    refuse_idle_options(options, file_format)

    from app.tables.files import read_columns

    return read_columns(plain, file_format, needs, optional_needs, options, every_row)


def column_names(
    content: bytes, media_type: str | None, filename: str | None, options: ReadOptions
) -> list[str]:
    plain, file_format = unpacked(content, media_type, filename)
    if file_format == "JSON":
        return names_in(parse(plain))

    from app.tables.files import damage_reported, open_file

    with damage_reported(file_format):
        return [name for name in open_file(plain, file_format, (), options, False).names if name]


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
