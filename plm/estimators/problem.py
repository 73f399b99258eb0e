"""What is to be estimated: a likelihood, the design's columns and the curves to search."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from plm.arrays import Floats
from plm.cross_products.gram import Gram
from plm.data.dealing import Assignment
from plm.data.folds import Folds
from plm.data.rows import Frame, Rows
from plm.estimators.family_parameters import ProfileNewton
from plm.estimators.newton import Newton, Solver
from plm.estimators.working import Likelihood, WorkingModel
from plm.families import Family
from plm.noise.residuals import Residuals
from plm.results import Note
from plm.smoothing.curve import Curve
from plm.terms.coding import Coding
from plm.terms.design import Design
from plm.terms.extents import Extent
from plm.terms.layout import Basis, Layout, Predictor


@dataclass(frozen=True)
class Problem:
    likelihood: Likelihood
    n: int
    numbers: Extent
    """Of each product of numbers, and last of the response."""
    coding: Coding
    design: Design
    start: tuple[Floats, Floats]
    """The null model's intercepts, and the family's own parameters."""
    sample: Callable[[], Frame]
    """Gives a bounded sample of the rows, which is drawn once."""
    deal: Callable[[int, int], Assignment]
    """From a number of folds and a seed to the folds of a choice made within the fit."""
    first_family: Family
    """With first values for the fields that are `unknown`. The null model is made under it."""
    unknown: tuple[str, ...]
    curves: tuple[Curve, ...] = ()
    resolutions: tuple[int, ...] = ()
    """Of each smooth's grid."""
    unweighted: "Problem | None" = None
    """The caller's own problem, if this one weights its rows by their estimated variance."""
    n_trimmed: int = 0
    """Complete rows that absorbed effects would have fitted exactly."""
    notes: tuple[Note, ...] = ()

    @property
    def rows(self) -> Rows:
        return self.likelihood.rows

    @cached_property
    def null_predictor(self) -> Predictor:
        intercepts, extra = self.start
        layout = Layout(self.coding.kept, tuple(Basis(curve.free[:, :0]) for curve in self.curves))
        theta = np.zeros((len(intercepts), layout.size))
        if self.coding.has_intercept:
            theta[:, 0] = intercepts
        return Predictor(self.design, (layout,) * len(intercepts), np.append(theta, extra))

    @cached_property
    def null(self) -> WorkingModel:
        """The working model with an intercept alone."""
        return self.likelihood.under(self.first_family).working(self.null_predictor)

    @cached_property
    def cross_products(self) -> Gram:
        """With the likelihood's weights."""
        if self.likelihood.family.is_least_squares:
            return self.null.grams[0, 0].plain
        likelihood, family = self.likelihood, self.first_family
        is_plain = type(likelihood) is Likelihood and not (likelihood.weight or self.design.offsets)
        if is_plain and family.is_canonical and family.has_residuals and self.null.grams:
            # At the intercept alone all rows have one working weight, which saves a pass.
            return self.null.grams[0, 0].scaled(self.n / self.null.grams[0, 0].weight)
        return likelihood.cross_products(self.design)

    @cached_property
    def references(self) -> tuple[Basis, ...]:
        """Each curve's basis that was fixed before the search, with its free columns first."""
        return tuple(
            Basis(curve.centre(curve.with_free(curve.reference), own))
            for curve, own in zip(self.curves, self.cross_products.own, strict=True)
        )

    @property
    def response_mean(self) -> float:
        return float(self.numbers.mean(self.n)[-1])

    @property
    def largest_response(self) -> float:
        return float(max(abs(self.numbers.low[-1]), abs(self.numbers.high[-1])))

    @property
    def rounding_floor(self) -> float:
        """The RSS that rounding in the response alone can cause, under least squares."""
        if not self.likelihood.family.is_least_squares:
            return 0.0
        return max(self.cross_products.weight * (2e-15 * self.largest_response) ** 2, 1e-280)

    def inner_folds(self, count: int, seed: int) -> Folds:
        return Folds(self.rows, self.deal(count, seed))

    def residuals(self, at: Predictor) -> Residuals:
        likelihood = self.likelihood
        return Residuals(at, likelihood.family, likelihood.response, likelihood.weight)

    def newton(self, solver: Solver) -> Newton:
        parts = (self.likelihood, self.null, solver, self.cross_products, self.n)
        if not self.unknown:
            return Newton(*parts)
        response = (self.response_mean, self.largest_response)
        return ProfileNewton(
            *parts, self.unknown, self.sample, *response, self.coding.has_intercept
        )

    def under(self, family: Family) -> "Problem":
        """With the family's fields as they now stand. Nothing that is cached depends on them."""
        found = replace(self, likelihood=self.likelihood.under(family))
        vars(found).update(vars(self) | {"likelihood": found.likelihood})
        return found
