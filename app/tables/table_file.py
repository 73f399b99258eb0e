"""What every format's reader offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa

from app.tables.limits import check_unpacked
from app.tables.notation import POINT
from plm.columns import Need


class TableFile(ABC):
    """An open file. Its text is still as it was written."""

    names: Sequence[str]
    marks: frozenset[str] = POINT
    """The decimal marks that the file as a whole vouches for."""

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
        return pa.concat_tables(parts)

    def is_categorical(self, position: int) -> bool:
        """Whether the file itself declares the column a factor."""
        return False


def table_of(columns: Sequence[pa.Array]) -> pa.Table:
    return pa.table(list(columns), names=list(map(str, range(len(columns)))))
