"""What every format's reader offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from app.tables.layout import Row
from app.tables.limits import check_unpacked
from app.tables.notation import POINT, Notation, Survey, proven_marks
from app.tables.options import ReadOptions
from app.tables.table import ReadAs
from plm.columns import Need
from plm.spec.options import CellOptions


@dataclass(frozen=True)
class Reading:
    """What is known of a whole column. A dataset keeps it in the metadata of the column's field."""

    categorical: bool = False
    as_written: bool = False
    """The cells are still text: words, or else numbers, dates or times in `notation`."""
    notation: Notation | None = None
    refusal: tuple[str, str] | None = None
    """The code and message for a model that uses the column, unless as a category `as_written`."""
    has_null: bool = False
    order: Literal["listed", "ranked"] | None = None
    """The categories have an order: that of `levels`, or else of the column's dictionary."""
    levels: tuple[str, ...] = ()
    options: CellOptions | None = None
    """What was said of the cells when the dataset was made."""


_PLAIN = Reading(has_null=True)


def declared(kind: pa.DataType, schema: pa.Schema) -> Reading:
    """pandas and R list a factor's levels in order. Others do so only for an ordered one."""
    if not pa.types.is_dictionary(kind):
        return _PLAIN
    is_listed = bool({b"pandas", b"r"} & (schema.metadata or {}).keys())
    return Reading(
        True, has_null=True, order="ranked" if kind.ordered else "listed" if is_listed else None
    )


class TableFile(ABC):
    """An open file. Its text is still as it was written."""

    names: Sequence[str]
    read_as: ReadAs
    marks: frozenset[str] = POINT
    """The decimal marks that the file as a whole vouches for."""
    first_rows: Sequence[Row] = ()
    last_rows: Sequence[Row] = ()
    """All the cells of some rows at each end, in the formats that people lay out by hand."""

    @abstractmethod
    def batches(self, positions: Sequence[int]) -> Iterator[pa.Table]:
        """The columns at these positions, some rows at a time; one batch even if there are none."""

    def read(self, needs: Mapping[int, Need]) -> pa.Table:
        """The columns at these positions, whole."""
        parts, cells, size = [], 0, 0
        for part in self.batches(list(needs)):
            cells += part.num_rows * part.num_columns
            size += part.get_total_buffer_size()
            check_unpacked(cells=cells, size=size)
            parts.append(part)
        return pa.concat_tables(parts) if len(parts) > 1 else parts[0]

    def reading(self, position: int) -> Reading:
        """What the file itself declares of a column."""
        return Reading()

    def survey(self, name: str, options: ReadOptions) -> Survey:
        def shows_thousands() -> bool:
            # A decimal comma would hardly stand in a file whose cells are parted by commas.
            grouped = self.read_as.separator != ","
            return len(self.marks) == 1 and proven_marks(self.first_rows, grouped) == self.marks

        return Survey(name, options, self.marks, shows_thousands)


def table_of(columns: Sequence[pa.Array]) -> pa.Table:
    return pa.table(list(columns), names=list(map(str, range(len(columns)))))
