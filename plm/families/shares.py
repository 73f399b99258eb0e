"""The share of successes in a number of trials, with the logit link. The trials are the weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy

from plm.arrays import Array, Floats
from plm.errors import DataError, quoted
from plm.families.base import NO_EXTRA, Classes, Derivatives, Invalid
from plm.families.exponential import ExponentialFamily
from plm.families.links import Logit, logistic, softplus


@dataclass(frozen=True)
class Shares(ExponentialFamily):
    trials: bool = True
    """Tells this family, when it is stored, from the binomial of two labels."""

    name = "binomial"
    link = Logit()
    has_scale = False
    weights_are_trials = True
    metric = "deviance"
    intervals = ("confidence",)
    residual_tests = (*ExponentialFamily.residual_tests, "overdispersion")

    @property
    def parameters(self) -> dict[str, float]:
        return {}

    def invalid(self, y: Array) -> Invalid:
        problem = "is neither a count from 0 to `trials`, nor in a column of shares from 0 to 1"
        return Invalid((y < 0) | (y > 1), "invalid_response", problem)

    def start(
        self, totals: Floats, n: int, response: str, classes: Classes, is_fold: bool
    ) -> tuple[Floats, Floats]:
        """The log odds of a success, less the mean offset."""
        successes, offsets, trials = totals
        if not 0 < successes < trials:
            outcome = "failure" if successes else "success"
            raise DataError("invalid_response", f"Column {quoted(response)} has no {outcome}.")
        return self.link(totals[:1] / trials) - offsets / trials, NO_EXTRA

    def totals(self, y: Array, offset: Any, weights: Floats | None, classes: Classes) -> Floats:
        assert weights is not None
        return np.array([y @ weights, (offset * weights).sum(), weights.sum()])

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def loss(self, y: Array, eta: Floats, extra: Floats) -> Floats:
        """y·log(y/μ) + (1 − y)·log((1 − y)/(1 − μ))."""
        return softplus(eta[0]) - y * eta[0] + xlogy(y, y) + xlogy(1 - y, 1 - y)  # type: ignore[no-any-return]

    def derivatives(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None
    ) -> Derivatives:
        mean = logistic(eta)
        return Derivatives(y - mean, {(0, 0): self.variance(mean[0])})

    def log_density(self, y: Array, eta: Floats, weights: Floats | None) -> float:
        """log C(m, s) + sη − m·log(1 + exp η), for s successes in m trials."""
        trials = np.ones(len(y)) if weights is None else weights
        hits = y * trials
        ways = gammaln(trials + 1) - gammaln(hits + 1) - gammaln(trials - hits + 1)
        return float((ways + hits * eta - trials * softplus(eta)).sum())
