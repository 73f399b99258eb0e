"""Normal errors with the identity link."""

import math
from typing import Any

import numpy as np

from plm.arrays import Array, Floats
from plm.families.base import Derivatives
from plm.families.error_sums import ErrorSums
from plm.families.exponential import ExponentialFamily
from plm.families.links import Identity


class Gaussian(ExponentialFamily):
    name = "gaussian"
    link = Identity()
    has_scale = True
    is_least_squares = True
    default_method = "select"
    residual_tests = (*ExponentialFamily.residual_tests, "breusch_pagan", "jarque_bera", "reset")

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def loss(self, y: Array, eta: Floats, extra: Floats) -> Floats:
        """(y − η)²/2."""
        return (y - eta[0]) ** 2 / 2  # type: ignore[no-any-return]

    def log_density(self, y: Array, eta: Floats, weights: Floats | None) -> float:
        return 0.0 if weights is None else float(np.log(weights).sum() / 2)

    def log_likelihood(self, errors: ErrorSums) -> float:
        """½Σlog w − (n/2)(1 + log(2π·RSS/n))."""
        if not errors.squares > 0:
            return math.nan
        variance = errors.squares / errors.n
        return errors.log_density - errors.n / 2 * (1 + math.log(2 * math.pi * variance))

    def derivatives(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None
    ) -> Derivatives:
        return Derivatives(y - eta, {(0, 0): np.ones(len(y))})

    def misfit(self, errors: ErrorSums) -> float:
        """log(RSS/n), as in the article."""
        return math.log(self.mean_deviance(errors)) if errors.squares > 0 else math.nan

    def mean_deviance(self, errors: ErrorSums) -> float:
        return errors.squares / errors.weight

    def prediction_interval(
        self, eta: Floats, variance: Floats, scale: Any, level: float, critical: float
    ) -> tuple[Floats, Floats]:
        margin = critical * np.sqrt(variance + scale)
        return eta - margin, eta + margin
