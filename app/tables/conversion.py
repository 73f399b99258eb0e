"""A file of any size as Parquet, in bounded memory.

A first pass settles each column's notation, and a second writes it. No column is known to be
wanted yet, so one that cannot be settled carries its refusal until a model asks for it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from app.tables.bulk import read_plain
from app.tables.cells import to_array
from app.tables.columns import blanked, is_number, is_text, observe, to_text
from app.tables.content import Content, mapped
from app.tables.files import damage_reported, left_out_in, open_file
from app.tables.formats import unpacked
from app.tables.limits import SUBTOTAL_ROWS, check_columns
from app.tables.names import duplicate_column, tidy
from app.tables.notation import Survey, report
from app.tables.options import ReadOptions, refuse_idle_options
from app.tables.parquet import ParquetFile
from app.tables.records import columns_in, names_in, parse
from app.tables.stored import described
from app.tables.table import ReadAs
from app.tables.table_file import Reading, TableFile, table_of
from plm.data.totals import MOST_COLUMNS
from plm.errors import DataError, PlmError
from plm.limits import LEVELS
from plm.spec.options import CellOptions

_ROW_GROUP_BYTES = 2**24
_NUMBERS = {pa.int64(), pa.float64()}


def convert_to_parquet(
    source: Path,
    destination: Path,
    media_type: str | None,
    filename: str | None,
    options: ReadOptions,
) -> ReadAs:
    """Write every named column of `source`. The Parquet file's metadata has its rows and names."""
    with source.open("rb") as opened:
        content, file_format = unpacked(whole := mapped(opened), media_type, filename)
    refuse_idle_options(options, file_format)
    with damage_reported(file_format):
        if file_format == "JSON":
            file: TableFile = _JsonFile(content, options)
        elif file_format == "Parquet" and content is whole:
            file = ParquetFile(pa.OSFile(str(source)))
        else:
            file = open_file(content, file_format, (), options, every_row=False)
        plans, count = _plans(file, options), 0
        for batch in file.batches(list(plans)):
            for (at, plan), values in zip(plans.items(), batch.columns, strict=True):
                plan.observe(blanked(values, options.listed_rows, count), count, file.reading(at))
            count += len(batch)
        schema = pa.schema([plan.field() for plan in plans.values()])
        report(file.read_as, [plan.survey for plan in plans.values()])
        numeric = [
            at for at, plan in plans.items() if plan.holds_numbers and count <= SUBTOTAL_ROWS
        ]
        left_out = left_out_in(file, {}, numeric[:MOST_COLUMNS], count, options, every_row=False)
        texts = [field.name for field in schema if is_text(field.type)]
        with pq.ParquetWriter(destination, schema, use_dictionary=texts) as writer:
            for batch in _gathered(file.batches(list(plans)), [each.row for each in left_out]):
                columns = list(map(_Plan.store, plans.values(), batch.columns, schema.types))
                writer.write_table(pa.table(columns, schema=schema))
    file.read_as.left_out += left_out
    return file.read_as


class _Plan:
    """How one column is stored: typed if every cell is plain, and otherwise as it was written."""

    def __init__(self, survey: Survey) -> None:
        self.survey, self.holds_numbers = survey, False
        self.refusal: PlmError | None = None
        self._reading, self._source_type = Reading(), pa.null()
        self._plain_types: set[pa.DataType | None] = set()

    def observe(self, values: pa.ChunkedArray, first_row: int, reading: Reading) -> None:
        self._source_type, self._reading = (
            values.type,
            replace(reading, levels=self._reading.levels),
        )
        if reading.order and pa.types.is_dictionary(values.type):
            levels = dict.fromkeys([*self._reading.levels, *to_text(values, reading).levels])
            self._reading = replace(reading, levels=tuple(levels)[: LEVELS + 1])
        if self._is_surveyed():
            plain = read_plain(values, "any", self.survey)
            if plain is None:
                self._plain_types.add(None)
                observe(self.survey, to_text(values, reading), first_row)
            elif present := len(plain) - plain.null_count:
                self._plain_types.add(plain.type)
                # The first cells speak for a plain batch; each is checked again when it is read.
                row = pc.index(plain.is_valid(), True).as_py()
                observe(self.survey, to_text(values[row : row + 100], reading), first_row + row)
                self.survey.observe([values[row].as_py()], [present], [first_row + row])

    def field(self) -> pa.Field:
        said = self.survey.options.model_dump(include={"missing", "label_case", "timezone"})
        kind, reading = self._source_type, replace(self._reading, options=CellOptions(**said))
        if self.refusal:
            reading = replace(reading, refusal=(self.refusal.code, self.refusal.message))
        elif self._is_surveyed():
            if self._plain_types == _NUMBERS or not self._plain_types:
                kind = pa.float64()
            elif None not in self._plain_types and len(self._plain_types) == 1:
                (kind,) = self._plain_types
            else:
                reading = self._settled(replace(reading, as_written=True))
        self.holds_numbers = (
            is_number(kind) or getattr(reading.notation, "subject", None) == "number"
        )
        return described(self.survey.name, kind, reading)

    def store(self, values: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
        if values.type == kind:
            return values
        plain = read_plain(values, "any", self.survey)
        assert plain is not None
        is_empty = plain.null_count == len(plain)
        return pa.nulls(len(plain), kind) if is_empty else plain.cast(kind, False)

    def _is_surveyed(self) -> bool:
        is_binary = "binary" in str(self._source_type)
        return is_text(self._source_type) and not (self._reading.categorical or is_binary)

    def _settled(self, reading: Reading) -> Reading:
        try:
            return replace(reading, notation=self.survey.settle("any"))
        except DataError as error:
            return replace(
                reading, refusal=(error.code, f"{error.message} Then upload the file again.")
            )


def _plans(file: TableFile, options: ReadOptions) -> dict[int, _Plan]:
    check_columns(len(file.names))
    named: dict[str, tuple[int, _Plan]] = {}
    for position, name in enumerate(map(tidy, file.names)):
        if name in named:
            named[name][1].refusal = duplicate_column(name)
        elif name:
            named[name] = position, _Plan(file.survey(name, options))
    if not named:
        raise DataError("empty_table", "The table has no named column. Start it with a header.")
    return dict(named.values())


def _gathered(batches: Iterable[pa.Table], left_out: list[int | None]) -> Iterator[pa.Table]:
    """The rows that are kept. Small batches are joined, since each becomes a row group."""
    held, size, start = [], 0, 0
    for batch in batches:
        rows = np.arange(start, start := start + len(batch))
        held.append(batch.filter(~np.isin(rows, np.array(left_out))) if left_out else batch)
        if (size := size + batch.nbytes) >= _ROW_GROUP_BYTES:
            yield pa.concat_tables(held)
            held, size = [], 0
    if held:
        yield pa.concat_tables(held)


class _JsonFile(TableFile):
    def __init__(self, content: Content, options: ReadOptions) -> None:
        self._data, self._options = parse(content), options
        self.names, self.read_as = names_in(self._data), ReadAs("JSON")

    def reading(self, position: int) -> Reading:
        return Reading(has_null=True)

    def batches(self, positions: Sequence[int]) -> Iterator[pa.Table]:
        columns = columns_in(self._data, [self.names[position] for position in positions])
        if not all(isinstance(cells, list) and len(cells) == len(columns[0]) for cells in columns):
            raise DataError("ragged_columns", "Every column must be a list of the same length.")
        yield table_of([to_array(cells, self._options) for cells in columns])
