"""Intervals for a row's mean, or for a new observation."""

from functools import cached_property

import numpy as np
from scipy.special import nbdtrik

from plm.arrays import Floats
from plm.errors import SpecError
from plm.families import FAMILIES
from plm.inference.lengths import SquaredLengths
from plm.inference.uncertainty import Uncertainty
from plm.linalg import row_squares
from plm.model.fitted import Fitted
from plm.spec.options import PredictOptions
from plm.spec.spec import Spec
from plm.terms.blocks import Block
from plm.terms.layout import Predictor


def check_interval(spec: Spec, fitted: Fitted, options: PredictOptions) -> None:
    family = spec.options.family
    if not options.interval:
        problem = "`level` needs `interval`."
    elif spec.options.penalty != "none":
        problem = "A penalised fit has no intervals: shrinkage biases them. Drop `penalty`."
    elif spec.is_classifier and (family != "binomial" or options.interval == "prediction"):
        problem = f"`family={family}` has no {options.interval} interval. Use `probabilities`."
    elif fitted.uncertainty is None:
        problem = "This model has as many parameters as it had rows, so it has no intervals."
    else:
        return
    raise SpecError("conflicting_options", problem)


class Intervals:
    def __init__(self, spec: Spec, predictor: Predictor, uncertainty: Uncertainty) -> None:
        self._family, self._design = FAMILIES[spec.options.family], predictor.design
        self._uncertainty = uncertainty
        self._lengths = SquaredLengths(self._design, predictor.tables_of(uncertainty.root)[0])

    @cached_property
    def _allowances(self) -> list[Floats]:
        """The search's, for each smooth. A term's curves share no rows, so they share columns."""
        design = self._design
        found = [np.zeros((term.size, 0)) for term in design.smooths]
        for (term, span), own in zip(design.curves, self._uncertainty.allowances[0], strict=True):
            more = max(0, own.shape[1] - found[term].shape[1])
            found[term] = np.pad(found[term], ((0, 0), (0, more)))
            found[term][span, : own.shape[1]] = own
        return found

    def variance(self, blocks: list[Block]) -> Floats:
        """Of the linear predictor."""
        variance, smooths = self._lengths(blocks), blocks[self._design.linear_blocks :]
        for block, allowance in zip(smooths, self._allowances, strict=True):
            variance += row_squares(block.times(allowance))
        return variance

    def ends(
        self, eta: Floats, variance: Floats, options: PredictOptions, weights: Floats | None
    ) -> tuple[Floats, Floats]:
        known, level = self._uncertainty, options.level or 0.95
        if options.interval == "prediction":
            if not self._family.is_quadratic:
                return _for_counts(self._mean(eta), variance, level)
            usual = known.mean_weight
            precision = usual if weights is None else np.where(weights > 0, weights, usual)
            variance = variance + known.variance / precision
        margin = known.critical(level) * np.sqrt(variance)
        return self._mean(eta - margin), self._mean(eta + margin)

    def _mean(self, eta: Floats) -> Floats:
        """For two classes, the probability of the event."""
        return np.asarray(np.atleast_2d(self._family.mean(eta[None], eta[:0]))[-1])


def _for_counts(mean: Floats, variance: Floats, level: float) -> tuple[Floats, Floats]:
    """Negative binomial quantiles, for a Poisson's variance plus that of its estimated mean."""
    mean = np.clip(mean, 1e-12, 1e12)
    size = 1 / np.clip(variance, 1e-7 / np.maximum(mean, 1), 1e2)
    chance = size / (size + mean)
    shares = ((1 - level) / 2, (1 + level) / 2)
    lower, upper = (
        np.where(chance**size >= share, 0.0, np.ceil(nbdtrik(share, size, chance)))
        for share in shares
    )
    return lower, upper
