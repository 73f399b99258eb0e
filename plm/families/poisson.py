"""Counts with the log link."""

from typing import Any

import numpy as np
from scipy.special import gammaln, nbdtrik

from plm.arrays import Array, Floats
from plm.families.base import Derivatives, Invalid
from plm.families.error_sums import weighted_sum
from plm.families.exponential import ExponentialFamily
from plm.families.links import Log

_LOG_FACTORIALS = gammaln(np.arange(1.0, 4097))


def _log_factorial(y: Array) -> Floats:
    """Looking them up is ten times quicker, where all the counts are small and whole."""
    whole = y.clip(0, len(_LOG_FACTORIALS) - 1).astype(np.intp)
    return np.asarray(_LOG_FACTORIALS[whole] if (whole == y).all() else gammaln(y + 1))


class Poisson(ExponentialFamily):
    name = "poisson"
    link = Log()
    has_scale = False
    residual_tests = (*ExponentialFamily.residual_tests, "overdispersion")

    def invalid(self, y: Array) -> Invalid:
        return Invalid(y < 0, "negative_value", "is negative. Counts must be 0 or more")

    def variance(self, mean: Floats) -> Floats:
        return mean

    def loss(self, y: Array, eta: Floats, extra: Floats) -> Floats:
        """y·log(y/μ) − (y − μ). The ratio comes first, so that large counts keep their digits."""
        mean = self.mean(eta, extra).clip(1e-150, np.inf)
        return y * np.log(y.clip(1e-150, np.inf) / mean) - (y - mean)  # type: ignore[no-any-return]

    def log_density(self, y: Array, eta: Floats, weights: Floats | None) -> float:
        return float(weighted_sum(y * eta - self.link.inverse(eta) - _log_factorial(y), weights))

    def derivatives(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None
    ) -> Derivatives:
        mean = self.mean(eta, extra)
        return Derivatives((y - mean)[None], {(0, 0): mean})

    def prediction_interval(
        self, eta: Floats, variance: Floats, scale: Any, level: float, critical: float
    ) -> tuple[Floats, Floats]:
        """Negative binomial quantiles, for the variance scale·V(μ) plus that of the estimated μ."""
        mean = np.clip(self.link.inverse(eta), 1e-12, 1e12)
        excess = variance + np.maximum(scale * self.variance(mean) / mean - 1, 0) / mean
        size = 1 / np.clip(excess, 1e-7 / np.maximum(mean, 1), 1e2)
        chance = size / (size + mean)
        lower, upper = (
            np.where(chance**size >= share, 0.0, np.ceil(nbdtrik(share, size, chance)))
            for share in ((1 - level) / 2, (1 + level) / 2)
        )
        return lower, upper
