"""Newton's method with step halving: iteratively reweighted least squares for every family."""

from dataclasses import dataclass
from typing import Protocol

from plm.arrays import Floats
from plm.cross_products.gram import Gram
from plm.errors import FitError
from plm.estimators.working import Likelihood, System, WorkingModel
from plm.linalg import Cholesky
from plm.terms.layout import Layout, Predictor, layout_spans

TIGHT, LOOSE = 1e-15, 1e-3
"""The fall in loss, for each unit of weight, that the next step may still promise."""
_MOST_PASSES = 100
_FLAT = 1e-7
"""A step that gains less than this, and still moves some row far, is running off to infinity."""


class Solver(Protocol):
    """Minimises a quadratic plus, perhaps, a penalty of its own."""

    def solve(self, system: System) -> Floats: ...
    def penalty(self, theta: Floats) -> float: ...


class Direct:
    def solve(self, system: System) -> Floats:
        return system.base + Cholesky(system.matrix).solve(system.right)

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
    likelihood: Likelihood
    null: WorkingModel
    """At the intercept alone, which every layout can express, so a step can always fall back."""
    solver: Solver
    cross_products: Gram
    """With the caller's weights. They measure how far a step moves the rows."""
    n: int

    def _moves_far(self, layouts: tuple[Layout, ...], step: Floats) -> bool:
        gram, pairs = self.cross_products, zip(layouts, layout_spans(layouts), strict=True)
        moved = sum(step[span] @ gram.reduce(layout) @ step[span] for layout, span in pairs)
        return bool(moved > 0.25 * gram.weight / self.n)

    def minimise(
        self, layouts: tuple[Layout, ...], working: WorkingModel, tolerance: float
    ) -> Solution:
        design, system = working.at.design, working.system(layouts)
        theta = self.solver.solve(system)
        if self.likelihood.family.is_least_squares:
            return Solution(Predictor(design, layouts, theta), working, system)

        def objective(loss: float, theta: Floats) -> float:
            return loss + float(system.ridge @ theta**2) / 2 + self.solver.penalty(theta)

        weight = self.cross_products.weight
        comparable = working.at.layouts is layouts
        best = working.at.theta if comparable else self.null.system(layouts).base
        least = objective((working if comparable else self.null).loss, best)
        for _ in range(_MOST_PASSES):
            if comparable:
                step = theta - best
                gain = float(step @ system.matrix @ step)
                flat, small = (
                    gain < _FLAT * weight / self.n,
                    gain <= tolerance * weight,
                )
                if flat and self._moves_far(layouts, step):
                    return Solution(working.at, working, system, separating_direction=step)
                if small:
                    return Solution(Predictor(design, layouts, theta), working, system)
            trial = self.likelihood.working(Predictor(design, layouts, theta))
            value = objective(trial.loss, theta)
            if value <= least + 1e-11 * (abs(least) + weight):
                working, comparable = trial, True
                best, least, system = theta, value, trial.system(layouts)
                theta = self.solver.solve(system)
            else:
                theta, comparable = (theta + best) / 2, False
        raise FitError(
            "not_converged",
            f"The fit did not converge in {_MOST_PASSES} passes. Look for extreme values, or add "
            "`penalty=ridge`.",
        )
