"""A finished estimate, with its errors on the training rows and its covariance."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from plm.arrays import Floats
from plm.estimators.conditioning import refined
from plm.estimators.estimate import Estimate, rounding_floor
from plm.estimators.newton import TIGHT, Direct, Newton, Spread
from plm.inference.metrics import (
    ErrorSums,
    errors_on,
    overall_f,
    training_metrics,
    with_variance_explained,
)
from plm.inference.residuals import Residuals
from plm.inference.sandwich import Sandwich
from plm.inference.uncertainty import Uncertainty
from plm.linalg import Cholesky, row_squares, square_root
from plm.results import Metrics, Test
from plm.terms.layout import Layout, Predictor
from plm.terms.linear import Linear
from plm.terms.spline_grid import nodes

_SEARCH_ALLOWANCE = {"select": 1.5, "reml": 1.0, "paper": 0.0}
_WIDE_GAP = 0.4
"""Across this share of the axis, the rows on either side say nothing of the curve."""


@dataclass(frozen=True)
class Conclusion:
    estimate: Estimate

    @cached_property
    def origin(self) -> float:
        return float(self.estimate.setup.numbers.mean(self.estimate.setup.n)[-1])

    @cached_property
    def errors(self) -> ErrorSums:
        setup = self.estimate.setup
        errors = errors_on(setup.likelihood, self.estimate.predictor, self.origin)
        if setup.likelihood.family.is_quadratic and errors.squares <= 100 * rounding_floor(setup):
            return replace(errors, loss=0.0, absolute=0.0, squares=0.0)
        return errors

    @cached_property
    def residuals(self) -> Residuals:
        likelihood = self.estimate.setup.likelihood
        return Residuals(
            self.estimate.predictor, likelihood.family, likelihood.response, likelihood.weight
        )

    @cached_property
    def _ridge(self) -> Floats:
        ridge, net = self.estimate.solution.system.ridge.copy(), self.estimate.net
        if net:
            ridge[net.shrunk] = net.weight * net.alpha * (1 - net.l1_ratio) * net.scales**2
        return ridge

    @cached_property
    def root(self) -> Floats:
        """F, for FF' the inverse of the normal equations. What a lasso drops stays at 0."""
        matrix = self.estimate.solution.system.hessian + np.diag(self._ridge)
        if not (net := self.estimate.net):
            return Cholesky(matrix).inverse_root()
        dropped = net.shrunk[self.estimate.predictor.theta[net.shrunk] == 0]
        active = np.setdiff1d(np.arange(len(matrix)), dropped)
        root = np.zeros((len(matrix), len(active)))
        root[active] = Cholesky(matrix[active[:, None], active]).inverse_root()
        return root

    @cached_property
    def edfs(self) -> Floats:
        """Each parameter's effective degrees of freedom: the diagonal of (H + S)⁻¹H."""
        variances = row_squares(self.root)
        return (variances > 0) - self._ridge * variances

    @cached_property
    def df_residual(self) -> float:
        return max(self.estimate.setup.n - float(self.edfs.sum()), 0.0)

    @cached_property
    def variance(self) -> float:
        """σ̂² = RSS/(n − edf) for least squares, and 1 for the other families."""
        if not self.residuals.family.is_quadratic:
            return 1.0
        return self.errors.squares / self.df_residual if self.df_residual > 1e-6 else math.nan

    @cached_property
    def sandwich(self) -> Sandwich | None:
        setup = self.estimate.setup
        if setup.spec.options.cov == "classical" or not self.variance > 0 or not self.df_residual:
            return None
        return Sandwich(setup, self.residuals, self.root, self.df_residual)

    @cached_property
    def uncertainty(self) -> Uncertainty | None:
        """V = FF'(Ω + σ²S)FF', for Ω the variance of the scores and S the ridge.

        The second term is the smoothing bias (Wahba, 1983). With Ω = σ²H the whole is σ²FF'.
        """
        estimate, root, sandwich = self.estimate, self.root, self.sandwich
        if estimate.setup.spec.options.family == "lda" or math.isnan(self.variance):
            return None
        if sandwich:
            meat = sandwich.meat(
                estimate.predictor.tables_of(root), root[estimate.predictor.spans[-1].stop :]
            )
            root = root @ square_root(meat + self.variance * (root.T * self._ridge) @ root)
        else:
            root = root * math.sqrt(self.variance)
        df = (
            (sandwich.df if sandwich else self.df_residual)
            if self.residuals.family.is_quadratic
            else None
        )
        allowances = tuple(
            tuple(self._allowance(number, index) for index in range(len(choices)))
            for number, choices in enumerate(estimate.choices)
        )
        return Uncertainty(
            np.ascontiguousarray(root), allowances, self.variance, self.errors.mean_weight, df
        )

    def _allowance(self, number: int, index: int) -> Floats:
        """The candidates' disagreement and, in each gap of the data, the curve's own spread."""
        setup, predictor = self.estimate.setup, self.estimate.predictor
        curve, choice = setup.curves[index], self.estimate.choices[number][index]
        columns = [choice.disagreement * _SEARCH_ALLOWANCE[setup.spec.method]]
        if curve.gaps:
            fitted = predictor.layouts[number].curve(
                index, predictor.theta[predictor.spans[number]]
            )
            own = setup.prior.own[index]
            spread = math.sqrt(
                fitted @ (own @ fitted) / own.sum() + self.variance / self.errors.mean_weight / 4
            )
            places = nodes(len(fitted) - 3)[2:-2, None]
            low, high = np.array(curve.gaps).T
            arches = np.sin(np.pi * np.clip((places - low) / (high - low), 0, 1)) ** 2
            columns.append(spread * arches * np.minimum((high - low) / _WIDE_GAP, 1))
        allowance = np.concatenate(columns, axis=1)
        return np.ascontiguousarray(allowance[:, allowance.any(axis=0)])

    @cached_property
    def sums_of_squares(self) -> tuple[float, float]:
        """SST and its degrees of freedom. Through the origin it is Σy², as in R."""
        setup, errors = self.estimate.setup, self.errors
        if setup.coding.spans_constant or any(
            smooth.by is None for smooth in setup.spec.formula.smooths
        ):
            return errors.total_squares, setup.n - 1
        return errors.spread + self.origin * (
            2 * errors.level + self.origin * errors.weight
        ), setup.n

    @cached_property
    def f_test(self) -> Test:
        if self.estimate.net:
            return Test(reason="A penalised fit has no F test.")
        total, df_total = self.sums_of_squares
        return overall_f(total, self.errors.squares, df_total - self.df_residual, self.df_residual)

    @cached_property
    def metrics(self) -> Metrics:
        family = self.residuals.family
        charges = sum(choice.charge for choices in self.estimate.choices for choice in choices)
        metrics = training_metrics(
            self.errors, family, float(self.edfs.sum()) + charges, self._null_loss()
        )
        if not family.is_quadratic:
            return metrics
        return with_variance_explained(
            metrics, self.errors, *self.sums_of_squares, self.df_residual, self.f_test
        )

    def _null_loss(self) -> float | None:
        setup = self.estimate.setup
        if setup.likelihood.family.is_quadratic:
            return None
        if setup.spec.options.family == "lda":
            return self.estimate.solution.working.loss
        if setup.spec.options.family != "binomial" or not (
            setup.design.offsets and setup.coding.has_intercept
        ):
            return setup.null.loss
        # With an offset, the logit's null intercept has no closed form.
        design = replace(setup.design, smooths=(), linear=Linear((), (), np.zeros(0)))
        layouts = (Layout(np.zeros(1, dtype=np.intp), ()),)
        start = setup.likelihood.working(Predictor(design, layouts, np.zeros(1)))
        newton = Newton(setup.likelihood, start, Direct(), Spread(setup.prior, setup.n))
        return newton.minimise(layouts, start, TIGHT).working.loss

    @cached_property
    def polished(self) -> Floats | None:
        """For nearly collinear plain least squares: the linear coefficients to the last digits."""
        estimate, setup = self.estimate, self.estimate.setup
        linear, layout = setup.design.linear, estimate.predictor.layouts[0]
        plain = self.residuals.family.is_quadratic and not (
            setup.curves or linear.factors or estimate.descent
        )
        if not plain or linear.whitener is None:
            return None
        start = linear.in_caller_units(layout.linear(setup.design, estimate.predictor.theta))
        return refined(setup.likelihood, setup.design, layout, estimate.solution.system, start)
