"""‖F'd‖² for each row d of the design: a variance, or a leverage."""

from functools import cached_property

import numpy as np
from scipy.linalg import orth

from plm.arrays import Floats
from plm.linalg import row_squares, square_root
from plm.terms.blocks import Block, Dense, Local
from plm.terms.design import Design
from plm.terms.layout import combine

_MANY_LEVELS = 40


class SquaredLengths:
    """`tables` holds F's rows for each block.

    A category of many levels makes F wide, but the other blocks span few of its directions. In
    all the rest a row's length depends on its level alone, and is worked out once for each level.
    """

    def __init__(self, design: Design, tables: list[Floats]) -> None:
        self._given = self._tables = tables
        self._category = 0
        sizes = [factor.size for factor in design.linear.factors]
        if max(sizes, default=0) < _MANY_LEVELS:
            return
        self._category = at = 1 + int(np.argmax(sizes))
        others = np.concatenate(tables[:at] + tables[at + 1 :])
        lengths = np.sqrt(row_squares(others))
        shared = orth(others.T / np.where(lengths > 0, lengths, 1.0))
        self._tables = [table @ shared for table in tables]
        self._rest = row_squares(tables[at] - self._tables[at] @ shared.T)

    @cached_property
    def _norms(self) -> tuple[Floats, list[Floats]]:
        linear, *others = self._given
        return square_root(linear @ linear.T).T, [np.sqrt(row_squares(each)) for each in others]

    def ceiling(self, blocks: list[Block]) -> float:
        """At least the largest `bound`, from the extremes of each column alone."""
        (linear, *others), (root, norms) = blocks, self._norms
        assert isinstance(linear, Dense)
        total = np.linalg.norm(np.abs(root) @ _largest(linear.values))
        for block, own in zip(others, norms, strict=True):
            if isinstance(block, Dense):
                total += np.dot(own, _largest(block.values))
            else:
                total += own.max() * _largest(block.weights).sum()
        return float(total * total)

    def bound(self, blocks: list[Block]) -> Floats:
        """A cheap upper bound: a norm is at most the sum of the norms of its parts."""
        (linear, *others), (root, norms) = blocks, self._norms
        assert isinstance(linear, Dense)
        turned = root @ linear.values
        total = np.sqrt(np.einsum("in,in->n", turned, turned))
        for block, own in zip(others, norms, strict=True):
            # A block's entries share one sign within each row.
            total += np.abs(block.times(own))
        return np.asarray(total * total)

    def __call__(self, blocks: list[Block]) -> Floats:
        total = row_squares(combine(blocks, self._tables))
        if self._category:
            block = blocks[self._category]
            assert isinstance(block, Local)
            total += block.weights[0] ** 2 * self._rest[block.index]
        return total


def _largest(rows: Floats) -> Floats:
    return np.maximum(rows.max(axis=1), -rows.min(axis=1))  # type: ignore[no-any-return]
