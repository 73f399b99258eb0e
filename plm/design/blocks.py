"""Some columns of the design, on one chunk of n rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from plm.arrays import Floats, Ints

_STEPS = np.arange(4)[:, None]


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
    """Row i is zero but for `weights[:, i]`, in the columns from `index[i]` on."""

    index: Ints
    weights: Floats
    size: int
    sums_to_one: bool = False

    @cached_property
    def sparse(self) -> csr_array:
        width, n = self.weights.shape
        columns = (self.index + _STEPS[:width]).T.ravel()
        starts = np.arange(0, width * n + 1, width)
        return csr_array((self.weights.T.ravel(), columns, starts), shape=(n, self.size))

    def times(self, coefficients: Floats) -> Floats:
        """n values from a vector of coefficients, or n × r from a matrix."""
        if coefficients.ndim > 1:
            return self.sparse @ coefficients  # type: ignore[no-any-return]
        picked = coefficients.take(self.index + _STEPS[: len(self.weights)])
        return np.einsum("an,an->n", self.weights, picked)  # type: ignore[no-any-return]


Block = Dense | Local
