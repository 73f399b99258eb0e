"""A dataset's Parquet, some rows at a time, read as its whole columns were settled."""

from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa
from pydantic import TypeAdapter, ValidationError

from app.tables.columns import in_bulk, respell, to_column, to_text
from app.tables.formats import unreadable
from app.tables.names import locate
from app.tables.notation import POINT, Notation, Survey
from app.tables.options import ReadOptions
from plm.columns import Column, Need
from plm.errors import DataError

_KEY = b"plm.reading"


@dataclass(frozen=True)
class Reading:
    """What is known of a whole column. It travels in the metadata of the column's field."""

    categorical: bool = False
    as_written: bool = False
    """The cells are still text: words, or else numbers, dates or times in `notation`."""
    notation: Notation | None = None
    refusal: tuple[str, str] | None = None
    """The code and message for a model that uses the column, unless as a category `as_written`."""

    def field(self, name: str, kind: pa.DataType) -> pa.Field:
        return pa.field(name, kind, metadata={_KEY: _JSON.dump_json(self)})


_JSON = TypeAdapter(Reading)


def batch_to_columns(
    batch: pa.RecordBatch | pa.Table, needs: Mapping[str, Need]
) -> dict[str, Column]:
    """Some rows of a Parquet file, whether `convert_to_parquet` wrote it or not.

    Their schema must be the file's own, as pyarrow gives it unless `read_dictionary` is set.
    """
    table = pa.table(batch)
    return {
        name: _column(name, table.column(position), _reading(table.field(position)), needs[name])
        for name, position in locate(table.column_names, needs, ()).items()
    }


def _reading(field: pa.Field) -> Reading:
    if _KEY not in (metadata := field.metadata or {}):
        return Reading(categorical=pa.types.is_dictionary(field.type))
    try:
        return _JSON.validate_json(metadata[_KEY])
    except ValidationError:
        raise unreadable("Parquet", f"the metadata {_KEY.decode()} is damaged") from None


def _column(name: str, values: pa.ChunkedArray, reading: Reading, need: Need) -> Column:
    if reading.refusal and not (need == "category" and reading.as_written):
        raise DataError(*reading.refusal)
    if need == "category" or not reading.as_written:
        return to_column(values, need, Survey(name, ReadOptions(), POINT), reading.categorical)
    text = to_text(values)
    if not (notation := reading.notation):
        return text
    column = in_bulk(text, notation.subject, notation.as_options())
    return respell(name, text, notation) if column is None else column
