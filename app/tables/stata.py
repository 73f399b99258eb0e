"""Stata's .dta files. A column with value labels is a category, in the order of its codes."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyreadstat

from app.tables.content import Content
from app.tables.formats import unreadable
from app.tables.limits import check_unpacked
from app.tables.table import ReadAs
from app.tables.table_file import Reading, TableFile, table_of
from plm.columns import Need

_LONG_TEXT = re.compile(rb"(?=GSO.{8}(?:.{4})?[\x81\x82](.{4}))", re.DOTALL)


class StataFile(TableFile):
    def __init__(self, content: Content) -> None:
        self._content = bytes(content)
        self._header = self._read(metadataonly=True)[1]
        self.names, self.read_as = self._header.column_names, ReadAs("Stata")
        if None in self.names:
            raise unreadable("Stata", "a variable has no name")
        self._readings: dict[int, Reading] = {}

    def batches(self, positions: Sequence[int]) -> Iterator[pa.Table]:
        yield self.read(dict.fromkeys(positions, "any"))

    def read(self, needs: Mapping[int, Need]) -> pa.Table:
        names, rows = [self.names[position] for position in needs], self._header.number_rows
        if rows * len(self.names) > len(self._content):
            raise unreadable("Stata", "it is shorter than its header says")
        # A long text (strL) is stored once, and unpacked for each row that points to it.
        sizes = (
            min(int.from_bytes(size, "little"), int.from_bytes(size))
            for size in _LONG_TEXT.findall(self._content)
        )
        texts = sum(not self._header.variable_storage_width[name] for name in names)
        longest = max((size for size in sizes if size < len(self._content)), default=0)
        check_unpacked(cells=rows * len(names), size=rows * texts * longest)
        columns = self._read(usecols=names)[0]
        return table_of(
            [self._column(at, list(columns[self.names[at]]), needs[at]) for at in needs]
        )

    def reading(self, position: int) -> Reading:
        return self._readings.get(position, Reading(has_null=True))

    def _column(self, position: int, cells: list[Any], need: Need) -> pa.Array:
        name = self.names[position]
        is_single = self._header.readstat_variable_types[name] == "float"
        values = pa.array(cells, from_pandas=True)
        values = values.cast(pa.float32()) if is_single and values.type == pa.float64() else values
        labels = self._header.variable_value_labels.get(name, {})
        codes = sorted(values.drop_null().unique().to_pylist()) if labels else []
        is_whole = all(code in labels for code in codes)
        if not labels.keys() & codes or (is_whole and need in ("quantity", "number")):
            return values
        # A label on only some values, such as 99 for "refused", stands as a word among numbers.
        texts = [labels.get(code, str(code)) for code in codes]
        self._readings[position] = Reading(is_whole, has_null=True, order="ranked")
        indices = pc.index_in(values, pa.array(codes, values.type))
        return pa.array(texts).dictionary_encode().take(indices)

    def _read(self, **options: Any) -> Any:
        try:
            return pyreadstat.read_dta(io.BytesIO(self._content), output_format="dict", **options)
        except (
            pyreadstat.ReadstatError,
            pyreadstat.PyreadstatError,
            ValueError,
            TypeError,
        ) as error:
            raise unreadable("Stata", error) from None
