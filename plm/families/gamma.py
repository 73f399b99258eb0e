"""Positive amounts whose standard deviation is in proportion to their mean, with the log link."""

import math
from typing import Any

import numpy as np
from scipy.special import gammaincinv

from plm.arrays import Array, Floats
from plm.families.base import Invalid
from plm.families.error_sums import ErrorSums
from plm.families.exponential import ExponentialFamily
from plm.families.links import LARGEST_LOG, Log


class Gamma(ExponentialFamily):
    name = "gamma"
    link = Log()
    has_scale = True

    def invalid(self, y: Array) -> Invalid:
        return Invalid(y <= 0, "invalid_response", "is not above 0, as `family=gamma` needs")

    def variance(self, mean: Floats) -> Floats:
        return mean * mean

    def loss(self, y: Array, eta: Floats, extra: Floats) -> Floats:
        """y/μ − 1 − log(y/μ)."""
        gap = np.minimum(np.log(y) - eta[0], LARGEST_LOG)
        return np.expm1(gap) - gap  # type: ignore[no-any-return]

    def saturated_loss(self, y: Array) -> Floats:
        return np.log(y)

    def misfit(self, errors: ErrorSums) -> float:
        """−2·log-likelihood/n at the shape ν = n/deviance, as in R."""
        if not errors.loss > 0:
            return math.nan
        shape = errors.weight / (2 * errors.loss)
        constant = math.lgamma(shape) - shape * (math.log(shape) - 1)
        return 1 + 2 * (constant + errors.saturated / errors.weight)

    def prediction_interval(
        self, eta: Floats, variance: Floats, scale: Any, level: float, critical: float
    ) -> tuple[Floats, Floats]:
        """Gamma quantiles, for a row's own squared coefficient of variation and that of μ."""
        shape = 1 / np.maximum(scale + variance * (1 + scale), 1e-12)
        unit = self.link.inverse(eta) / shape
        return unit * gammaincinv(shape, (1 - level) / 2), unit * gammaincinv(
            shape, (1 + level) / 2
        )
