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

    @property
    def multipliers(self) -> Floats:
        """Rows whose combinations give `weights`."""
        return self.weights

    @property
    def partners(self) -> Floats:
        """Rows that, with the ones and times `multipliers`, give every product of two weights."""
        return self.weights

    def from_moments(self, dense: Floats, own: Floats) -> tuple[Floats, list[Floats]]:
        """Each step's sums with the dense columns, and with itself and the later steps.

        The arguments are multipliers × columns × cells, for the dense columns and for `partners`.
        """
        return dense, [sums[step:] for step, sums in enumerate(own)]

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
    index, size, steps = crossed_cells(sides, slots, curves)
    return Local(index, products([side.weights for side in sides]), size, steps)


def crossed_cells(sides: list[Local], slots: Ints | None, curves: int) -> tuple[Ints, int, Steps]:
    index, size, steps = np.zeros_like(sides[0].index) if slots is None else slots, curves, [0]
    for side in sides:
        index, size = index * side.size + side.index, size * side.size
        steps = [step * side.size + own for step in steps for own in side.steps]
    return index, size, tuple(steps)


def products(factors: list[Floats]) -> Floats:
    """Column j is the Kronecker product of each factor's column j."""
    return reduce(lambda a, b: (a[:, None] * b).reshape(len(a) * len(b), b.shape[1]), factors)


@lru_cache(maxsize=32)
def diagonals(steps: Steps) -> Steps:
    """The diagonals of B'B, from the main one outwards, that are not zero for a local block B."""
    return tuple(sorted({abs(a - b) for a in steps for b in steps}))
