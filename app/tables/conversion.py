"""A file of any size as Parquet, in bounded memory.

A first pass settles each column's notation, and a second writes it. No column is known to be
wanted yet, so one that cannot be settled carries its refusal until a model asks for it.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from app.tables.cells import to_array
from app.tables.columns import is_text, observe, read_plain, to_text
from app.tables.content import Content, mapped
from app.tables.files import damage_reported, open_file
from app.tables.formats import identify
from app.tables.limits import WHOLE_FILE_BYTES, check_columns, check_size
from app.tables.names import duplicate_column, tidy
from app.tables.notation import Survey
from app.tables.options import ReadOptions, refuse_idle_options
from app.tables.parquet import ParquetFile
from app.tables.records import columns_in, names_in, parse
from app.tables.stored import Reading
from app.tables.table_file import TableFile, table_of
from plm.errors import DataError, PlmError

_ROW_GROUP_BYTES = 2**24
_NUMBERS = {pa.int64(), pa.float64()}


def convert_to_parquet(
    source: Path,
    destination: Path,
    media_type: str | None,
    filename: str | None,
    options: ReadOptions,
) -> None:
    """Write every named column of `source`. The Parquet file's metadata has its rows and names."""
    with source.open("rb") as opened:
        content = mapped(opened)
    file_format = identify(content, media_type, filename)
    refuse_idle_options(options, file_format)
    if file_format in ("JSON", "xlsx"):
        check_size(len(content), WHOLE_FILE_BYTES, f"bytes of {file_format}")
    with damage_reported(file_format):
        if file_format == "JSON":
            file: TableFile = _JsonFile(content, options)
        elif file_format == "Parquet":
            file = ParquetFile(pa.OSFile(str(source)))
        else:
            file = open_file(content, file_format, (), options, every_row=False)
        plans = _plans(file, options)
        for batch in file.batches(list(plans)):
            for plan, values in zip(plans.values(), batch.columns, strict=True):
                plan.observe(values)
        schema = pa.schema([plan.field() for plan in plans.values()])
        texts = [field.name for field in schema if is_text(field.type)]
        with pq.ParquetWriter(destination, schema, use_dictionary=texts) as writer:
            for batch in _gathered(file.batches(list(plans))):
                columns = list(map(_Plan.store, plans.values(), batch.columns, schema.types))
                writer.write_table(pa.table(columns, schema=schema))


class _Plan:
    """How one column is stored: typed if every cell is plain, and otherwise as it was written."""

    def __init__(self, survey: Survey, categorical: bool) -> None:
        self.survey, self.categorical = survey, categorical
        self.refusal: PlmError | None = None
        self._rows = 0
        self._source_type: pa.DataType = pa.null()
        self._plain_types: set[pa.DataType | None] = set()

    def observe(self, values: pa.ChunkedArray) -> None:
        self._source_type = values.type
        if self._is_surveyed():
            plain = read_plain(values, "any", self.survey.marks)
            if plain is None:
                self._plain_types.add(None)
                observe(self.survey, to_text(values), self._rows)
            elif present := len(plain) - plain.null_count:
                self._plain_types.add(plain.type)
                # The first cells speak for a plain batch; each is checked again when it is read.
                row = pc.index(plain.is_valid(), True).as_py()
                observe(self.survey, to_text(values[row : row + 100]), self._rows + row)
                self.survey.observe([values[row].as_py()], [present], [self._rows + row])
        self._rows += len(values)

    def field(self) -> pa.Field:
        kind, reading = self._source_type, Reading(self.categorical)
        if self.refusal:
            reading = Reading(refusal=(self.refusal.code, self.refusal.message))
        elif self._is_surveyed():
            if self._plain_types == _NUMBERS or not self._plain_types:
                kind = pa.float64()
            elif None not in self._plain_types and len(self._plain_types) == 1:
                (kind,) = self._plain_types
            else:
                reading = self._settled()
        return reading.field(self.survey.name, kind)

    def store(self, values: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
        if values.type == kind:
            return values
        plain = read_plain(values, "any", self.survey.marks)
        assert plain is not None
        return (
            pa.nulls(len(plain), kind)
            if plain.null_count == len(plain)
            else plain.cast(kind, False)
        )

    def _is_surveyed(self) -> bool:
        is_binary = "binary" in str(self._source_type)
        return is_text(self._source_type) and not (self.categorical or is_binary)

    def _settled(self) -> Reading:
        try:
            return Reading(as_written=True, notation=self.survey.settle("any"))
        except DataError as error:
            advice = f"{error.message} Then upload the file again."
            return Reading(as_written=True, refusal=(error.code, advice))


def _plans(file: TableFile, options: ReadOptions) -> dict[int, _Plan]:
    check_columns(len(file.names))
    named: dict[str, tuple[int, _Plan]] = {}
    for position, name in enumerate(map(tidy, file.names)):
        if name in named:
            named[name][1].refusal = duplicate_column(name)
        elif name:
            survey = Survey(name, options, file.marks)
            named[name] = position, _Plan(survey, file.is_categorical(position))
    if not named:
        raise DataError("empty_table", "The table has no named column. Start it with a header.")
    return dict(named.values())


def _gathered(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Small batches joined, since each becomes a row group."""
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        if (size := size + batch.nbytes) >= _ROW_GROUP_BYTES:
            yield pa.concat_tables(held)
            held, size = [], 0
    if held:
        yield pa.concat_tables(held)


class _JsonFile(TableFile):
    def __init__(self, content: Content, options: ReadOptions) -> None:
        self._data, self._options = parse(content), options
        self.names = names_in(self._data)

    def batches(self, positions: Sequence[int]) -> Iterator[pa.Table]:
        columns = columns_in(self._data, [self.names[position] for position in positions])
        if not all(isinstance(cells, list) and len(cells) == len(columns[0]) for cells in columns):
            raise DataError("ragged_columns", "Every column must be a list of the same length.")
        yield table_of([to_array(cells, self._options) for cells in columns])
