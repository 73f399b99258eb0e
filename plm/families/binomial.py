"""Two classes with the logit link. The second class is the event."""

from typing import Any

import numpy as np

from plm.arrays import Array, Floats
from plm.families.base import Derivatives, Family
from plm.families.classifier import Classifier
from plm.families.links import logistic, softplus
from plm.families.shares import Shares


class Binomial(Classifier):
    name = "binomial"
    most_classes = 2
    has_residuals = True
    intervals = ("confidence",)
    residual_tests = ("durbin_watson", "breusch_godfrey")
    options = ("trials",)

    def given(self, **values: Any) -> Family:
        return Shares() if values.pop("trials", None) is not None else super().given(**values)

    def mean(self, eta: Floats, extra: Floats) -> Floats:
        return logistic(np.concatenate([-eta, eta]))

    def mean_gradient(self, eta: Floats, extra: Floats) -> Floats:
        slope = self.mean(eta, extra).prod(axis=0)
        return np.array([[-slope], [slope]])

    def loss(self, y: Array, eta: Floats, extra: Floats) -> Floats:
        """log(1 + exp η) − yη."""
        return softplus(eta[0]) - y * eta[0]  # type: ignore[no-any-return]

    def derivatives(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None
    ) -> Derivatives:
        event = logistic(eta)
        return Derivatives(y - event, {(0, 0): event[0] * (1 - event[0])})
