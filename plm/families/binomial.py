"""Two classes with the logit link. The second class is the event."""

import numpy as np

from plm.arrays import Array, Floats
from plm.families.base import NO_EXTRA, Derivatives, Family


def logistic(eta: Floats) -> Floats:
    """1/(1 + exp(−η)). Several times quicker than scipy's `expit`."""
    return 1 / (1 + np.exp(np.minimum(-eta, 700.0)))  # type: ignore[no-any-return]


def softplus(eta: Floats) -> Floats:
    """log(1 + exp η)."""
    return np.maximum(eta, 0.0) + np.log(1 + np.exp(-np.abs(eta)))  # type: ignore[no-any-return]


class Binomial(Family):
    def start(self, totals: Floats) -> tuple[Floats, Floats]:
        return np.log(totals[1:] / totals[0]), NO_EXTRA

    def mean(self, eta: Floats, extra: Floats) -> Floats:
        return logistic(np.concatenate([-eta, eta]))

    def loss(self, y: Array, eta: Floats, extra: Floats) -> Floats:
        """log(1 + exp η) − yη."""
        return softplus(eta[0]) - y * eta[0]  # type: ignore[no-any-return]

    def derivatives(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None
    ) -> Derivatives:
        event = logistic(eta)
        return Derivatives(y - event, {(0, 0): event[0] * (1 - event[0])})
