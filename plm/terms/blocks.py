"""Some columns of the design, on one chunk of n rows."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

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
        width, n = self.weights.shape
        columns = np.add.outer(self.steps, self.index).T.ravel()
        starts = np.arange(0, width * n + 1, width)
        return csr_array((self.weights.T.ravel(), columns, starts), shape=(n, self.size))

    def times(self, coefficients: Floats) -> Floats:
        """n values from a vector of coefficients, or n × r from a matrix."""
        if coefficients.ndim > 1:
            return np.asarray(self.sparse @ coefficients)
        total: Floats = coefficients.take(self.index) * self.weights[0]
        for step, weights in zip(self.steps[1:], self.weights[1:], strict=True):
            total += coefficients[step:].take(self.index) * weights
        return total


Block = Dense | Local


@lru_cache(maxsize=32)
def diagonals(steps: Steps) -> Steps:
    """The diagonals of B'B, from the main one outwards, that are not zero for a local block B."""
    return tuple(sorted({abs(a - b) for a in steps for b in steps}))
