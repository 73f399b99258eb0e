"""The estimator that the options ask for, on grids as fine as the curves need."""

from dataclasses import replace

import numpy as np

from plm.arrays import Floats
from plm.data.rows import Rows
from plm.data.schema import Schema
from plm.errors import FitError, LimitError, listed, quoted
from plm.estimators.alternation import Alternation, Choices, Estimate
from plm.estimators.conditioning import involved_in, refined
from plm.estimators.dependence import correlation_in
from plm.estimators.descent import GradientDescent
from plm.estimators.discriminant import discriminant
from plm.estimators.family_parameters import ProfileNewton
from plm.estimators.newton import Direct
from plm.estimators.problem import Problem
from plm.estimators.reweighting import predicts_as_well, reweighted
from plm.estimators.scaling import descent_scaling
from plm.estimators.set_up import set_up, with_smooths
from plm.noise.model import NoiseModel, independent_noise
from plm.smoothing.methods import method_of
from plm.spec.options import Options
from plm.spec.spec import Spec
from plm.terms.layout import Predictor


def estimate(spec: Spec, schema: Schema, rows: Rows) -> tuple[Problem, Estimate]:
    problem, options = set_up(spec, schema, rows), spec.options
    if not spec.family.has_likelihood:
        solution = discriminant(problem.likelihood, problem.null_predictor, problem.n)
        return problem, Estimate(solution, [[] for _ in solution.predictor.layouts])
    problem, found = _search(problem, spec, schema)
    problem, found = _settled(problem, found, spec)
    if (direction := found.solution.separating_direction) is not None and not rows.is_fold:
        raise _separation(problem, found.predictor, direction, spec)
    if options.solver == "gd":
        return problem, _descend(problem, found, options)
    return problem, _polish(problem, found)


def _search(problem: Problem, spec: Spec, schema: Schema) -> tuple[Problem, Estimate]:
    """A pilot fit shows the noise, and the curves are searched again if that is not plain."""
    method, seed = method_of(spec), spec.options.seed
    searched = bool(problem.curves) and method.adapts
    plain = None if spec.trusts_variance else NoiseModel()
    keys, noise = [variable.key for variable in spec.predictors], None
    while True:
        found = _solve(problem, spec, plain)
        problem = problem.under(found.solution.working.family)
        # Without a search, the noise matters only to the standard errors, which a fold lacks.
        if plain and (searched or not problem.rows.is_fold):
            noise = independent_noise(problem.residuals(found.predictor), problem.sample(), keys)
        if searched and noise and not noise.is_plain:
            found = _solve(problem, spec, noise, found)
        if (finer := _finer(problem, found.choices, spec, schema)) is None:
            break
        problem = finer

    may_reweight = method.shrinks and spec.family.is_least_squares and not spec.is_penalised
    if noise and method.adapts and (shared := correlation_in(problem, found, noise, spec, schema)):
        noise = replace(noise, correlation=shared)
        found = _solve(problem, spec, noise, found) if searched else found
    elif noise and noise.is_unequal and searched and may_reweight:
        applied = replace(noise, is_unequal=False, is_applied=True)
        weighted = reweighted(problem, noise)
        if predicts_as_well(problem, found, trial := _solve(weighted, spec, applied)):
            problem, found, noise = weighted, trial, applied
    if searched and not spec.is_penalised:
        found = Alternation(problem, method, seed).protected(found)
    return problem, replace(found, noise=noise or plain)


def _solve(
    problem: Problem, spec: Spec, noise: NoiseModel | None, pilot: Estimate | None = None
) -> Estimate:
    options = spec.options
    steps = Alternation(problem, method_of(spec), options.seed, noise)
    if spec.is_penalised:
        return steps.penalised(options.alpha, spec.l1_ratio, options.scale or "standard")
    return steps.unpenalised(pilot)


def _settled(problem: Problem, found: Estimate, spec: Spec) -> tuple[Problem, Estimate]:
    """With the family's own parameters from all rows, where it has some to estimate."""
    if not problem.unknown:
        return problem, found
    newton = problem.newton(found.net or Direct())
    if not isinstance(newton, ProfileNewton) or found.solution.separating_direction is not None:
        return problem, found
    for_sandwich = not (spec.trusts_variance or spec.is_penalised)
    solution = newton.settle(found.solution, not problem.curves, for_sandwich)
    return problem.under(solution.working.family), replace(found, solution=solution)


def _polish(problem: Problem, found: Estimate) -> Estimate:
    design, layout = problem.design, found.predictor.layouts[0]
    plain = not (problem.curves or design.linear.factors or problem.rows.is_fold)
    if design.linear.whitener is None or not (plain and problem.likelihood.family.is_least_squares):
        return found
    start = design.linear.in_caller_units(layout.linear(design, found.predictor.theta))
    polished = refined(problem.likelihood, design, layout, found.solution.system, start)
    return replace(found, polished=polished)


def _finer(problem: Problem, choices: Choices, spec: Spec, schema: Schema) -> Problem | None:
    """The problem with the finer grids that its curves ask for, if any do and the limits allow."""
    coarse = {
        term
        for each in choices
        for (term, _), choice in zip(problem.design.curves, each, strict=True)
        if choice.needs_finer_grid
    }
    resolutions = tuple(old + (term in coarse) for term, old in enumerate(problem.resolutions))
    try:
        return with_smooths(problem, spec, schema, resolutions) if coarse else None
    except LimitError:
        return None


def _descend(problem: Problem, found: Estimate, options: Options) -> Estimate:
    solution = found.solution
    scaling = descent_scaling(problem, options.scale or "standard", found.predictor.layouts[0])
    squares = solution.working.grams[0, 0].squares[0, 0]
    solver = GradientDescent(
        scaling, problem.cross_products.weight, squares, options.learning_rate, options.max_iter
    )
    theta, descent = solver.run(solution.system)
    predictor = replace(found.predictor, theta=theta)
    return replace(found, solution=replace(solution, predictor=predictor), descent=descent)


def _separation(problem: Problem, predictor: Predictor, direction: Floats, spec: Spec) -> FitError:
    layout, span = max(
        zip(predictor.layouts, predictor.spans, strict=True),
        key=lambda pair: np.abs(direction[pair[1]]).max(),
    )
    names = involved_in(
        direction[span], problem.cross_products, problem.design, layout, problem.coding, 0.2
    )
    remedy = "Leave it out, or merge rare levels"
    if spec.family.has_residuals and not spec.is_penalised and spec.formula.terms:
        remedy = "Add `penalty=ridge`, or leave it out"
    return FitError(
        "separation",
        f"{listed(names)} predicts {quoted(spec.response.name)} perfectly on some rows, so "
        f"its coefficient would be infinite. {remedy}.",
    )
