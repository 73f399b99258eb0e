"""Two-stage least squares for linear terms, beside curves and absorbed effects."""

from copy import copy
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from plm import limits
from plm.arrays import Floats, Ints
from plm.cross_products.gram import Gram
from plm.cross_products.sums import sum_blocks
from plm.data.changed import changed
from plm.data.rows import Frame
from plm.data.schema import Schema
from plm.errors import FitError, LimitError, listed
from plm.estimators.alternation import Estimate
from plm.estimators.first_stage import Combinations, FirstStage, Targets
from plm.estimators.newton import Direct, Solution
from plm.estimators.problem import Problem
from plm.estimators.search import search
from plm.estimators.set_up import set_up
from plm.linalg import Cholesky
from plm.noise.model import NoiseModel, independent_noise
from plm.spec.spec import Spec
from plm.spec.terms import Term, term_name
from plm.terms.layout import Layout

_UNMOVED = 1e-12
"""The least share of an endogenous column's variation that the instruments may explain."""


def instrumented(problem: Problem, spec: Spec, schema: Schema) -> tuple[Problem, Estimate]:
    """The curves are searched on y − dβ, for a first β from bases that are fixed beforehand.

    The instruments stand among the terms of that search, so it protects their coefficients as it
    does any others', and β depends on the curves only through those.
    """
    exogenous = spec.first_stage
    first = set_up(exogenous, schema, problem.rows)
    endogenous = _positions(problem, spec.formula.endogenous)
    instruments = _positions(first, spec.formula.instruments)
    names = [problem.coding.names[at] for at in endogenous]
    _check_counts(names, len(instruments))
    targets = Targets(
        replace(problem.design, smooths=()),
        problem.coding.kept[endogenous],
        problem.likelihood.response,
        problem.response_mean * problem.coding.has_intercept,
    )
    stage = FirstStage(first, targets, instruments)
    pilot = Layout(first.coding.kept, first.references)
    if pilot.size > (first.n - first.likelihood.absorbed_df) / 2:
        pilot = first.null_predictor.layouts[0]
    searched, found = search(_shifted(first, targets, stage.fit(pilot).estimate), exogenous, schema)
    smooths = {"curves": searched.curves, "resolutions": searched.resolutions}
    if searched.resolutions != first.resolutions:
        first = replace(first, design=searched.design, **smooths)  # type: ignore[arg-type]
        stage = FirstStage(first, targets, instruments)
        design = replace(problem.design, smooths=first.design.smooths)
        problem = replace(problem, design=design, **smooths)  # type: ignore[arg-type]
    stage.fit(found.predictor.layouts[0])
    if not problem.rows.is_fold:
        _check_moved(stage, names)
    solution = _second_stage(problem, stage, endogenous)
    if noise := found.noise:
        # The search's variance may follow the instruments, which predictions do not have.
        keys = [variable.key for variable in spec.predictors]
        own = independent_noise(problem.residuals(solution.predictor), problem.sample(), keys)
        noise = replace(own or NoiseModel(), correlation=noise.correlation)
    return problem, replace(found, solution=solution, noise=noise, first_stage=stage)


def _positions(problem: Problem, terms: tuple[Term, ...]) -> Ints:
    """Of the terms' columns, among those with a coefficient."""
    owners = problem.coding.owners(problem.design.linear)
    return np.flatnonzero(np.isin(owners, [term_name(term) for term in terms]))


def _check_counts(names: list[str], instruments: int) -> None:
    if len(names) > limits.ENDOGENOUS or instruments > limits.INSTRUMENTS:
        raise LimitError(
            "too_many_parameters",
            f"The model has {len(names):,} endogenous columns and {instruments:,} instruments; "
            f"the limits are {limits.ENDOGENOUS} and {limits.INSTRUMENTS}.",
        )
    if not names or instruments < len(names):
        raise FitError(
            "not_identified",
            f"There are {len(names)} endogenous columns ({listed(names)}) and {instruments} of "
            "instruments. Each endogenous column needs an instrument.",
        )


def _check_moved(stage: FirstStage, names: list[str]) -> None:
    loadings = stage.loadings[:, 1:]
    whole = Cholesky(loadings.T @ loadings + stage.squares[1:, 1:])
    if np.linalg.svd(whole.whiten(loadings.T), compute_uv=False)[-1] ** 2 < _UNMOVED:
        raise FitError(
            "not_identified",
            f"Beside the other terms, the instruments do not move {listed(names)}"
            f"{' separately' * (len(names) > 1)}. Use other instruments.",
        )


def _shifted(problem: Problem, targets: Targets, beta: Floats) -> Problem:
    shift = partial(_less_endogenous, targets, beta)
    likelihood = replace(problem.likelihood, rows=changed(problem.rows, shift))
    return replace(problem, likelihood=likelihood, sample=cache(lambda: shift(problem.sample())))


def _less_endogenous(targets: Targets, beta: Floats, frame: Frame) -> Frame:
    response = frame.values[targets.response] - targets.on(frame)[:, 1:] @ beta
    return Frame(frame.values | {targets.response: response}, frame.positions)


def _second_stage(problem: Problem, stage: FirstStage, endogenous: Ints) -> Solution:
    """With d̂ = d − V and V orthogonal to all that is exogenous, only d's own equations change."""
    layouts, working = (Layout(problem.coding.kept, stage.layout.bases),), problem.null
    system = working.system(layouts)
    system.hessian[endogenous[:, None], endogenous] -= stage.squares[1:, 1:]
    system.right[endogenous] -= stage.squares[1:, 0]
    predictor = working.predictor(layouts, Direct().solve(system))
    if problem.curves:
        gram = _with_fitted(problem, stage.errors, predictor.theta[endogenous])
        working = replace(working, grams={(0, 0): gram})
    return Solution(predictor, working, system)


def _with_fitted(problem: Problem, errors: Combinations, beta: Floats) -> Gram:
    """For the curves' tests: the cross-products with d̂ for d, and y − Vβ for y."""
    design, weight = problem.design, problem.likelihood.weight

    def each(frame: Frame) -> Any:
        targets = np.vstack([errors.targets.on(frame)[:, 0], errors.on(frame).T])
        return design.blocks(frame), targets, frame.optional(weight)

    found = Gram(design, problem.rows.reduce(partial(sum_blocks, each=each)))
    with_y, own, linear = found.squares[1:, :1], found.squares[1:, 1:], found.linear_targets[:, 1:]
    picks = np.equal.outer(errors.targets.columns, np.arange(design.linear.size)).astype(float)
    gram, moved = copy(problem.null.grams[0, 0]), beta[:, None]
    gram.linear = gram.linear - linear @ picks - picks.T @ (linear.T - own @ picks)
    gram.linear_targets = gram.linear_targets - linear @ moved - picks.T @ (with_y - own @ moved)
    gram.squares = gram.squares - moved.T @ (2 * with_y - own @ moved)
    curves = [each[:, 1:] for each in found.targets]
    gram.with_linear = [old - v @ picks for old, v in zip(gram.with_linear, curves, strict=True)]
    gram.targets = [old - v @ moved for old, v in zip(gram.targets, curves, strict=True)]
    return gram
