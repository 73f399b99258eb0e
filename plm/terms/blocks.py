"""Some columns of the design, on one chunk of n rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce

import numpy as np
from scipy.sparse import csr_array

from plm.arrays import Floats, Ints

Steps = tuple[int, ...]


@dataclass
class Dense:
    values: Floats
    """size × n."""

    @property
    def size(self) -> int:
        return len(self.values)

    def times(self, coefficients: Floats) -> Floats:
        """n values from a vector of coefficients, or n × r from a matrix."""
        return self.values.T @ coefficients


@dataclass
class Local:
    """Row i is zero but for `weights[:, i]`, in the columns `index[i] + steps`."""

    index: Ints
    weights: Floats
    size: int
    steps: Steps

    @cached_property
    def sparse(self) -> csr_array:
        return side_by_side([self])

    @property
    def row_sums(self) -> Floats:
        return self.weights.sum(axis=0)  # type: ignore[no-any-return]

    def times(self, coefficients: Floats) -> Floats:
        """n values from a vector of coefficients, or n × r from a matrix."""
        if coefficients.ndim > 1:
            return np.asarray(self.sparse @ coefficients)
        total: Floats = coefficients.take(self.index) * self.weights[0]
        for step, weights in zip(self.steps[1:], self.weights[1:], strict=True):
            total += coefficients[step:].take(self.index) * weights
        return total


Block = Dense | Local


def side_by_side(blocks: Sequence[Local]) -> csr_array:
    n, width = len(blocks[0].index), sum(len(block.steps) for block in blocks)
    values, columns = np.empty((n, width)), np.empty((n, width), np.intp)
    entry = first = 0
    for block in blocks:
        own = slice(entry, entry + len(block.steps))
        values[:, own] = block.weights.T
        columns[:, own] = np.add.outer(np.add(block.steps, first), block.index).T
        entry, first = own.stop, first + block.size
    starts = np.arange(0, width * n + 1, width)
    return csr_array((values.ravel(), columns.ravel(), starts), shape=(n, first))


def crossed(sides: list[Local], slots: Ints | None, curves: int) -> Local:
    """Every product of one column from each side. `slots` says whose curve each row is on."""
    index = np.zeros_like(sides[0].index) if slots is None else slots
    weights, size, steps = np.ones((1, len(index))), curves, [0]
    for side in sides:
        index, size = index * side.size + side.index, size * side.size
        steps = [step * side.size + own for step in steps for own in side.steps]
        weights = (weights[:, None] * side.weights).reshape(len(steps), -1)
    return Local(index, weights, size, tuple(steps))


def products(factors: list[Floats]) -> Floats:
    """Column j is the Kronecker product of each factor's column j."""
    return reduce(lambda a, b: (a[:, None] * b).reshape(len(a) * len(b), -1), factors)


@lru_cache(maxsize=32)
def diagonals(steps: Steps) -> Steps:
    """The diagonals of B'B, from the main one outwards, that are not zero for a local block B."""
    return tuple(sorted({abs(a - b) for a in steps for b in steps}))
