"""Counts with the variance μ + μ²/θ, and the log link."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import betaln

from plm.arrays import Array, Floats
from plm.families.base import Derivatives
from plm.families.error_sums import weighted_sum
from plm.families.exponential import ExponentialFamily
from plm.families.parameters import UNKNOWN, FittedRows, Parameter
from plm.families.poisson import Poisson


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    theta: float = UNKNOWN

    name = "negbin"
    is_canonical = False
    options = ("theta",)
    metric = "deviance"
    residual_tests = ExponentialFamily.residual_tests

    def started(self, totals: Floats, n: int) -> Self:
        return self.filled(theta=3.0)

    def searched(self, rows: FittedRows) -> list[Parameter]:
        """At the top of θ's range, an average count has a Poisson's variance to within 0.2%."""
        return [Parameter("theta", 1e-4, 500 * max(rows.mean, 1), half=max(rows.mean, 1))]

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 + mean / self.theta)

    def loss(self, y: Array, eta: Floats, extra: Floats) -> Floats:
        """y·log(y/μ) − (y + θ)·log((y + θ)/(μ + θ)), arranged to keep its digits."""
        mean, theta = np.maximum(self.mean(eta, extra), 1e-150), self.theta
        gap = y - mean
        own = np.log1p(np.maximum(theta * gap / (mean * (y + theta)), 1e-16 - 1))
        return y * own - theta * np.log((y + theta) / (mean + theta))  # type: ignore[no-any-return]

    def derivatives(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None
    ) -> Derivatives:
        mean = self.mean(eta, extra)
        gain = self.theta / (self.theta + mean)
        return Derivatives(((y - mean) * gain)[None], {(0, 0): mean * gain})

    def observed(self, y: Array, eta: Floats, weights: Floats | None) -> Floats:
        """θμ(y + θ)/(θ + μ)²."""
        mean = self.link.inverse(eta)
        return self.theta * (y + self.theta) * (mean / (self.theta + mean)) / (self.theta + mean)

    def log_density(self, y: Array, eta: Floats, weights: Floats | None) -> float:
        """log Γ(y + θ) − log Γ(θ) − log y! − θ·log(1 + μ/θ) − y·log(1 + θ/μ)."""
        odds = np.maximum(self.link.inverse(eta), 1e-150) / self.theta
        each = self._log_ways(y) - self.theta * np.log1p(odds) - y * np.log1p(1 / odds)
        return float(weighted_sum(each, weights))

    def _log_ways(self, y: Array) -> Floats:
        """Worked out once for each count, where counts repeat."""
        whole = y.astype(np.intp)
        repeats = y.min() >= 0 and y.max() < len(y) and bool((whole == y).all())
        counts = np.arange(whole.max() + 1) if repeats else y
        ways: Any = -betaln(counts + 1, self.theta) - np.log(counts + self.theta)
        return ways[whole] if repeats else ways  # type: ignore[no-any-return]
