"""A dataset's Parquet, some rows at a time, read as its whole columns were settled."""

from collections.abc import Mapping

import pyarrow as pa
from pydantic import TypeAdapter, ValidationError

from app.tables.bulk import read_local
from app.tables.columns import respell, to_column, to_text, typed_column
from app.tables.formats import unreadable
from app.tables.names import locate
from app.tables.notation import OPTION, Survey
from app.tables.options import ReadOptions
from app.tables.table_file import Reading, declared
from plm.columns import Column, Need
from plm.errors import DataError

_KEY = b"plm.reading"
_JSON = TypeAdapter(Reading)


def described(name: str, kind: pa.DataType, reading: Reading) -> pa.Field:
    return pa.field(name, kind, metadata={_KEY: _JSON.dump_json(reading, exclude_defaults=True)})


def reading_of(schema: pa.Schema, position: int) -> Reading:
    """Of a column of any Parquet file, whether `convert_to_parquet` wrote it or not."""
    if _KEY not in (metadata := schema.field(position).metadata or {}):
        return declared(schema.field(position).type, schema)
    try:
        return _JSON.validate_json(metadata[_KEY], strict=False)
    except ValidationError:
        raise unreadable("Parquet", f"the metadata {_KEY.decode()} is damaged") from None


def batch_to_columns(
    batch: pa.RecordBatch | pa.Table, needs: Mapping[str, Need]
) -> dict[str, Column]:
    return {
        name: _column(name, pa.table(batch).column(at), reading_of(batch.schema, at), needs[name])
        for name, at in locate(batch.column_names, needs, ()).items()
    }


def _column(name: str, values: pa.ChunkedArray, reading: Reading, need: Need) -> Column:
    if reading.refusal and not (need == "category" and reading.as_written):
        raise DataError(*reading.refusal)
    stated = {"missing": reading.options and reading.options.missing}
    if (notation := reading.notation) and notation.subject in OPTION:
        stated[OPTION[notation.subject]] = notation.way
    survey = Survey(name, ReadOptions.model_validate(stated))
    if need == "category" or not reading.as_written:
        return to_column(values, need, survey, reading)
    if notation and (typed := read_local(values, notation.subject, survey)) is not None:
        return typed_column(name, typed, need, reading)
    return respell(survey, to_text(values, reading), notation)
