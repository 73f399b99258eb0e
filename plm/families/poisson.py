"""Counts with the log link."""

import numpy as np
from scipy.special import gammaln

from plm.arrays import Array, Floats
from plm.families.base import NO_EXTRA, Derivatives, Family

_LARGEST_ETA = 300.0


def _y_log_y(y: Array) -> Floats:
    return y * np.log(np.maximum(y, 1e-300))


class Poisson(Family):
    def start(self, totals: Floats) -> tuple[Floats, Floats]:
        return np.log(totals), NO_EXTRA

    def mean(self, eta: Floats, extra: Floats) -> Floats:
        return np.exp(np.minimum(eta[0], _LARGEST_ETA))  # type: ignore[no-any-return]

    def loss(self, y: Array, eta: Floats, extra: Floats) -> Floats:
        """y·log(y/μ) − (y − μ)."""
        return _y_log_y(y) - y * (np.minimum(eta[0], _LARGEST_ETA) + 1) + self.mean(eta, extra)  # type: ignore[no-any-return]

    def derivatives(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None
    ) -> Derivatives:
        mean = self.mean(eta, extra)
        return Derivatives((y - mean)[None], {(0, 0): mean})

    def saturated_loss(self, y: Array) -> Floats:
        return gammaln(y + 1) + y - _y_log_y(y)  # type: ignore[no-any-return]
