"""A numeric response with the identity link, and a loss that gives outliers a bounded pull.

The curvature of such a loss depends on the residual. Its mean serves the search for the curves,
each row's own serves Newton's steps, and a `secant` gives the bread of a sandwich.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from plm.arrays import Array, Floats
from plm.families.base import NO_EXTRA, Classes
from plm.families.error_sums import ErrorSums, weighted_sum
from plm.families.links import Identity
from plm.families.numeric import NumericFamily
from plm.results import Metrics

_MOST_ERRORS, _WIDEST = 3.0, 0.8


class LocationFamily(NumericFamily):
    link = Identity()
    has_scale = True
    may_separate = False
    is_canonical = False
    least_curvature = 1e-150
    is_robust = True

    def totals(self, y: Array, offset: Any, weights: Floats | None, classes: Classes) -> Floats:
        rest = y - offset
        return weighted_sum(np.array([np.ones(len(y)), rest, rest * rest]), weights)  # type: ignore[no-any-return]

    def start(
        self, totals: Floats, n: int, response: str, classes: Classes, is_fold: bool
    ) -> tuple[Floats, Floats]:
        return totals[1:2] / totals[0], NO_EXTRA

    def secant(self, leverage: Floats, mean_leverage: float) -> tuple[float, Any]:
        """A standard error moves the log odds of a level τ by √(h/τ(1 − τ)). The step stays short
        of where the noise's density is quite another."""
        level = self.level or 0.5
        return min(_MOST_ERRORS, _WIDEST * math.sqrt(level * (1 - level) / mean_leverage)), 1.0

    def metrics(self, errors: ErrorSums) -> Metrics:
        """The loss is scaled by this fit's own parameters, so it is no deviance."""
        return replace(super().metrics(errors), deviance=None)


def spread(totals: Floats) -> float:
    """The response's standard deviation: a scale at which the loss starts as least squares."""
    mean, square = totals[1:] / totals[0]
    return math.sqrt(max(square - mean**2, 1e-14 * square)) or 1.0
