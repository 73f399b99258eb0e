"""The linear columns: the intercept, products of numbers, and categories."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from plm.arrays import Array, Floats, Ints
from plm.terms.blocks import Block, Dense, Local

Values = Mapping[str, Array]


def product(values: Values, keys: Sequence[str]) -> Floats:
    return values[keys[0]] if len(keys) == 1 else reduce(np.multiply, [values[key] for key in keys])


@dataclass(frozen=True)
class Factor:
    """One column for each combination of levels, times a product of numbers if there are any."""

    categories: tuple[str, ...]
    sizes: tuple[int, ...]
    numbers: tuple[str, ...]

    @property
    def size(self) -> int:
        return math.prod(self.sizes)

    def cells(self, values: Values) -> Ints:
        index = values[self.categories[0]]
        for key, size in zip(self.categories[1:], self.sizes[1:], strict=True):
            index = index * size + values[key]
        return index

    def block(self, values: Values, n: int) -> Local:
        weights = product(values, self.numbers) if self.numbers else np.ones(n)
        return Local(self.cells(values), weights[None], self.size, (0,))


@dataclass(frozen=True)
class Linear:
    """Columns in the order: ones, each of `products`, the cells of each of `factors`.

    The products enter as W'(x − origin), which keeps the normal equations well conditioned.
    W, the whitener, is needed only where they are nearly collinear.
    """

    products: tuple[tuple[str, ...], ...]
    factors: tuple[Factor, ...]
    origin: Floats
    whitener: Floats | None = None

    @property
    def size(self) -> int:
        return 1 + len(self.products) + sum(factor.size for factor in self.factors)

    @property
    def numeric(self) -> slice:
        return slice(1, 1 + len(self.products))

    def dense(self, values: Values, n: int) -> Dense:
        columns = np.empty((1 + len(self.products), n))
        columns[0] = 1.0
        for row, keys in enumerate(self.products):
            np.subtract(product(values, keys), self.origin[row], out=columns[row + 1])
        if self.whitener is not None:
            columns[1:] = self.whitener.T @ columns[1:]
        return Dense(columns)

    def blocks(self, values: Values, n: int) -> list[Block]:
        return [self.dense(values, n), *[factor.block(values, n) for factor in self.factors]]

    def in_caller_units(self, coefficients: Floats) -> Floats:
        """Coefficients (size, or size × r) for the columns as the caller gave them."""
        result = coefficients.copy()
        if self.whitener is not None:
            result[self.numeric] = self.whitener @ result[self.numeric]
        result[0] -= self.origin @ result[self.numeric]
        return result

    def moments(self, gram: Floats) -> tuple[Floats, Floats]:
        """The means and the covariance of the columns as the caller gave them, from X'WX."""
        means = gram[0] / gram[0, 0]
        covariance = gram / gram[0, 0] - np.outer(means, means)
        if self.whitener is not None:
            back = np.linalg.inv(self.whitener)
            means[self.numeric] = means[self.numeric] @ back
            covariance[:, self.numeric] = covariance[:, self.numeric] @ back
            covariance[self.numeric] = back.T @ covariance[self.numeric]
        means[self.numeric] += self.origin
        return means, covariance
