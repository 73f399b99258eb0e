"""A summary, arranged so that the cross-products of any choice of parameters follow from it."""

from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array

from plm.arrays import Floats, Ints
from plm.design.design import Design, slices
from plm.errors import DataError
from plm.layout import Layout
from plm.summary import Summary

Square = Floats | csr_array


class Gram:
    """With X the linear columns, Bⱼ the space of curve j and T the targets, it holds:

    `linear` X'WX, `linear_targets` X'WT, `squares` T'WT, and for each curve
    `own` Bⱼ'WBⱼ, `with_linear` Bⱼ'WX, `targets` Bⱼ'WT and `between` Bⱼ'WBₗ.
    """

    def __init__(self, design: Design, summary: Summary) -> None:
        first, last = design.linear_blocks, len(design.block_sizes)
        self.linear = np.empty((design.linear.size, design.linear.size))
        spans = slices(design.block_sizes[:first])
        for j, columns in enumerate(spans):
            self.linear[columns, columns] = np.diag(summary[j, j][0]) if j else summary[0, 0]
            for i, rows in enumerate(spans[:j]):
                self.linear[rows, columns] = summary[i, j]
                self.linear[columns, rows] = summary[i, j].T
        self.linear_targets = np.concatenate([summary[i, last] for i in range(first)])
        self.squares = summary[last, last]
        if not np.isfinite(self.linear.trace() + self.squares.trace()):
            raise DataError(
                "not_finite", "The terms' values are too large to square. Rescale them."
            )
        self.own: list[Square] = []
        self.with_linear: list[Floats] = []
        self.targets: list[Floats] = []
        self.between: dict[tuple[int, int], Floats] = {}
        for curve, (term, span) in enumerate(design.curves):
            block = first + term
            own = summary[block, block]
            self.own.append(own[span, span] if len(own) == own.shape[1] else _banded(own[:, span]))
            self.with_linear.append(
                np.concatenate([summary[i, block][:, span] for i in range(first)]).T
            )
            self.targets.append(summary[block, last][span])
            for other, (other_term, other_span) in enumerate(design.curves[:curve]):
                if other_term != term:  # Curves of one term share no rows.
                    cross = summary[first + other_term, block][other_span, span]
                    self.between[other, curve], self.between[curve, other] = cross, cross.T

    @property
    def weight(self) -> float:
        return float(self.linear[0, 0])

    def cross(self, curve: int, layout: Layout) -> Floats:
        """A curve's whole space against a layout's parameters."""
        parts = [self.with_linear[curve][:, layout.kept]]
        for other, basis in enumerate(layout.bases):
            matrix = self.own[curve] if other == curve else self.between.get((curve, other))
            if matrix is None or not basis.size:
                parts.append(np.zeros((len(parts[0]), basis.size)))
            else:
                parts.append(matrix @ basis.columns)
        return np.concatenate(parts, axis=1)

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


def _banded(band: Floats) -> csr_array:
    size = band.shape[1]
    entries, columns, starts = _band_pattern(size)
    return csr_array((band.ravel()[entries], columns, starts), shape=(size, size))


@lru_cache(maxsize=8)
def _band_pattern(size: int) -> tuple[Ints, Ints, Ints]:
    rows, steps = np.mgrid[:size, -3:4]
    inside = (rows + steps >= 0) & (rows + steps < size)
    entries = np.abs(steps) * size + np.minimum(rows, rows + steps)
    return entries[inside], (rows + steps)[inside], np.append(0, inside.sum(axis=1).cumsum())
