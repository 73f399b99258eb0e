"""Ordered classes with proportional odds: P(y ≤ j) = logistic(ζⱼ − η).

η keeps its intercept and ζ₀ is 0, so the family's own parameters are ζ₁, ζ₂ and so on.
"""

from itertools import pairwise

import numpy as np

from plm.arrays import Array, Floats
from plm.families.base import Classes, Derivatives
from plm.families.classifier import Classifier
from plm.families.links import logistic, softplus


def _cuts(extra: Floats) -> Floats:
    return np.concatenate([[-np.inf, 0.0], extra, [np.inf]])


class Ordinal(Classifier):
    name = "ordinal"
    is_ordered = True

    def log_odds(self, totals: Floats) -> tuple[Floats, Floats]:
        below = totals.cumsum()[:-1]
        cuts = np.log(below / (totals.sum() - below))
        return -cuts[:1], cuts[1:] - cuts[0]

    def mean(self, eta: Floats, extra: Floats) -> Floats:
        cuts = _cuts(extra)[:, None]
        return (
            logistic(cuts[1:] - eta) * logistic(eta - cuts[:-1]) * -np.expm1(cuts[:-1] - cuts[1:])
        )

    def mean_gradient(self, eta: Floats, extra: Floats) -> Floats:
        """A cut-point moves its density from the class above to the one below. η moves all back."""
        gaps, count = _cuts(extra)[1:-1, None] - eta, len(extra) + 1
        signs = np.eye(count + 1, count) - np.eye(count + 1, count, -1)
        found = signs[:, :, None] * (logistic(gaps) * logistic(-gaps))
        found[:, 0] = -found.sum(axis=1)
        return found

    def loss(self, y: Array, eta: Floats, extra: Floats) -> Floats:
        """−log(F(u) − F(l)), summed as −log F(u) − log(1 − F(l)) − log(1 − exp(l − u))."""
        cuts = _cuts(extra)
        widths = np.log(-np.expm1(-np.diff(cuts)))
        return softplus(eta[0] - cuts[1:][y]) + softplus(cuts[y] - eta[0]) - widths[y]

    def derivatives(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None
    ) -> Derivatives:
        cuts = _cuts(extra)
        upper, lower = logistic(cuts[1:][y] - eta[0]), logistic(cuts[y] - eta[0])
        upper_density, lower_density = upper * (1 - upper), lower * (1 - lower)
        narrowness = 1 / np.expm1(np.diff(cuts))
        owners = np.arange(1, len(extra) + 1)[:, None]
        is_upper, is_lower = y == owners, y == owners + 1
        cross = -(is_upper * upper_density + is_lower * lower_density)
        pull = np.bincount(y, weights, len(narrowness)) * narrowness * (1 + narrowness)
        diagonal = (
            pull[1:-1] + pull[2:] - (cross.sum(axis=1) if weights is None else cross @ weights)
        )
        coupling = np.eye(len(extra), k=1) * pull[2:, None]
        return Derivatives(
            (upper + lower - 1)[None],
            {(0, 0): upper_density + lower_density},
            is_upper * (1 - upper + narrowness[y]) - is_lower * (lower + narrowness[y]),
            cross,
            np.diag(diagonal) - coupling - coupling.T,
        )

    def reported(
        self, names: list[str], values: Floats, extra: Floats, classes: Classes
    ) -> tuple[list[str], Floats]:
        """As in R's polr, the cut-points take the intercept's place."""
        cuts = np.concatenate([np.zeros_like(values[:1]), extra]) - values[0]
        return [*names[1:], *map("|".join, pairwise(classes))], np.concatenate([values[1:], cuts])

    def accepts(self, classes: Classes, extra: Floats) -> bool:
        return len(extra) == len(classes) - 2 and bool((np.diff(extra, prepend=0) > 0).all())
