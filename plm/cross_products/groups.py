"""Sums of the design by group, and cross-products with the groups' effects solved out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array, diags_array, hstack

from plm.arrays import Floats, Ints
from plm.cross_products.gram import Gram
from plm.terms.blocks import Block, Dense
from plm.terms.design import Design, slices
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
        linear, *curves = sums.by_part(design)

        def net(plain: Any, left: Any, right: Any) -> Any:
            return (plain - _explained(left, solve, right)) / scale

        def lazily(plain: Any, left: Any, right: Any) -> Any:
            # A fine grid's square is large, and the search needs only its products with a few.
            is_small = left is right and right.shape[1] < _SMALL_GRID
            if not callable(solve) or is_small or right.shape[0] > 8 * right.shape[1]:
                return net(plain, left, right)
            return _Product(lambda columns: net(plain @ columns, left, right @ columns))

        self.linear = net(gram.linear, linear, linear)
        self.linear_targets = net(gram.linear_targets[:, :count], linear, sums.targets)
        self.squares = net(gram.squares[:count, :count], sums.targets, sums.targets)
        self.own = [lazily(gram.own[j], own, own) for j, own in enumerate(curves)]
        self.with_linear = [net(gram.with_linear[j], own, linear) for j, own in enumerate(curves)]
        self.targets = [
            net(gram.targets[j][:, :count], own, sums.targets) for j, own in enumerate(curves)
        ]
        self.between = {}
        for j, left in enumerate(curves):
            for i, right in enumerate(curves):
                # Curves of one term share no rows, but they may share groups.
                plain = gram.between.get((j, i), csr_array((left.shape[1], right.shape[1])))
                if i != j:
                    self.between[j, i] = lazily(plain, left, right)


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
    spans = slices([step] * (width // step) + [width % step] * (width % step > 0))
    return np.hstack([left.T @ solve(dense(right[:, span])) for span in spans])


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
