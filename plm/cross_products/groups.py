"""Sums of the design by group, and cross-products with the groups' effects solved out."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array, diags_array, hstack

from plm.arrays import Floats, Ints
from plm.cross_products.gram import Gram
from plm.terms.blocks import Block, Dense
from plm.terms.design import Design
from plm.terms.layout import Layout

_SOLVED_CELLS = 4_000_000
_SLAB_CELLS = 500_000
_SMALL_GRID = 300
"""A search multiplies by more columns than this."""
_DENSE_ENOUGH = 0.01
"""The product of two densities from which BLAS beats a sparse product."""

Solve = Floats | Callable[[Floats], Floats] | None
"""M⁻¹, for M the groups' own equations: its diagonal, a function of groups × r columns, or I."""


def group_adder(groups: Ints, count: int, weights: Floats | None = None) -> csc_array:
    """Z'W, which sums rows by group. Row i is in group `groups[i]`."""
    n = len(groups)
    entries = np.ones(n) if weights is None else weights, groups, np.arange(n + 1)
    return csc_array(entries, shape=(count, n))


@dataclass(frozen=True)
class GroupSums:
    """Z'W times each block of the design, and times the targets. Those of chunks add."""

    blocks: tuple[Any, ...]
    """Groups × columns: an array for a dense block, and a sparse array for a local one."""
    targets: Floats
    """Groups × targets."""

    @classmethod
    def of(
        cls, groups: Ints, count: int, blocks: list[Block], targets: Floats, weights: Floats
    ) -> "GroupSums":
        """For one chunk, whose row i is in group `groups[i]`. `targets` is targets × n."""
        adder = group_adder(groups, count, weights).tocsr()
        sums = (adder @ (b.values.T if isinstance(b, Dense) else b.sparse) for b in blocks)
        return cls(tuple(sums), np.asarray(adder @ targets.T))

    def __add__(self, other: "GroupSums") -> "GroupSums":
        pairs = zip(self.blocks, other.blocks, strict=True)
        return GroupSums(tuple(a + b for a, b in pairs), self.targets + other.targets)

    def times(self, tables: list[Floats]) -> Floats:
        """Groups × r, from each block's coefficients."""
        return sum(block @ table for block, table in zip(self.blocks, tables, strict=True))  # type: ignore[return-value]

    def reduce(self, design: Design, layout: Layout) -> Floats:
        """Groups × the layout's parameters."""
        return self.times(layout.tables(design, np.eye(layout.size)))

    def by_part(self, design: Design) -> list[Any]:
        """For the linear columns, and then for each curve's grid."""
        first = design.linear_blocks
        linear = self.blocks[:first]
        parts = [linear[0] if first == 1 else hstack(list(map(csr_array, linear)), format="csr")]
        for term, span in design.curves:
            own, table = self.blocks[first + term][:, span], design.smooths[term].grid.interpolation
            parts.append(own if table is None else own @ table)
        return parts


class NetGram(Gram):
    """(X'WX − S'M⁻¹S)/scale, for S = Z'WX, and likewise for the curves and the first targets.

    With M = Z'WZ the effects are fixed. With their prior's precision added to M they are random,
    and these are the cross-products of generalised least squares.
    """

    def __init__(
        self, design: Design, gram: Gram, sums: GroupSums, solve: Solve, scale: float = 1.0
    ) -> None:
        self._plain, self._products, count = gram.plain, {}, sums.targets.shape[1]
        self._gram, self._solve, self._scale = gram, solve, scale
        linear, *self._curves = sums.by_part(design)
        self.linear = self._net(gram.linear, linear, linear)
        self.linear_targets = self._net(gram.linear_targets[:, :count], linear, sums.targets)
        self.squares = self._net(gram.squares[:count, :count], sums.targets, sums.targets)
        self.with_linear, self.targets = [], []
        for j, own in enumerate(self._curves):
            self.with_linear.append(self._net(gram.with_linear[j], own, linear))
            self.targets.append(self._net(gram.targets[j][:, :count], own, sums.targets))

    @cached_property
    def own(self) -> list[Any]:  # type: ignore[override]
        """Only a search needs these. A fine grid's square is large, so its products must do."""
        # The copy keeps these large arrays out of a cycle of references.
        return [
            _Product(partial(copy(self)._times, j, j))
            if callable(self._solve) and _SMALL_GRID < own.shape[1] >= own.shape[0] / 8
            else self._net(self._gram.own[j], own, own)
            for j, own in enumerate(self._curves)
        ]

    def times(self, curve: int, other: int, columns: Floats) -> Floats:
        if other == curve and "own" in vars(self):
            return super().times(curve, other, columns)
        return self._times(curve, other, columns)

    def _times(self, curve: int, other: int, columns: Floats) -> Floats:
        plain, curves = self._gram.times(curve, other, columns), self._curves
        return self._net(plain, curves[curve], curves[other] @ columns)

    def _net(self, plain: Any, left: Any, right: Any) -> Floats:
        return np.asarray((plain - _explained(left, self._solve, right)) / self._scale)


@dataclass(frozen=True)
class _Product:
    """A matrix that is known only by its products."""

    times: Callable[[Floats], Floats]

    def __matmul__(self, columns: Floats) -> Floats:
        return self.times(columns) if columns.ndim > 1 else self.times(columns[:, None])[:, 0]


def _explained(left: Any, solve: Solve, right: Any) -> Floats:
    """left'M⁻¹right, a few columns at a time, so that memory grows only with the groups."""
    if not callable(solve):
        return dense(cross(left, right if solve is None else diags_array(solve) @ right))
    groups, width = right.shape
    step = max(1, _SOLVED_CELLS // groups)
    if width <= step:
        return left.T @ solve(dense(right))  # type: ignore[no-any-return]
    slabs = (right[:, start : start + step] for start in range(0, width, step))
    return np.hstack([left.T @ solve(dense(slab)) for slab in slabs])


def cross(left: Any, right: Any) -> Any:
    """left'right, for arrays that may be sparse. It is sparse only if both are mostly 0."""
    filled = [m.size / max(m.shape[0] * m.shape[1], 1) for m in (left, right)]
    if min(filled) == 1 or filled[0] * filled[1] < _DENSE_ENOUGH:
        return left.T @ right
    total = np.zeros((left.shape[1], right.shape[1]))
    step = max(200, _SLAB_CELLS // max(total.shape))
    for start in range(0, left.shape[0], step):
        slab = dense(left[start : start + step])
        total += slab.T @ (slab if right is left else dense(right[start : start + step]))
    return total


def dense(matrix: Any) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
