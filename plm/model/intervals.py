"""Intervals for a row's mean, or for a new observation."""

from functools import cached_property

import numpy as np

from plm.arrays import Floats
from plm.errors import SpecError
from plm.families import Family
from plm.inference.fitted import Fitted
from plm.inference.projection import GroupedLengths
from plm.inference.uncertainty import Uncertainty
from plm.linalg import row_squares
from plm.noise.lengths import SquaredLengths
from plm.noise.shape import quantile_at
from plm.spec.options import PredictOptions
from plm.spec.spec import Spec
from plm.terms.blocks import Block
from plm.terms.layout import Predictor
from plm.terms.linear import Values


def check_interval(spec: Spec, fitted: Fitted, options: PredictOptions) -> None:
    family = fitted.family
    if not options.interval:
        problem = "`level` needs `interval`."
    elif spec.is_penalised:
        problem = "A penalised fit has no intervals: shrinkage biases them. Drop `penalty`."
    elif options.interval not in family.intervals:
        problem = f"`family={family.name}` has no {options.interval} interval."
        problem += " Use `probabilities`." * family.has_classes
    elif fitted.uncertainty is None:
        problem = "This model has as many parameters as it had rows, so it has no intervals."
    else:
        return
    raise SpecError("conflicting_options", problem)


def row_scales(
    family: Family, known: Uncertainty, values: Values, eta: Floats, weights: Floats | None
) -> Floats:
    """The scale of each new row's noise: for least squares, its variance."""
    scale = known.variance * known.variance_function(values, eta)
    if family.has_scale:
        usual = known.mean_weight
        scale /= usual if weights is None else np.where(weights > 0, weights, usual)
    return scale


class Intervals:
    def __init__(self, family: Family, predictor: Predictor, uncertainty: Uncertainty) -> None:
        self._family, self._design = family, predictor.design
        self._uncertainty = uncertainty
        tables, spread = predictor.tables_of(uncertainty.root)[0], uncertainty.groups
        self._lengths = (
            GroupedLengths(self._design, [*tables, *spread.loadings], predictor.groups, spread)
            if spread
            else SquaredLengths(self._design, tables)
        )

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

    def variance(self, blocks: list[Block], groups: list[Block]) -> Floats:
        """Of the linear predictor, from the blocks of the design and of the groups' effects."""
        variance, smooths = self._lengths(blocks + groups), blocks[self._design.linear_blocks :]
        for block, allowance in zip(smooths, self._allowances, strict=True):
            variance += row_squares(block.times(allowance))
        return variance

    def ends(
        self,
        eta: Floats,
        variance: Floats,
        options: PredictOptions,
        values: Values,
        weights: Floats | None,
    ) -> tuple[Floats, Floats]:
        known, level = self._uncertainty, options.level or 0.95
        critical = known.critical(level)
        if options.interval == "prediction":
            scale = row_scales(self._family, known, values, eta, weights)
            if known.noise_df:  # The mean and the noise each keep their own critical value.
                own = known.critical(level, known.noise_df)
                variance, critical = variance * (critical / (own or 1.0)) ** 2, own
            if known.quantiles is not None:
                return _skewed(eta, variance, scale, known.quantiles, critical)
            return self._family.prediction_interval(eta, variance, scale, level, critical)
        margin = critical * np.sqrt(variance)
        return self._mean(eta - margin), self._mean(eta + margin)

    def _mean(self, eta: Floats) -> Floats:
        """For two classes, the probability of the event."""
        return np.asarray(np.atleast_2d(self._family.mean(eta[None], eta[:0]))[-1])


def _skewed(
    mean: Floats, variance: Floats, scale: Floats, quantiles: Floats, critical: float
) -> tuple[Floats, Floats]:
    """From the median, each side adds the residuals' and the mean's margins in quadrature."""
    low, median, high = (quantile_at(quantiles, score) for score in (-critical, 0.0, critical))
    centre, own = mean + median * np.sqrt(scale), critical**2 * variance
    below, above = (np.sqrt((end - median) ** 2 * scale + own) for end in (low, high))
    return centre - below, centre + above
