"""Positive amounts whose standard deviation is in proportion to their mean, with the log link."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import digamma, gammaincinv, gammaln

from plm.arrays import Array, Floats
from plm.families.base import NO_EXTRA, Invalid, Refit
from plm.families.exponential import ExponentialFamily
from plm.families.links import LARGEST_LOG, Log
from plm.families.parameters import UNKNOWN, FittedRows, Parameter

_LARGEST_SHAPE, _STEPS = 1e8, 15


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
        return [Parameter("shape", 1e-4 / rows.mean_weight, _LARGEST_SHAPE / rows.mean_weight)]

    def invalid(self, y: Array) -> Invalid:
        return Invalid(y <= 0, "invalid_response", "is not above 0, as `family=gamma` needs")

    def refitted(self, unknown: tuple[str, ...], rows: FittedRows) -> Refit:
        """Without weights, the rows' mean loss is all that the shape's likelihood needs."""
        if rows.is_weighted:
            return super().refitted(unknown, rows)
        loss = rows.total(lambda y, eta, _: self.total_loss(y, eta[None], NO_EXTRA, None)) / rows.n
        loss = max(loss, 0.5 / _LARGEST_SHAPE)
        shape = 1 / loss
        # The shape a solves log a − ψ(a) = loss, and a times the left side is nearly constant.
        for _ in range(_STEPS):
            shape *= (math.log(shape) - float(digamma(shape))) / loss
        return Refit(replace(self, shape=shape), abs(math.log(shape / self.shape)), True)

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
