"""Sums of the design by the levels of several factors, from one pass."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_array

from plm.arrays import Floats, Ints
from plm.data.rows import Frame
from plm.terms.blocks import Block, Dense, Local
from plm.terms.linear import Factor

_MOST_DENSE, _DENSE_PER_ROW = 20_000_000, 16

LevelSums = tuple[tuple[Any, ...], ...]
"""For each factor's columns Z, Z'W times each block, then times itself and each later factor.

Two factors with the same groups meet only on the diagonal, which is kept as one column.
"""


class _Tally:
    """Levels × a block's columns: an array, or a sparse one where most would be 0."""

    def __init__(self, levels: int, block: Block, n: int) -> None:
        self._shape = levels, block.size
        self._entries: list[tuple[Floats, Ints, Ints]] = []
        self._total: Floats | None = None
        if isinstance(block, Dense):
            self._total = np.zeros(self._shape, order="F")
        elif levels * block.size <= min(_MOST_DENSE, _DENSE_PER_ROW * n):
            self._total = np.zeros(self._shape)

    def add(self, cells: Ints, weights: Floats, block: Block) -> None:
        if isinstance(block, Dense):
            assert self._total is not None
            for total, column in zip(self._total.T, block.values, strict=True):
                np.add.at(total, cells, weights * column)
        elif self._total is None:
            for step, column in zip(block.steps, block.weights, strict=True):
                self._entries.append((weights * column, cells, block.index + step))
        else:
            index, flat = cells * block.size + block.index, self._total.reshape(-1)
            for step, column in zip(block.steps, block.weights, strict=True):
                np.add.at(flat[step:], index, weights * column)

    def result(self) -> Any:
        if self._total is not None:
            return self._total
        values, *places = map(np.concatenate, zip(*self._entries, strict=True))
        return coo_array((values, tuple(places)), shape=self._shape).tocsr()


class LevelTallies:
    """Gathers the `LevelSums` of one part of a table of n rows."""

    def __init__(self, factors: Sequence[Factor], n: int) -> None:
        self._factors, self._n = factors, n
        self._tallies: list[list[_Tally]] = []

    def add(self, frame: Frame, blocks: list[Block], weights: Floats | None) -> None:
        own = [factor.block(frame.values, len(frame)) for factor in self._factors]
        for i, (factor, left) in enumerate(zip(self._factors, own, strict=True)):
            later: list[Local | Dense] = [
                Dense(block.weights) if other.categories == factor.categories else block
                for other, block in zip(self._factors[i:], own[i:], strict=True)
            ]
            if i == len(self._tallies):
                self._tallies.append([_Tally(left.size, b, self._n) for b in blocks + later])
            weighted = left.weights[0] if weights is None else left.weights[0] * weights
            for tally, block in zip(self._tallies[i], blocks + later, strict=True):
                tally.add(left.index, weighted, block)

    def result(self) -> LevelSums:
        return tuple(tuple(tally.result() for tally in own) for own in self._tallies)
