"""From a model of log(y), log1p(y) or sqrt(y) back to y.

The mean of y is more than the inverse of the mean of its transform, by as much as the row's noise
is large. The noise is that of prediction intervals: each row's variance, and the residuals' shape.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from plm.arrays import Floats
from plm.data.subsample import SAMPLED_ROWS
from plm.errors import SpecError, listed
from plm.inference.fitted import Fitted
from plm.model.intervals import row_scales
from plm.noise.shape import quantile_at
from plm.spec.expressions import Call, Name
from plm.spec.options import PredictOptions
from plm.spec.spec import Spec
from plm.terms.linear import Values

_SCORES = np.arange(-28, 29) / 4
_CHANCES = np.exp(-(_SCORES**2) / 2) / np.exp(-(_SCORES**2) / 2).sum()
_LARGEST_LOG = 300.0


class Transform(ABC):
    @abstractmethod
    def inverse(self, values: Floats) -> Floats: ...

    @abstractmethod
    def means(
        self, eta: Floats, margin: Floats, sd: Floats, errors: Floats, precision: float
    ) -> tuple[Floats, Floats, Floats]:
        """The mean of y and its interval, for noise of sd·`errors` at the normal `_SCORES`.

        `margin` is that of η, and `precision` the critical value over the root of the number of
        rows from which the noise is known.
        """


@dataclass(frozen=True)
class _Log(Transform):
    unit: float = 1.0
    """The natural logarithm of the base."""
    added: float = 0.0

    def inverse(self, values: Floats) -> Floats:
        logs = np.minimum(values * self.unit, _LARGEST_LOG)
        return np.expm1(logs) if self.added else np.exp(logs)

    def means(
        self, eta: Floats, margin: Floats, sd: Floats, errors: Floats, precision: float
    ) -> tuple[Floats, Floats, Floats]:
        """exp(η)·M, for Duan's (1983) smearing factor M = E exp(ε).

        A row's influence on log M, beside its influence on η, is exp(ε)/M − 1 − ε.
        """
        sizes, owners = np.unique(sd * self.unit, return_inverse=True)
        factor, square, cross = np.zeros((3, len(sizes)))
        for error, chance in zip(errors.tolist(), _CHANCES.tolist(), strict=True):
            grown = np.exp(np.minimum(sizes * error, _LARGEST_LOG))
            factor += chance * grown
            square += chance * grown * grown
            cross += chance * error * grown
        influence = square / factor**2 - 1 - 2 * sizes * cross / factor
        influence = np.maximum(influence + sizes**2 * (_CHANCES @ errors**2), 0)
        centre = eta + np.log(factor)[owners] / self.unit
        margin = np.hypot(margin, precision * np.sqrt(influence)[owners] / self.unit)
        return self.inverse(centre), self.inverse(centre - margin), self.inverse(centre + margin)


class _Root(Transform):
    def inverse(self, values: Floats) -> Floats:
        return np.maximum(values, 0) ** 2

    def means(
        self, eta: Floats, margin: Floats, sd: Floats, errors: Floats, precision: float
    ) -> tuple[Floats, Floats, Floats]:
        """η² + σ². A row's influence on σ² is ε² − σ²."""
        plain, variance = self.inverse(eta), sd * sd
        own = precision * variance * math.sqrt(max(_CHANCES @ errors**4 - 1, 0))
        below, above = (
            np.hypot(self.inverse(eta + side) - plain, own) for side in (-margin, margin)
        )
        mean = plain + variance
        return mean, np.maximum(mean - below, 0), mean + above


_TRANSFORMS: dict[str, Transform] = {
    "log": _Log(),
    "log1p": _Log(added=1),
    "log2": _Log(math.log(2)),
    "log10": _Log(math.log(10)),
    "sqrt": _Root(),
}


class OriginalScale:
    """Making one for a model that has no such scale raises `SpecError`."""

    def __init__(self, spec: Spec, fitted: Fitted) -> None:
        family, response = fitted.family, spec.response.expression
        if not (family.is_least_squares or family.level):
            raise SpecError(
                "conflicting_options",
                f"`original_scale` needs `family=gaussian` or `quantile`, not `{family.name}`.",
            )
        is_call = isinstance(response, Call) and isinstance(response.argument, Name)
        name = getattr(response, "function", "") if is_call else ""
        if name not in _TRANSFORMS:
            raise SpecError(
                "conflicting_options",
                f"`original_scale` needs a response that is one of {listed(_TRANSFORMS)} of a "
                "column, such as `log(y)`.",
            )
        self.inverse, self._means = _TRANSFORMS[name].inverse, _TRANSFORMS[name].means
        # A quantile of the transform is the transform of the quantile.
        self._known = known = None if family.level else fitted.uncertainty
        self._family, self._errors = family, _SCORES
        if known and known.quantiles is not None:
            self._errors = np.array([quantile_at(known.quantiles, score) for score in _SCORES])

    def __call__(
        self,
        eta: Floats,
        ends: tuple[Floats, Floats],
        options: PredictOptions,
        values: Values,
        weights: Floats | None,
    ) -> tuple[Floats, tuple[Floats, Floats]]:
        """The predictions, as 1 × n, and their interval, from those of the transform."""
        lower, upper = map(self.inverse, ends)
        if not (known := self._known):
            return self.inverse(eta)[None], (lower, upper)
        parameters = 1 + sum(len(each.knots) - 1 for each in known.variance_function.factors)
        rows = min(known.df or math.inf, SAMPLED_ROWS) / parameters
        precision = known.critical(options.level or 0.95) / math.sqrt(rows)
        sd = np.sqrt(row_scales(self._family, known, values, eta, weights))
        mean, low, high = self._means(eta, ends[1] - eta, sd, self._errors, precision)
        return mean[None], (lower, upper) if options.interval == "prediction" else (low, high)
