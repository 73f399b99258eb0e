"""Amounts that are often exactly 0: a Poisson number of gamma parts, with the log link.

The variance is φμᵖ, for a power p between 1 and 2.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from scipy.special import gammaincinv, gammaln

from plm.arrays import Array, Floats
from plm.families.base import NO_EXTRA, Derivatives, Invalid
from plm.families.exponential import ExponentialFamily
from plm.families.links import LARGEST_LOG, Log
from plm.families.parameters import UNKNOWN, FittedRows, Parameter

LEAST_POWER, MOST_POWER = 1.01, 1.99
_LOG_RATES = 1 + np.sinh(np.linspace(-3.5, 3.3, 500))
_TERMS = np.arange(-12.0, 13.0)


@dataclass(frozen=True)
class Tweedie(ExponentialFamily):
    power: float = UNKNOWN
    typical: float = UNKNOWN
    """The unit of y in the loss: its mean, so that a ridge keeps its strength as p moves."""
    relative: float = UNKNOWN
    """φ in that unit."""

    name = "tweedie"
    link = Log()
    has_scale = True
    is_canonical = False
    least_curvature = 1e-150
    options = ("power",)
    metric = "deviance"

    @property
    def dispersion(self) -> float:
        """φ."""
        return float(self.relative * self.typical ** (2 - self.power))

    @property
    def parameters(self) -> dict[str, float]:
        return {"power": self.power, "dispersion": self.dispersion}

    def invalid(self, y: Array) -> Invalid:
        return Invalid(y < 0, "negative_value", "is negative, and `family=tweedie` needs 0 or more")

    def started(self, totals: Floats, n: int) -> Self:
        mean = float(totals[0] / totals[2])
        family = self.filled(power=1.5, typical=mean if "power" in self.unknown else 1.0)
        relative = (mean / family.typical) ** (2 - family.power) * float(totals[2]) / n
        return family.filled(relative=relative)

    def deviance(self, loss: float) -> float:
        return float(2 * loss * self.typical ** (2 - self.power))

    def searched(self, rows: FittedRows) -> list[Parameter]:
        return [Parameter("power", LEAST_POWER, MOST_POWER), Parameter("relative", 1e-99, 1e99)]

    def variance(self, mean: Floats) -> Floats:
        return self.typical**2 * (mean / self.typical) ** self.power

    def _powers(self, y: Array, eta: Floats) -> tuple[Floats, Floats]:
        """y·μ¹⁻ᵖ and μ²⁻ᵖ."""
        eta = np.clip(eta - math.log(self.typical), -LARGEST_LOG, LARGEST_LOG)
        return y / self.typical * np.exp((1 - self.power) * eta), np.exp((2 - self.power) * eta)

    def loss(self, y: Array, eta: Floats, extra: Floats) -> Floats:
        """(y·μ¹⁻ᵖ − y²⁻ᵖ)/(p − 1) + (μ²⁻ᵖ − y²⁻ᵖ)/(2 − p)."""
        (seen, expected), power = self._powers(y, eta[0]), self.power
        own = np.exp((2 - power) * np.log(np.maximum(y / self.typical, 1e-300))) * (y > 0)
        return (seen - own) / (power - 1) + (expected - own) / (2 - power)  # type: ignore[no-any-return]

    def derivatives(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None
    ) -> Derivatives:
        seen, expected = self._powers(y, eta[0])
        return Derivatives((seen - expected)[None], {(0, 0): expected})

    def observed(self, y: Array, eta: Floats, weights: Floats | None) -> Floats:
        seen, expected = self._powers(y, eta)
        return (self.power - 1) * seen + (2 - self.power) * expected

    def log_density(self, y: Array, eta: Floats, weights: Floats | None) -> float:
        """−loss·w/φ, and above 0 also the log density at μ = y."""
        precision = (1.0 if weights is None else weights) / self.relative
        losses, positive = self.loss(y, eta[None], NO_EXTRA) * precision, y > 0
        logs, rest = np.log(y[positive]), 2 - self.power
        own = precision[positive] if isinstance(precision, np.ndarray) else precision
        series = _series(self.power)(rest * (logs - math.log(self.typical)) + np.log(own / rest))
        return float(series.sum() - logs.sum() - losses.sum())

    def prediction_interval(
        self, eta: Floats, variance: Floats, scale: Any, level: float, critical: float
    ) -> tuple[Floats, Floats]:
        """The exact chance of 0, and above it a gamma with the mean and variance that are left."""
        mean = np.maximum(self.link.inverse(eta), 1e-100)
        relative = np.maximum(scale * self.variance(mean) / mean**2, 1e-12)
        chance = -np.expm1(-1 / (relative * (2 - self.power)))
        shape = 1 / np.maximum(chance * (1 + relative) * (1 + variance) - 1, 1e-12)
        lower, upper = (
            gammaincinv(shape, np.maximum(1 - above / chance, 0)) * mean / (chance * shape)
            for above in ((1 + level) / 2, (1 - level) / 2)
        )
        return lower, upper


@lru_cache(maxsize=16)
def _series(power: float) -> Callable[[Floats], Floats]:
    """From log λ to log Σⱼ Poisson(j; λ)·(λα)^(jα)·exp(−λα)/Γ(jα), for α = (2 − p)/(p − 1).

    With λ = y²⁻ᵖ/(φ(2 − p)) the sum is y times the density at μ = y. Its terms make a bell round
    j = λ, so 25 evenly spaced ones give the whole. It is tabulated, and straight past the table.
    """
    from scipy.interpolate import CubicSpline  # Slow to import, and no other family needs it.

    alpha, logs = (2 - power) / (power - 1), _LOG_RATES[:, None]
    rates = np.exp(logs)
    stride = np.ceil(0.6 * np.sqrt(rates / (1 + alpha)))
    counts = np.maximum(np.round(rates), 1 - stride * _TERMS[0]) + stride * _TERMS
    terms = (1 + alpha) * (counts * logs - rates) + counts * alpha * math.log(alpha)
    terms -= gammaln(counts + 1) + gammaln(counts * alpha)
    peaks = terms.max(axis=1, keepdims=True)
    sums = peaks + np.log(stride * np.exp(terms - peaks).sum(axis=1, keepdims=True))
    spline = CubicSpline(_LOG_RATES, sums[:, 0])

    def at(log_rates: Floats) -> Floats:
        inside = np.clip(log_rates, _LOG_RATES[0], _LOG_RATES[-1])
        past = log_rates - inside
        return spline(inside) + past * np.where(past < 0, 1 + alpha, 0.5)  # type: ignore[no-any-return]

    return at
