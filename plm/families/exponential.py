"""A numeric response with a link, a variance function and a deviance."""

import math
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from plm.arrays import Array, Floats
from plm.errors import DataError, quoted
from plm.families.base import NO_EXTRA, Classes, Derivatives, Family
from plm.families.error_sums import ErrorSums, ratio, weighted_squares, weighted_sum
from plm.results import Metrics, figure


class ExponentialFamily(Family):
    has_classes = False
    intervals = ("confidence", "prediction")
    residual_tests: ClassVar[tuple[str, ...]] = ("durbin_watson", "breusch_godfrey")

    @abstractmethod
    def variance(self, mean: Floats) -> Floats:
        """V(μ): a row's variance is the scale times this, over its weight."""

    @abstractmethod
    def saturated_loss(self, y: Array) -> Floats:
        """The part of minus the log-likelihood that depends on y alone."""

    @abstractmethod
    def prediction_interval(
        self, eta: Floats, variance: Floats, scale: Any, level: float, critical: float
    ) -> tuple[Floats, Floats]: ...

    def totals(self, y: Array, offset: Any, weights: Floats | None, classes: Classes) -> Floats:
        return weighted_sum(np.array([y, np.exp(offset + 0 * y)]), weights)  # type: ignore[no-any-return]

    def start(
        self, totals: Floats, n: int, response: str, classes: Classes, is_fold: bool
    ) -> tuple[Floats, Floats]:
        """The link of Σy/Σexp(offset), which suits a log link."""
        intercept = self.link(totals[:1] / totals[1])
        if not np.isfinite(intercept).all():
            raise DataError(
                "invalid_response",
                f"Column {quoted(response)} is always 0, or the offset is out of range. "
                "An offset is on the log scale: write offset(log(exposure)).",
            )
        return intercept, NO_EXTRA

    def mean(self, eta: Floats, extra: Floats) -> Floats:
        return self.link.inverse(eta[0])

    def derivatives(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None
    ) -> Derivatives:
        """Fisher scoring: the gradient is (y − μ)·μ'/V, and the information μ'²/V."""
        mean = np.maximum(self.mean(eta, extra), 1e-150)
        slope = self.link.slope(mean)
        gain = slope / self.variance(mean)
        return Derivatives(((y - mean) * gain)[None], {(0, 0): slope * gain})

    def error_sums(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None, origin: float
    ) -> ErrorSums:
        mean = self.mean(eta, extra)
        residuals, centred = y - mean, y - origin
        squares = weighted_squares(residuals, weights)
        loss, saturated, pearson = squares / 2, 0.0, squares
        if not self.is_least_squares:
            each = residuals**2 / np.maximum(self.variance(mean), 1e-300)
            loss, saturated, pearson = (
                float(weighted_sum(values, weights))
                for values in (self.loss(y, eta, extra), self.saturated_loss(y), each)
            )
        return ErrorSums(
            n=len(y),
            weight=float(len(y) if weights is None else weights.sum()),
            loss=loss,
            saturated=saturated,
            absolute=float(weighted_sum(np.abs(residuals), weights)),
            squares=squares,
            pearson=pearson,
            level=float(weighted_sum(centred, weights)),
            spread=weighted_squares(centred, weights),
        )

    def metrics(self, errors: ErrorSums) -> Metrics:
        """In RSS, weights count as if their mean were 1."""
        return Metrics(
            mae=figure(errors.absolute / errors.weight),
            rmse=figure(math.sqrt(errors.squares / errors.weight)),
            rss=figure(errors.squares / errors.mean_weight),
            r2=figure(1 - ratio(errors.squares, errors.total_squares)),
            deviance=None if self.is_least_squares else figure(2 * errors.loss),
        )

    def score(self, errors: ErrorSums) -> tuple[str, float]:
        return "mae", errors.absolute / errors.weight
