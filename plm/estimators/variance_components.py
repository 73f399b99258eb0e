"""The variances of random effects, by restricted maximum likelihood."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from plm.arrays import Floats
from plm.data.schema import Schema
from plm.estimators.alternation import Estimate
from plm.estimators.grouped import GroupedLikelihood, GroupedPass, GroupedWorkingModel
from plm.estimators.newton import TIGHT, Direct, Solution
from plm.estimators.problem import Problem
from plm.estimators.search import search
from plm.linalg import Cholesky
from plm.spec.spec import Spec
from plm.terms.layout import Layout

_LEAST, _MOST = 1e-12, 26.0
"""Bounds on u = log(1 + w/Λ), for w the weight of an average level. u is 0 where τ is."""
_STEP = 1e-4
_MOST_ROUNDS = 30
_FAR = 0.5

Precisions = tuple[float, ...]


class RestrictedLikelihood:
    """Of the precisions Λ, in one working model, with the curves' bases fixed."""

    def __init__(self, found: GroupedPass, layout: Layout) -> None:
        self._found, self._ridge = found, np.append(layout.ridge, 0)
        self._plain = found.gram.bordered(layout)
        self._sums = [
            np.hstack([own.reduce(found.at.design, layout), own.targets]) for own in found.sums
        ]

    def parts(self, precisions: Precisions) -> tuple[float, float]:
        """The penalised RSS, and log det M − log det Λ + log det(H + S)."""
        equations = self._found.equations(precisions)
        pairs = zip(self._sums, equations.solve(self._sums), strict=True)
        matrix = self._plain - sum(own.T @ solved for own, solved in pairs)
        pivots = Cholesky(matrix + np.diag(self._ridge)).lower.diagonal() ** 2
        return float(pivots[-1]), equations.log_determinant() + float(np.log(pivots[:-1]).sum())

    def edf(self, precisions: Precisions, factor: int) -> float:
        """A random factor's share of the hat matrix's trace: −d(determinants)/d log Λ."""
        steps = np.outer([-1e-3, 1e-3], np.arange(len(precisions)) == factor)
        low, high = (self.parts(tuple(precisions * np.exp(step)))[1] for step in steps)
        return max((low - high) / 2e-3, 0.0)


def mixed(problem: Problem, spec: Spec, schema: Schema) -> tuple[Problem, Estimate]:
    """The curves are searched at first variances, and again if the final ones are far off."""
    unit = _known_unit(problem, spec)
    problem = _piloted(problem, unit)
    for _ in range(2):
        searched, found = search(problem, spec, schema)
        if found.solution.separating_direction is not None:
            return searched, found
        problem, solution = _settled(searched, found.solution, unit)
        if not problem.curves or _distance(searched, problem) < _FAR:
            break
    return problem.under(solution.working.family), replace(found, solution=solution)


def known_scale(problem: Problem, spec: Spec) -> float | None:
    """The family's, or the one that its random effects were estimated under."""
    if spec.formula.random and not problem.likelihood.family.has_scale:
        return _known_unit(problem, spec)
    return spec.family.known_scale


def _known_unit(problem: Problem, spec: Spec) -> float:
    """The scale of a family that has none: 1, or the mean weight where only ratios count."""
    mean_weight = problem.cross_products.weight / problem.n
    return 1.0 if spec.trusts_variance else problem.likelihood.family.unit_weight(mean_weight)


def _piloted(problem: Problem, unit: float) -> Problem:
    """With first variances, from bases that were fixed before the search."""
    layout = Layout(problem.coding.kept, problem.references)
    if layout.size > (problem.n - problem.likelihood.absorbed_df) / 2:
        layout = problem.null_predictor.layouts[0]
    assert isinstance(problem.null, GroupedWorkingModel)
    return _with(problem, _best(problem, problem.null.plain, layout, unit, first=True))


def _settled(problem: Problem, solution: Solution, unit: float) -> tuple[Problem, Solution]:
    """The variances and the parameters in turn, until neither moves (Breslow and Clayton, 1993).

    Where the scale is known, Laplace's approximation then corrects the variances for their effect
    on the working weights, as in mgcv's `gam`.
    """
    family, layout = problem.likelihood.family, solution.predictor.layouts[0]
    for _ in range(1 if family.is_least_squares else _MOST_ROUNDS):
        earlier = problem
        problem = _with(problem, _best(problem, _pass_of(solution), layout, unit))
        solution = _solve(problem, solution, refits=True)
        if solution.separating_direction is not None:
            return problem, solution
        if _distance(earlier, problem) < (1e-4 if family.has_scale else 0.05):
            break
    if family.has_scale:
        return problem, solution

    def laplace(precisions: Precisions) -> float:
        nonlocal solution
        solution = _solve(_with(problem, precisions), solution)
        theta, working = solution.working.at.theta, solution.working
        determinants = RestrictedLikelihood(_pass_of(solution), layout).parts(precisions)[1]
        return (2 * working.loss + float(layout.ridge @ theta**2)) / unit + determinants

    problem = _with(problem, _minimise(problem, laplace, 1e-2, 2e-3))
    return problem, _solve(problem, solution)


def _distance(one: Problem, other: Problem) -> float:
    """The largest difference in u."""
    return float(np.abs(_position(one) - _position(other)).max())


def _likelihood(problem: Problem) -> GroupedLikelihood:
    assert isinstance(problem.likelihood, GroupedLikelihood)
    return problem.likelihood


def _pass_of(solution: Solution) -> GroupedPass:
    assert isinstance(solution.working, GroupedWorkingModel)
    return solution.working.plain


def _with(problem: Problem, precisions: Precisions) -> Problem:
    found = replace(problem, likelihood=replace(_likelihood(problem), precisions=precisions))
    vars(found).update(cross_products=problem.cross_products, references=problem.references)
    return found


def _solve(problem: Problem, start: Solution, refits: bool = False) -> Solution:
    """`refits` lets the family's own parameters move too."""
    working, newton = _likelihood(problem).solved(_pass_of(start)), problem.newton(Direct())
    newton = newton if refits else newton.held_at(working.family)
    return newton.minimise(start.predictor.layouts, working, TIGHT)


def _weights(problem: Problem) -> Floats:
    """Of an average level of each random effect."""
    assert isinstance(problem.null, GroupedWorkingModel)
    pairs = problem.null.plain.pairs[len(_likelihood(problem).absorbed_levels) :]
    return np.array([own[0].sum() / max(np.count_nonzero(own[0]), 1) or 1.0 for own in pairs])


def _position(problem: Problem) -> Floats:
    return np.log1p(_weights(problem) / [own for own in _likelihood(problem).precisions if own])


def _best(
    problem: Problem, found: GroupedPass, layout: Layout, unit: float, first: bool = False
) -> Precisions:
    """Minimises the determinants plus (n − p)·log RSS, or plus RSS/unit if the scale is known."""
    restricted, likelihood = RestrictedLikelihood(found, layout), problem.likelihood
    df = max(problem.n - likelihood.absorbed_df - np.count_nonzero(layout.ridge == 0), 1)
    floor = max(1e-14 * float(found.gram.squares[0, 0]), 1e-300)

    def deviance(precisions: Precisions) -> float:
        rss, determinants = restricted.parts(precisions)
        return determinants + (
            df * np.log(max(rss, floor)) if likelihood.family.has_scale else rss / unit
        )

    if first:
        absorbed = (0.0,) * len(_likelihood(problem).absorbed_levels)
        problem = _with(problem, (*absorbed, *(_weights(problem) / 2).tolist()))
    return _minimise(problem, deviance, _STEP, 1e-2 if first else 1e-6)


def _minimise(
    problem: Problem, deviance: Callable[[Precisions], float], step: float, tolerance: float
) -> Precisions:
    from scipy.optimize import minimize  # Slow to import, and seldom needed.

    likelihood, weights = _likelihood(problem), _weights(problem)
    absorbed = (0.0,) * len(likelihood.absorbed_levels)
    # The curvature in u is about the number of levels, so in these units it is about 1.
    units = np.sqrt([factor.size for factor in likelihood.factors[len(absorbed) :]])

    def precisions(point: Floats) -> Precisions:
        return (*absorbed, *(weights / np.expm1(np.maximum(point / units, _LEAST))).tolist())

    def gradient(point: Floats) -> Floats:
        ends = ((np.maximum(point - move, 0), point + move) for move in np.diag(step * units))
        slopes = [
            (deviance(precisions(b)) - deviance(precisions(a))) / (b - a).sum() for a, b in ends
        ]
        return np.array(slopes)

    found = minimize(  # type: ignore[call-overload]
        lambda point: deviance(precisions(point)),
        _position(problem) * units,
        method="L-BFGS-B",
        jac=gradient,
        bounds=[(0, _MOST * unit) for unit in units],
        options={"ftol": 1e-15, "gtol": tolerance, "maxls": 8, "maxiter": 100},
    )
    return precisions(found.x)
