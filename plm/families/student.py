"""Errors from Student's t with ν degrees of freedom and scale σ, so that outliers count little."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import betaln, stdtrit

from plm.arrays import Array, Floats
from plm.families.base import Derivatives
from plm.families.location import LocationFamily, spread
from plm.families.parameters import UNKNOWN, FittedRows, Parameter

_LEAST_CURVATURE = 1e-3


@dataclass(frozen=True)
class Student(LocationFamily):
    """The loss is scaled to a mean curvature of 1, as least squares has."""

    nu: float = UNKNOWN
    sigma: float = UNKNOWN
    """Of a row with weight 1."""

    name = "student"
    options = ("nu",)

    @property
    def loss_scale(self) -> float:
        return self.sigma**2 * (self.nu + 3) / (self.nu + 1)

    def started(self, totals: Floats, n: int) -> Self:
        return self.filled(nu=10.0, sigma=spread(totals) * math.sqrt(totals[0] / n))

    def searched(self, rows: FittedRows) -> list[Parameter]:
        least = rows.rounding * math.sqrt(rows.mean_weight)
        return [Parameter("nu", 1, 1000, half=3), Parameter("sigma", least, 1e150)]

    def restriction(self, rows: FittedRows) -> float:
        """−(K/2)·log of the information. Without it, σ could shrink onto the rows fitted best."""
        information = (self.nu + 1) / (self.nu + 3) / self.sigma**2
        return -rows.leverage * rows.n / 2 * math.log(information)

    def _squares(self, residuals: Floats, weights: Floats | None) -> Floats:
        """u = w·r²/(νσ²)."""
        squares = (residuals / self.sigma) ** 2 / self.nu
        return squares if weights is None else squares * weights

    def loss(self, y: Array, eta: Floats, extra: Floats) -> Floats:
        """(ν + 3)σ²/2·log(1 + u)."""
        return (self.nu + 3) * self.sigma**2 / 2 * np.log1p(self._squares(y - eta[0], None))

    def total_loss(self, y: Array, eta: Floats, extra: Floats, weights: Floats | None) -> float:
        """A weight narrows the row's distribution, so it stands inside the logarithm."""
        logs = np.log1p(self._squares(y - eta[0], weights))
        return float((self.nu + 3) * self.sigma**2 / 2 * logs.sum())

    def derivatives(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None
    ) -> Derivatives:
        residuals = y - eta
        pull = (1 + 3 / self.nu) * residuals / (1 + self._squares(residuals, weights))
        return Derivatives(pull, {(0, 0): np.ones(len(y))})

    def observed(self, y: Array, eta: Floats, weights: Floats | None) -> Floats:
        """(1 + 3/ν)(1 − u)/(1 + u)², but in the tails a little above 0, so that steps descend."""
        share = 1 / (1 + self._squares(y - eta, weights))
        return (1 + 3 / self.nu) * share * np.maximum(2 * share - 1, _LEAST_CURVATURE)

    def log_density(self, y: Array, eta: Floats, weights: Floats | None) -> float:
        """−log B(ν/2, ½) − ½·log(νσ²/w) − (ν + 1)/2·log(1 + u)."""
        constant = betaln(self.nu / 2, 0.5) + math.log(self.nu) / 2 + math.log(self.sigma)
        logs = np.log1p(self._squares(y - eta, weights)).sum()
        narrowing = 0.0 if weights is None else np.log(weights).sum() / 2
        return float(narrowing - len(y) * constant - (self.nu + 1) / 2 * logs)

    def prediction_interval(
        self, eta: Floats, variance: Floats, scale: Any, level: float, critical: float
    ) -> tuple[Floats, Floats]:
        """`scale` is the variance of the gradient, which is σ²(ν + 3)/(ν + 1)."""
        own = stdtrit(self.nu, (1 + level) / 2) ** 2 * scale * (self.nu + 1) / (self.nu + 3)
        margin = np.sqrt(own + critical**2 * variance)
        return eta - margin, eta + margin
