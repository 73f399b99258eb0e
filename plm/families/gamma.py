"""Positive amounts whose standard deviation is in proportion to their mean, with the log link."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import gammaincinv, gammaln

from plm.arrays import Array, Floats
from plm.families.base import NO_EXTRA, Invalid
from plm.families.exponential import ExponentialFamily
from plm.families.links import LARGEST_LOG, Log
from plm.families.parameters import UNKNOWN, FittedRows, Parameter


@dataclass(frozen=True)
class Gamma(ExponentialFamily):
    shape: float = UNKNOWN
    """Of a row with weight 1."""

    name = "gamma"
    link = Log()
    has_scale = True
    may_separate = False
    is_canonical = False
    options = ("shape",)
    parameters_move_fit = False
    metric = "deviance"

    @property
    def known_scale(self) -> float | None:
        return None if self.unknown else 1 / self.shape

    def started(self, totals: Floats, n: int) -> Self:
        return self.filled(shape=1.0)

    def searched(self, rows: FittedRows) -> list[Parameter]:
        return [Parameter("shape", 1e-4 / rows.mean_weight, 1e8 / rows.mean_weight)]

    def invalid(self, y: Array) -> Invalid:
        return Invalid(y <= 0, "invalid_response", "is not above 0, as `family=gamma` needs")

    def variance(self, mean: Floats) -> Floats:
        return mean * mean

    def loss(self, y: Array, eta: Floats, extra: Floats) -> Floats:
        """y/μ − 1 − log(y/μ)."""
        gap = np.minimum(np.log(y) - eta[0], LARGEST_LOG)
        return np.expm1(gap) - gap  # type: ignore[no-any-return]

    def observed(self, y: Array, eta: Floats, weights: Floats | None) -> Floats:
        return y * self.link.inverse(-eta)

    def log_density(self, y: Array, eta: Floats, weights: Floats | None) -> float:
        """a(log a − 1 − loss) − log Γ(a) − log y, for the row's shape a."""
        shapes = self.shape * (1.0 if weights is None else weights)
        constant = shapes * (np.log(shapes) - 1) - gammaln(shapes)
        return float((constant - shapes * self.loss(y, eta[None], NO_EXTRA) - np.log(y)).sum())

    def prediction_interval(
        self, eta: Floats, variance: Floats, scale: Any, level: float, critical: float
    ) -> tuple[Floats, Floats]:
        """Gamma quantiles, for a row's own squared coefficient of variation and that of μ."""
        shape = 1 / np.maximum(scale + variance * (1 + scale), 1e-12)
        unit = self.link.inverse(eta) / shape
        return unit * gammaincinv(shape, (1 - level) / 2), unit * gammaincinv(
            shape, (1 + level) / 2
        )
