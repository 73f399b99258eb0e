"""A family's own parameters, such as θ or a bandwidth, estimated in turn with the coefficients."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from plm.arrays import Array, Floats
from plm.data.rows import Frame
from plm.estimators.newton import LOOSE, TIGHT, Newton, Solution
from plm.estimators.working import WorkingModel
from plm.families.base import Refit
from plm.families.parameters import FittedRows
from plm.linalg import Cholesky, row_squares
from plm.noise.variance import FITTED, variance_function
from plm.terms.layout import Layout, Predictor

_MOST_ROUNDS = 12
_MOVED = 0.3
"""Parameters that move less than this would hardly change the search for the curves."""
_SETTLED = 1e-4
"""The squared length of a last step in standard errors, for a loss with a corner."""
_SHARPENING_PASSES = 40

_OfChunk = Callable[[Array, Floats, Floats | None], Any]


@dataclass(frozen=True)
class ProfileNewton(Newton):
    """Newton's method, with the family's `unknown` fields estimated after each solution."""

    unknown: tuple[str, ...]
    sample: Callable[[], Frame]
    mean: float
    """Of the response."""
    largest: float
    """The response's largest size."""
    has_intercept: bool

    def minimise(
        self, layouts: tuple[Layout, ...], working: WorkingModel, tolerance: float
    ) -> Solution:
        """Nearly enough to choose the curves by. `settle` does the rest, once."""
        if not working.family.parameters_move_fit:
            return super().minimise(layouts, working, tolerance)
        searched_at = working.family.loss_scale
        for _ in range(_MOST_ROUNDS):
            # As the noise proves smaller, a ridge that kept its strength would flatten the curves.
            strength = min(working.family.loss_scale / searched_at, 1.0)
            solution = self.converge(layouts, working, LOOSE, strength)
            refit = self._refit(solution, working.family.refits_on_sample, 1.0)
            if refit.moved < _MOVED / 3:
                break
            working = self._working(refit, solution)
            if refit.moved < _MOVED:
                return Solution(working.at, working, working.system(layouts))
        return self.informed(solution)

    def settle(self, solution: Solution, is_exact: bool) -> Solution:
        """The joint optimum on all rows. `is_exact` takes the smoothing out of the loss."""
        layouts, family = solution.predictor.layouts, solution.working.family
        # With many rows each round gains several digits, and a pass is dear.
        tolerance = min((self.n / 1e5) ** 2, 1.0)
        if not family.parameters_move_fit:
            solution = self._under(self._refit(solution, True, 1.0), solution)
            return self._under(self._refit(solution, False, tolerance), solution)
        if family.refits_on_sample:
            solution = self._under(self._refit(solution, True, 1.0), solution)
        quiet = self._quiet(solution.predictor) if family.is_rounded and not is_exact else 1.0
        for done in range(_MOST_ROUNDS):
            refit = self._refit(solution, False, tolerance, quiet)
            # At first the coefficients are loose, and only many rows make that of no account.
            is_last = refit.is_settled and (done > 0 or tolerance == 1)
            last = _SETTLED * 1e-4 / self.n if family.is_robust else TIGHT
            working = self._working(refit, solution, family.is_robust)
            solution = self.converge(layouts, working, last if is_last else 0.01 / self.n)
            if is_last or solution.separating_direction is not None:
                break
        return self.informed(self._sharpened(solution) if is_exact else solution)

    def _quiet(self, at: Predictor) -> float:
        """From a variance function of the linear columns."""
        sample, linear = self.sample(), at.design.linear
        eta = self._sample_eta(at)
        keys = chain(*linear.products, *(f.categories + f.numbers for f in linear.factors))
        columns = {FITTED: eta} | {key: sample.values[key] for key in keys}
        variance = variance_function(sample.values[self.likelihood.response] - eta, columns, 1)
        scales = np.sqrt(variance(columns, eta))
        return min(float(np.quantile(scales, 0.02) * np.mean(1 / scales)), 1.0)

    def _sample_eta(self, at: Predictor) -> Floats:
        chunks = self.sample().chunks(self.likelihood.rows.chunk_size)
        return np.concatenate([_eta(at, chunk) for chunk in chunks])

    def _sharpened(self, solution: Solution) -> Solution:
        """Each loss is minimised from the last one's solution, for as long as that converges."""
        for family in solution.working.family.sharpened():
            at = solution.predictor
            working = self.likelihood.under(family).working(at, "observed")
            found = self.descend(at.layouts, working, 1e-2 * _SETTLED / self.n, _SHARPENING_PASSES)
            if found is None:
                break
            solution = found
        return solution

    def _under(self, refit: Refit, solution: Solution) -> Solution:
        return replace(solution, working=replace(solution.working, family=refit.family))

    def _working(self, refit: Refit, solution: Solution, observed: bool = False) -> WorkingModel:
        at = solution.predictor
        if refit.shift and self.has_intercept:
            at = replace(at, theta=np.append(at.theta[0] + refit.shift, at.theta[1:]))
        return self.likelihood.under(refit.family).working(
            at, "observed" if observed else "expected"
        )

    def _refit(
        self, solution: Solution, on_sample: bool, tolerance: float, quiet: float = 1.0
    ) -> Refit:
        at, system = solution.predictor, solution.system
        response, weight, sample = self.likelihood.response, self.likelihood.weight, self.sample()
        if on_sample or len(sample) == self.n:
            eta, n = self._sample_eta(at), len(sample)

            def total(each: _OfChunk) -> Any:
                return each(sample.values[response], eta, sample.optional(weight))
        else:
            rows, n = self.likelihood.rows, self.n

            def total(each: _OfChunk) -> Any:
                return rows.total(
                    lambda frame: each(
                        frame.values[response], _eta(at, frame), frame.optional(weight)
                    )
                )

        # A lasso's zeros cost nothing.
        used = np.count_nonzero(at.theta) + solution.working.group_edf
        shrunk = (
            system.ridge @ row_squares(Cholesky(system.matrix).inverse_root())
            if system.ridge.any()
            else 0
        )
        fitted = FittedRows(
            total,
            n,
            is_weighted=weight is not None,
            mean_weight=self.cross_products.weight / self.n,
            leverage=min(max(float(used - shrunk), 1) / self.n, 0.9),
            mean=self.mean,
            rounding=max(1e-12 * self.largest, 1e-100),
            tolerance=tolerance,
            quiet=quiet,
        )
        return solution.working.family.refitted(self.unknown, fitted)


def _eta(at: Predictor, frame: Frame) -> Floats:
    return at.eta(frame, at.design.blocks(frame))[0]  # type: ignore[no-any-return]
