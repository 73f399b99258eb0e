"""The first pass over the complete rows: counts, means and ranges."""

from dataclasses import dataclass

import numpy as np

from plm.arrays import Floats, Ints
from plm.data.rows import Frame, Rows
from plm.terms.linear import Factor, product


@dataclass(frozen=True)
class Extent:
    """Sums and ranges, for several columns or for one column by level. Extents add up."""

    total: Floats
    low: Floats
    high: Floats

    def __add__(self, other: "Extent") -> "Extent":
        return Extent(
            self.total + other.total,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
        )

    def mean(self, n: int) -> Floats:
        """Exactly the common value where a column is constant."""
        return np.minimum(np.maximum(self.total / n, self.low), self.high)


def extent(rows: Rows, products: tuple[tuple[str, ...], ...]) -> tuple[int, Extent]:
    """The number of rows, and the extent of each product of variables."""

    def measure(frame: Frame) -> tuple[int, Extent]:
        columns = (product(frame.values, keys) for keys in products)
        found = np.array([(c.sum(), c.min(), c.max()) for c in columns], dtype=float).reshape(-1, 3)
        return len(frame), Extent(*found.T)

    return rows.total(measure, key=("extent", products)) or (
        0,
        Extent(*np.zeros((3, len(products)))),
    )


def extent_by_cell(rows: Rows, factor: Factor) -> Extent:
    """For each cell of a factor: its number of rows, and the range of the factor's numbers."""

    def measure(frame: Frame) -> Extent:
        cells = factor.cells(frame.values)
        low, high = np.full(factor.size, np.inf), np.full(factor.size, -np.inf)
        if factor.numbers:
            numbers = product(frame.values, factor.numbers)
            np.minimum.at(low, cells, numbers)
            np.maximum.at(high, cells, numbers)
        return Extent(np.bincount(cells, minlength=factor.size).astype(float), low, high)

    return rows.total(measure, key=("cells", factor))


def level_counts(rows: Rows, key: str, size: int) -> Ints:
    return extent_by_cell(rows, Factor((key,), (size,), ())).total.astype(np.intp)
