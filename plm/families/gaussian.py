"""Normal errors with the identity link."""

import numpy as np

from plm.arrays import Array, Floats
from plm.families.base import NO_EXTRA, Derivatives, Family


class Gaussian(Family):
    is_quadratic = True

    def start(self, totals: Floats) -> tuple[Floats, Floats]:
        return totals, NO_EXTRA

    def mean(self, eta: Floats, extra: Floats) -> Floats:
        return eta[0]  # type: ignore[no-any-return]

    def loss(self, y: Array, eta: Floats, extra: Floats) -> Floats:
        """(y − η)²/2."""
        return (y - eta[0]) ** 2 / 2  # type: ignore[no-any-return]

    def derivatives(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None
    ) -> Derivatives:
        return Derivatives(y - eta, {(0, 0): np.ones(len(y))})
