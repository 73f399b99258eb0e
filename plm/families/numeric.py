"""A response of numbers, with one linear predictor."""

import math
from dataclasses import replace
from typing import ClassVar

import numpy as np

from plm.arrays import Array, Floats
from plm.families.base import Family
from plm.families.error_sums import ErrorSums, ratio, weighted_squares, weighted_sum
from plm.results import Metrics, figure


class NumericFamily(Family):
    has_classes = False
    intervals: ClassVar[tuple[str, ...]] = ("confidence", "prediction")
    residual_tests: ClassVar[tuple[str, ...]] = ("durbin_watson", "breusch_godfrey")
    metric: ClassVar[str] = "mae"
    """The loss by which held-out rows judge a model."""

    def mean(self, eta: Floats, extra: Floats) -> Floats:
        return self.link.inverse(eta[0])

    def error_sums(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None, origin: float
    ) -> ErrorSums:
        residuals, centred = y - self.mean(eta, extra), y - origin
        squares = weighted_squares(residuals, weights)
        loss, pearson = squares / 2, squares
        if not self.is_least_squares:
            found = self.derivatives(y, eta, extra, weights)
            each = found.gradient[0] ** 2 / np.maximum(found.curvature[0, 0], 1e-300)
            loss = self.deviance(self.total_loss(y, eta, extra, weights)) / 2
            pearson = float(weighted_sum(each, weights))
        return ErrorSums(
            n=len(y),
            weight=float(len(y) if weights is None else weights.sum()),
            loss=loss,
            log_density=self.log_density(y, eta[0], weights),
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
        total = errors.absolute if self.metric == "mae" else 2 * errors.loss
        return self.metric, total / errors.weight

    def judged(
        self, other: Family, y: Array, eta: Floats, extra: Floats, weights: Floats | None
    ) -> ErrorSums:
        if type(other.link) is not type(self.link):
            mean = other.mean(eta, extra)
            eta = self.link(self.link.within_range(mean))[None]
            # A mean that this family cannot have still misses by its own amount.
            absolute = float(weighted_sum(np.abs(y - mean), weights))
            return replace(self.error_sums(y, eta, extra, weights, 0.0), absolute=absolute)
        return self.error_sums(y, eta, extra, weights, 0.0)
