"""Newton's method with step halving: iteratively reweighted least squares for every family."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from plm.arrays import Floats
from plm.cross_products.gram import Gram
from plm.errors import FitError
from plm.estimators.constrained import nearest_feasible
from plm.estimators.working import Likelihood, System, WorkingModel
from plm.families import Family
from plm.linalg import Cholesky
from plm.terms.layout import Layout, Predictor, layout_spans

TIGHT, LOOSE = 1e-15, 1e-3
"""The fall in loss that the next step may still promise, for each row, in units of its noise."""
MANY_ROWS = 30_000
_NEAR = 0.1
"""With many rows and a curve, a step this short, in squared standard errors, is the last."""
_MOST_PASSES = 200
_UNSTEADY = 25
"""A curve without a penalty that has not settled in so many passes is running off."""
_FISHER_PASSES = 5
"""After these, steps use the observed curvature, which converges where its mean is slow to."""
_FLAT = 1e-7
"""A step that gains less than this, and still moves some row far, is running off to infinity."""
_ROUNDING = 1e-28
_SHARES = 0.5 * 0.4 ** np.arange(14)
_WIDEST_SWING = 30.0
"""The prior standard deviation, on the scale of η, of each column of a curve that has run off."""


class Solver(Protocol):
    """Minimises a quadratic plus, perhaps, a penalty of its own."""

    def solve(self, system: System) -> Floats: ...
    def penalty(self, theta: Floats) -> float: ...


class Direct:
    def solve(self, system: System) -> Floats:
        factor = Cholesky(system.matrix)
        theta = system.base + factor.solve(system.right)
        if system.constraints is None:
            return theta
        return nearest_feasible(theta, factor, system.constraints)

    def penalty(self, theta: Floats) -> float:
        return 0.0


@dataclass(frozen=True)
class Solution:
    predictor: Predictor
    working: WorkingModel
    """At the solution or, for a quadratic, wherever it was made."""
    system: System
    separating_direction: Floats | None = None
    """The direction in which the likelihood rises for ever, if there is one."""


@dataclass(frozen=True)
class Newton:
    """It takes the family's own parameters from the working model that it starts at."""

    likelihood: Likelihood
    null: WorkingModel
    """At the intercept alone, which every layout can express, so a step can always fall back."""
    solver: Solver
    cross_products: Gram
    """With the caller's weights. They measure how far a step moves the rows."""
    n: int

    def minimise(
        self, layouts: tuple[Layout, ...], working: WorkingModel, tolerance: float
    ) -> Solution:
        if self.likelihood.family.is_least_squares:
            system = working.system(layouts)
            theta = self.solver.solve(system)
            return Solution(working.predictor(layouts, theta), working, system)
        return self.informed(self.converge(layouts, working, tolerance))

    def held_at(self, family: Family) -> "Newton":
        """The plain method, with the family's own parameters fixed."""
        likelihood = self.likelihood.under(family)
        null = self.null if self.null.family is family else likelihood.working(self.null.at)
        return Newton(likelihood, null, self.solver, self.cross_products, self.n)

    def informed(self, solution: Solution) -> Solution:
        """With the information as its curvature, whichever the last step used."""
        if solution.working.curvature == "expected":
            return solution
        working = self.likelihood.under(solution.working.family).working(solution.predictor)
        system = replace(working.system(working.at.layouts), ridge=solution.system.ridge)
        return replace(solution, working=working, system=system)

    def converge(
        self,
        layouts: tuple[Layout, ...],
        working: WorkingModel,
        tolerance: float,
        strength: float = 1.0,
    ) -> Solution:
        """Where counts are 0, a curve with no penalty sinks for ever. A faint ridge holds it."""
        loose = self._loose_columns(layouts, working.at)
        found = self.descend(
            layouts, working, tolerance, _UNSTEADY if loose else _MOST_PASSES, strength=strength
        )
        if loose and (found is None or found.separating_direction is not None):
            sizes = np.concatenate(
                [self.cross_products.reduce(each).diagonal() for each in layouts]
            )
            ridge = np.zeros(len(sizes) + len(working.at.extra))
            ridge[loose] = sizes[loose] / (self.n * _WIDEST_SWING**2)
            start = self.likelihood.under(working.family).working(self.null.at)
            found = self.descend(layouts, start, tolerance, _MOST_PASSES, ridge)
        if found is None:
            raise FitError(
                "not_converged",
                f"The fit did not converge in {_MOST_PASSES} passes. Look for extreme values, or "
                "add `penalty=ridge`.",
            )
        return found

    def descend(
        self,
        layouts: tuple[Layout, ...],
        working: WorkingModel,
        tolerance: float,
        passes: int,
        ridge: Floats | float = 0.0,
        strength: float = 1.0,
    ) -> Solution | None:
        """`None` if `passes` are too few. The bases' ridge is times `strength`, plus `ridge`."""
        family = working.family
        likelihood, weight = self.likelihood.under(family), self.cross_products.weight

        def equations(working: WorkingModel) -> System:
            system = working.system(layouts)
            return replace(system, ridge=system.ridge * strength + ridge)

        def objective(loss: float, theta: Floats) -> float:
            return loss + float(system.ridge @ theta**2) / 2 + self.solver.penalty(theta)

        system = equations(working)
        at = working.predictor(layouts, self.solver.solve(system))
        best, loss, is_proposal = working.at, working.loss, working.at.layouts is layouts
        if not is_proposal:
            best = replace(at, theta=self.null.system(layouts).base, groups=self.null.at.groups)
            loss = self.null.loss if self.null.family is family else likelihood.loss(self.null.at)
        least, gain, shrink = objective(loss, best.theta), math.inf, 0.5
        may_stop_early = self.n >= MANY_ROWS and bool(layouts[0].bases)
        for done in range(passes):
            noise = (abs(working.loss) if family.has_scale else weight) / self.n
            if is_proposal:
                step, last = at.theta - best.theta, gain
                gain = float(step @ system.matrix @ step) + working.gain_of_groups()
                flat = gain <= _FLAT * noise
                if flat and self._moves_far(layouts, step):
                    return Solution(working.at, working, system, separating_direction=step)
                proposed = Solution(at, working, system)
                # Gains that stop falling are rounding error, as are those of an exact fit.
                exact = _ROUNDING * float(system.hessian.diagonal() @ at.theta**2)
                if gain <= tolerance * noise * self.n + exact or (flat and gain >= last):
                    return proposed
                if may_stop_early and gain <= _NEAR * noise and not self._moves_far(layouts, step):
                    return proposed
            is_slow = family.is_robust or done >= _FISHER_PASSES
            trial = likelihood.working(at, "observed" if is_slow else "expected")
            value = objective(trial.loss, at.theta)
            if value <= least + 1e-11 * (abs(least) + noise * self.n):
                working, best, least, system = trial, at, value, equations(trial)
                at = working.predictor(layouts, self.solver.solve(system))
                is_proposal, shrink = True, 0.5
            elif gain <= 1e3 * _FLAT * noise and (done >= _FISHER_PASSES or family.is_robust):
                return proposed
            elif family.is_robust and is_proposal:
                # Most rows have almost no curvature, so a step can be too long by any factor.
                points = best.theta + _SHARES[:, None] * (at.theta - best.theta)
                losses = likelihood.losses_between(best, at, _SHARES)
                lowest = np.argmin([objective(*pair) for pair in zip(losses, points, strict=True)])
                at, is_proposal = replace(at, theta=points[lowest]), False
            else:
                at, is_proposal, shrink = best.towards(at, shrink), False, 0.25
        return None

    def _moves_far(self, layouts: tuple[Layout, ...], step: Floats) -> bool:
        gram, pairs = self.cross_products, zip(layouts, layout_spans(layouts), strict=True)
        moved = sum(step[span] @ gram.reduce(layout) @ step[span] for layout, span in pairs)
        return self.likelihood.family.may_separate and bool(moved > 0.25 * gram.weight / self.n)

    def _loose_columns(self, layouts: tuple[Layout, ...], at: Predictor) -> list[int]:
        """The parameters by which curves without a penalty bend."""
        if not self.likelihood.family.may_separate:
            return []
        lines = [at.design.smooths[term].grid.lines.shape[1] for term, _ in at.design.curves]
        return [
            whole.start + column
            for layout, whole in zip(layouts, layout_spans(layouts), strict=True)
            for basis, span, straight in zip(layout.bases, layout.spans, lines, strict=True)
            if not basis.shrunk
            for column in range(span.start + straight, span.stop)
        ]
