"""The estimator that the options ask for, on grids as fine as the curves need."""

from dataclasses import replace

import numpy as np

from plm.arrays import Floats
from plm.data.rows import Rows
from plm.data.schema import Schema
from plm.errors import FitError, listed, quoted
from plm.estimators.alternation import Estimate
from plm.estimators.conditioning import involved_in, refined
from plm.estimators.descent import GradientDescent
from plm.estimators.discriminant import discriminant
from plm.estimators.family_parameters import ProfileNewton
from plm.estimators.instruments import instrumented
from plm.estimators.newton import Direct
from plm.estimators.problem import Problem
from plm.estimators.scaling import descent_scaling
from plm.estimators.search import search
from plm.estimators.set_up import set_up
from plm.estimators.variance_components import mixed
from plm.spec.options import Options
from plm.spec.spec import Spec
from plm.terms.layout import Predictor


def estimate(spec: Spec, schema: Schema, rows: Rows) -> tuple[Problem, Estimate]:
    problem = set_up(spec, schema, rows)
    if not spec.family.has_likelihood:
        solution = discriminant(problem.likelihood, problem.null_predictor, problem.n)
        return problem, Estimate(solution, [[] for _ in solution.predictor.layouts])
    if spec.formula.endogenous:
        return instrumented(problem, spec, schema)
    problem, found = (mixed if spec.formula.random else search)(problem, spec, schema)
    problem, found = _settled(problem, found, spec)
    if (direction := found.solution.separating_direction) is not None and not rows.is_fold:
        raise _separation(problem, found.predictor, direction, spec)
    if spec.descends:
        return problem, _descend(problem, found, spec.options)
    return problem, _polish(problem, found)


def _settled(problem: Problem, found: Estimate, spec: Spec) -> tuple[Problem, Estimate]:
    """With the family's own parameters from all rows, where it has some to estimate."""
    if not problem.unknown:
        return problem, found
    newton = problem.newton(found.net or Direct())
    if not isinstance(newton, ProfileNewton) or found.solution.separating_direction is not None:
        return problem, found
    solution = newton.settle(found.solution, not problem.curves)
    return problem.under(solution.working.family), replace(found, solution=solution)


def _polish(problem: Problem, found: Estimate) -> Estimate:
    design, layout = problem.design, found.predictor.layouts[0]
    plain = not (
        problem.curves or design.linear.factors or found.predictor.groups or problem.rows.is_fold
    )
    if design.linear.whitener is None or not (plain and problem.likelihood.family.is_least_squares):
        return found
    start = design.linear.in_caller_units(layout.linear(design, found.predictor.theta))
    polished = refined(problem.likelihood, design, layout, found.solution.system, start)
    return replace(found, polished=polished)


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
    if (
        spec.family.has_residuals
        and not spec.is_penalised
        and spec.formula.terms
        and not predictor.groups
    ):
        remedy = "Add `penalty=ridge`, or leave it out"
    return FitError(
        "separation",
        f"{listed(names)} predicts {quoted(spec.response.name)} perfectly on some rows, so "
        f"its coefficient would be infinite. {remedy}.",
    )
