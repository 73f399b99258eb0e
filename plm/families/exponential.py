"""A numeric response with a link, a variance function and a deviance."""

from abc import abstractmethod
from typing import Any

import numpy as np

from plm.arrays import Array, Floats
from plm.errors import DataError, quoted
from plm.families.base import NO_EXTRA, Classes, Derivatives
from plm.families.error_sums import weighted_sum
from plm.families.numeric import NumericFamily


class ExponentialFamily(NumericFamily):
    @abstractmethod
    def variance(self, mean: Floats) -> Floats:
        """V(μ): a row's variance is the scale times this, over its weight."""

    def totals(self, y: Array, offset: Any, weights: Floats | None, classes: Classes) -> Floats:
        return weighted_sum(np.array([y, np.exp(offset + 0 * y), np.ones(len(y))]), weights)  # type: ignore[no-any-return]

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

    def derivatives(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None
    ) -> Derivatives:
        """Fisher scoring: the gradient is (y − μ)·μ'/V, and the information μ'²/V."""
        mean = np.maximum(self.mean(eta, extra), 1e-150)
        slope = self.link.slope(mean)
        gain = slope / self.variance(mean)
        return Derivatives(((y - mean) * gain)[None], {(0, 0): slope * gain})
