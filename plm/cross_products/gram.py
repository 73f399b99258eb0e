"""The blocks' sums, arranged so that the cross-products of any parameters follow from them."""

from copy import copy
from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array

from plm.arrays import Floats, Ints
from plm.cross_products.sums import BlockSums
from plm.errors import DataError
from plm.terms.blocks import Steps, diagonals
from plm.terms.design import Design, slices
from plm.terms.layout import Layout

Square = Floats | csr_array


class Gram:
    """With X the linear columns, Bⱼ the grid of curve j and T the targets, it holds:

    `linear` X'WX, `linear_targets` X'WT, `squares` T'WT, and for each curve
    `own` Bⱼ'WBⱼ, `with_linear` Bⱼ'WX, `targets` Bⱼ'WT and, through `times`, Bⱼ'WBₗ.
    """

    def __init__(self, design: Design, block_sums: BlockSums) -> None:
        self._plain: Gram | None = None
        self._products: dict[tuple[int, int], tuple[Floats, Floats]] = {}
        """Each grid against each curve's latest basis. A search changes one basis at a time."""
        first, last = design.linear_blocks, len(design.block_sizes)
        self.linear = np.empty((design.linear.size, design.linear.size))
        spans = slices(design.block_sizes[:first])
        for j, columns in enumerate(spans):
            self.linear[columns, columns] = np.diag(block_sums[j, j][0]) if j else block_sums[0, 0]
            for i, rows in enumerate(spans[:j]):
                self.linear[rows, columns] = block_sums[i, j]
                self.linear[columns, rows] = block_sums[i, j].T
        self.linear_targets = np.concatenate([block_sums[i, last] for i in range(first)])
        self.squares = block_sums[last, last]
        if not np.isfinite(self.linear.trace() + self.squares.trace()):
            raise DataError(
                "not_finite", "The terms' values are too large to square. Rescale them."
            )
        self.own: list[Square] = []
        self.with_linear: list[Floats] = []
        self.targets: list[Floats] = []
        self._between: dict[tuple[int, int], Floats] = {}
        grids = [design.smooths[term].grid for term, _ in design.curves]
        tables = [grid.interpolation for grid in grids]

        def on_grid(curve: int, sums: Floats) -> Floats:
            """A curve's rows, from sums for its whole block."""
            table, own = tables[curve], sums[design.curves[curve][1]]
            return own if table is None else table.T @ own

        for curve, (term, span) in enumerate(design.curves):
            block = first + term
            self.own.append(_own(block_sums[block, block], span, grids[curve].steps, tables[curve]))
            linear = [on_grid(curve, block_sums[i, block].T) for i in range(first)]
            self.with_linear.append(np.concatenate(linear, axis=1))
            self.targets.append(on_grid(curve, block_sums[block, last]))
            for other, (other_term, _) in enumerate(design.curves[:curve]):
                if other_term != term:  # Curves of one term share no rows.
                    cross = on_grid(curve, on_grid(other, block_sums[first + other_term, block]).T)
                    self._between[curve, other], self._between[other, curve] = cross, cross.T

    @property
    def plain(self) -> "Gram":
        """The cross-products before any effects of groups were solved out."""
        return self._plain or self

    @property
    def weight(self) -> float:
        return float(self.plain.linear[0, 0])

    def scaled(self, factor: float) -> "Gram":
        """With every weight times the factor, and no targets."""
        found = copy(self)
        found._products = {}
        found.linear, found.squares = self.linear * factor, self.squares[:0, :0]
        found.linear_targets = self.linear_targets[:, :0]
        found.targets = [each[:, :0] for each in self.targets]
        found.own = [each * factor for each in self.own]
        found.with_linear = [each * factor for each in self.with_linear]
        found._between = {pair: each * factor for pair, each in self._between.items()}
        return found

    def cross(self, curve: int, layout: Layout) -> Floats:
        """A curve's whole grid against a layout's parameters."""
        parts = [self.with_linear[curve][:, layout.kept]]
        for other, basis in enumerate(layout.bases):
            if not basis.size:
                continue
            known, product = self._products.get((curve, other), (None, None))
            if known is not basis.columns or product is None:
                product = self.times(curve, other, basis.columns)
                self._products[curve, other] = basis.columns, product
            parts.append(product)
        return np.concatenate(parts, axis=1)

    def times(self, curve: int, other: int, columns: Floats) -> Floats:
        """One curve's grid against columns on another's, or on its own."""
        matrix = self.own[curve] if other == curve else self._between.get((curve, other))
        if matrix is None:
            return np.zeros((len(self.targets[curve]), columns.shape[1]))
        return np.asarray(matrix @ columns)

    def reduce(self, left: Layout, right: Layout | None = None) -> Floats:
        """The cross-products of two layouts' parameters, or of one layout's with themselves."""
        right = right or left
        result = np.empty((left.size, right.size))
        linear = slice(len(left.kept))
        result[linear, : len(right.kept)] = self.linear[left.kept[:, None], right.kept]
        for curve, (basis, span) in enumerate(zip(left.bases, left.spans, strict=True)):
            if basis.size:
                result[span] = basis.columns.T @ self.cross(curve, right)
        for curve, (basis, span) in enumerate(zip(right.bases, right.spans, strict=True)):
            result[linear, span] = self.with_linear[curve][:, left.kept].T @ basis.columns
        return result

    def project(self, layout: Layout) -> Floats:
        """A layout's parameters against the targets."""
        curves = [
            basis.columns.T @ found for basis, found in zip(layout.bases, self.targets, strict=True)
        ]
        return np.concatenate([self.linear_targets[layout.kept], *curves])

    def bordered(self, layout: Layout) -> Floats:
        """`reduce`, with the first target last. Its Cholesky factor ends in the root of RSS."""
        right = self.project(layout)[:, :1]
        return np.block([[self.reduce(layout), right], [right.T, self.squares[:1, :1]]])


def quadratic_form(sums: BlockSums, steps: list[Steps | None], tables: list[Floats]) -> Floats:
    """T'D'WDT, for the design D, each block's steps if it is local, and its rows of T."""
    total = np.zeros((tables[0].shape[1],) * 2)
    for j, (table, own) in enumerate(zip(tables, steps, strict=True)):
        total += table.T @ ((_banded(sums[j, j], own) if own else sums[j, j]) @ table)
        if j:
            cross = np.sum([tables[i].T @ sums[i, j] for i in range(j)], axis=0) @ table
            total += cross + cross.T
    return total


def _own(sums: Floats, span: slice, steps: Steps | None, table: Floats | None) -> Square:
    if steps is None:
        return sums[span, span]
    banded = _banded(sums[:, span], steps)
    if table is None:
        return banded
    used = np.flatnonzero(sums[0, span])  # Rows often fill only a small part of a lattice.
    return np.asarray(table[used].T @ (banded[used] @ table))


def _banded(band: Floats, steps: Steps) -> csr_array:
    size = band.shape[1]
    entries, columns, starts = _band_pattern(size, steps)
    return csr_array((band.ravel()[entries], columns, starts), shape=(size, size))


@lru_cache(maxsize=8)
def _band_pattern(size: int, steps: Steps) -> tuple[Ints, Ints, Ints]:
    """Where the entries of a symmetric matrix stand in its band, with their columns and rows."""
    upper = np.array(diagonals(steps))
    offsets, rows = np.append(-upper[:0:-1], upper), np.arange(size)[:, None]
    columns = rows + offsets
    inside = (columns >= 0) & (columns < size)
    entries = upper.searchsorted(np.abs(offsets)) * size + np.minimum(rows, columns)
    return entries[inside], columns[inside], np.append(0, inside.sum(axis=1).cumsum())
