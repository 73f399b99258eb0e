"""Unordered classes: one predictor for the log odds of each against the first."""

from itertools import combinations_with_replacement

import numpy as np

from plm.arrays import Array, Floats
from plm.families.base import Classes, Derivatives
from plm.families.classifier import Classifier


def _log_probabilities(eta: Floats) -> Floats:
    logits = np.vstack([np.zeros(eta.shape[1]), eta])
    logits -= logits.max(axis=0)
    return logits - np.log(np.exp(logits).sum(axis=0))  # type: ignore[no-any-return]


class Multinomial(Classifier):
    name = "multinomial"

    def mean(self, eta: Floats, extra: Floats) -> Floats:
        return np.exp(_log_probabilities(eta))

    def mean_gradient(self, eta: Floats, extra: Floats) -> Floats:
        """∂pₐ/∂ηᵦ = pₐ([a = b] − pᵦ)."""
        shares = self.mean(eta, extra)
        return shares[:, None] * (np.eye(len(shares))[:, 1:, None] - shares[1:])

    def loss(self, y: Array, eta: Floats, extra: Floats) -> Floats:
        """log Σ exp ηₐ − η of the row's class, with η = 0 for the first class."""
        return -_log_probabilities(eta)[y, np.arange(len(y))]

    def derivatives(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None
    ) -> Derivatives:
        shares = self.mean(eta, extra)[1:]
        pairs = combinations_with_replacement(range(len(eta)), 2)
        return Derivatives(
            (y == np.arange(1, len(eta) + 1)[:, None]) - shares,
            {(a, b): shares[a] * ((a == b) - shares[b]) for a, b in pairs},
        )

    def predictor_labels(self, classes: Classes) -> list[str]:
        return [f"{label}: " for label in classes[1:]]


class Discriminant(Multinomial):
    """Linear discriminant analysis. It is estimated from means, but its posterior is this logit."""

    name = "lda"
    has_likelihood = False
