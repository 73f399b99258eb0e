"""Cubic B-splines on even cells, and their products in two variables."""

from functools import cache, cached_property, reduce
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polymul

from plm.arrays import Floats, Ints
from plm.terms.blocks import Local, Steps, products

STEPS = (0, 1, 2, 3)
PIECES = np.array([[1, -3, 3, -1], [4, 0, -6, 3], [1, 3, 3, -3], [0, 0, 0, 1]]) / 6
"""The four cubic B-splines that are not zero on a cell, as coefficients of 1, t, t², t³."""


def powers(t: Floats) -> Floats:
    """1, t, t², t³."""
    found = np.empty((4, len(t)))
    found[0], found[1] = 1.0, t
    np.multiply(np.multiply(t, t, out=found[2]), t, out=found[3])
    return found


def cubics(coefficients: Floats) -> Floats:
    """4 × cells: one curve on each cell, as coefficients of t³, t², t, 1."""
    cells = len(coefficients) - 3
    return np.asarray(PIECES.T[::-1] @ [coefficients[step : step + cells] for step in STEPS])


def horner(cubics: Floats, index: Ints, t: Floats) -> Floats:
    total: Floats = cubics[0].take(index)
    for power in cubics[1:]:
        total *= t
        total += power.take(index)
    return total


class Cubic(Local):
    """Rows at `places` of the way along their cells, with one array for each variable.

    Many passes never need the rows' weights. Every product of two of them is a polynomial of degree
    6 in t, so its sum in a cell follows from those of 1, t, t², t³ times 1 and t³.
    """

    def __init__(self, index: Ints, places: list[Floats], size: int, steps: Steps = STEPS) -> None:
        self.index, self.places, self.size, self.steps = index, places, size, steps

    @cached_property
    def _powers(self) -> list[Floats]:
        return list(map(powers, self.places))

    @cached_property
    def weights(self) -> Floats:  # type: ignore[override]
        return products([PIECES @ own for own in self._powers])

    @property
    def row_sums(self) -> Floats:
        return np.ones(len(self.index))

    @property
    def multipliers(self) -> Floats:
        return products(self._powers)

    @property
    def partners(self) -> Floats:
        return products([own[::3] for own in self._powers])[1:]

    def from_moments(self, dense: Floats, own: Floats) -> tuple[Floats, list[Floats]]:
        to_steps, to_pairs = _conversions(len(self.places))
        moments = np.concatenate([dense[:, :1], own], axis=1).reshape(-1, own.shape[-1])
        sums = to_steps @ dense.reshape(len(dense), -1)
        return sums.reshape(dense.shape), [each @ moments for each in to_pairs]

    def times(self, coefficients: Floats) -> Floats:
        if coefficients.ndim > 1 or len(self.index) < 4 * self.size:
            return super().times(coefficients)
        if len(self.places) == 1:
            return horner(cubics(coefficients), self.index, self.places[0])
        along, (first, second) = cubics(coefficients), self.places
        across = [horner(along[:, step:], self.index, second) for step in self.steps[::4]]
        return np.einsum("in,in->n", PIECES @ powers(first), across)  # type: ignore[no-any-return]


@cache
def _conversions(variables: int) -> tuple[Floats, list[Floats]]:
    """From the moments to each weight, and to its products with itself and the later ones."""
    pairs: Any = np.zeros((4, 4, 4, 2))
    for a, b in np.ndindex(4, 4):
        product = polymul(PIECES[a], PIECES[b])
        pairs[a, b, :, 0], pairs[a, b, 1:, 1] = product[:4], product[4:]
    pairs = reduce(np.kron, [pairs] * variables)
    later = [own[a:].reshape(len(own) - a, -1) for a, own in enumerate(pairs)]
    return reduce(np.kron, [PIECES] * variables), later
