"""The whole search: a pilot fit shows the noise, and the curves are then chosen under it."""

from dataclasses import replace

from plm.data.schema import Schema
from plm.errors import LimitError
from plm.estimators.alternation import Alternation, Estimate
from plm.estimators.dependence import correlation_in
from plm.estimators.design_effect import clustering
from plm.estimators.head_start import with_head_start
from plm.estimators.outliers import chased_rows
from plm.estimators.problem import Problem
from plm.estimators.reweighting import predicts_as_well, reweighted
from plm.estimators.set_up import with_smooths
from plm.noise.model import NoiseModel, independent_noise
from plm.smoothing.methods import method_of
from plm.spec.spec import Spec

_Searched = tuple[Problem, Estimate, NoiseModel | None]


def search(problem: Problem, spec: Spec, schema: Schema) -> tuple[Problem, Estimate]:
    under_noise = _beside_groups if spec.formula.groupings else _without_groups
    problem, found, noise = under_noise(problem, spec, schema)
    if _is_searched(problem, spec) and not spec.is_penalised:
        found = Alternation(problem, method_of(spec), spec.options.seed).protected(found)
    return problem, replace(found, noise=noise or _assumed(spec))


def _without_groups(problem: Problem, spec: Spec, schema: Schema) -> _Searched:
    """The noise may be correlated or, failing that, unequal."""
    problem, found, noise = _as_independent(problem, spec)
    evidence, searched = None, _is_searched(problem, spec)
    if noise and method_of(spec).adapts:
        evidence = correlation_in(problem, found, noise, spec, schema)
    if not (evidence and evidence.is_settled):
        problem, found, noise = _on_fine_grids((problem, found, noise), spec, schema)
        if evidence and noise and any(problem.resolutions):
            evidence = correlation_in(problem, found, noise, spec, schema, evidence)

    if noise and evidence:
        noise = replace(noise, correlation=evidence.correlation)
        if searched:
            start = replace(found, choices=[evidence.choices]) if evidence.choices else found
            found = _solve(problem, spec, noise, start)
        while finer := _finer(problem, found, spec, schema):
            problem, found = finer, _solve(finer, spec, noise)
    elif noise and noise.is_unequal and searched and _may_reweight(spec):
        applied = replace(noise, is_unequal=False, is_applied=True)
        weighted = reweighted(problem, noise)
        if predicts_as_well(problem, found, trial := _solve(weighted, spec, applied)):
            return weighted, trial, applied
    return problem, found, noise


def _beside_groups(problem: Problem, spec: Spec, schema: Schema) -> _Searched:
    """What correlation the effects of groups leave is allowed for by a design effect."""
    problem, found, noise = _on_fine_grids(_as_independent(problem, spec), spec, schema)
    if noise is None:
        return problem, found, None
    clusters = clustering(problem, found, spec, schema)
    if _is_searched(problem, spec) and clusters.inflation > 1:
        noise = replace(noise, inflation=noise.inflation * clusters.inflation)
        found = _solve(problem, spec, noise, found)
    return problem, replace(found, cluster=clusters.default), noise


def _is_searched(problem: Problem, spec: Spec) -> bool:
    return bool(problem.curves) and method_of(spec).adapts


def _assumed(spec: Spec) -> NoiseModel | None:
    return None if spec.trusts_variance else NoiseModel()


def _may_reweight(spec: Spec) -> bool:
    is_plain = not (spec.is_penalised or spec.formula.instruments)
    return method_of(spec).shrinks and spec.family.is_least_squares and is_plain


def _as_independent(problem: Problem, spec: Spec) -> _Searched:
    """The fit for rows that are independent, but may differ in variance."""
    pilot, searched = _solve(problem, spec, _assumed(spec)), _is_searched(problem, spec)
    problem = problem.under(pilot.solution.working.family)
    # Without a search, the noise matters only to the standard errors, which a fold lacks.
    if spec.trusts_variance or (problem.rows.is_fold and not searched):
        return problem, pilot, None
    keys = [variable.key for variable in spec.predictors]
    noise = independent_noise(problem.residuals(pilot.predictor), problem.sample(), keys)
    if searched and noise:
        noise = replace(noise, chased=chased_rows(problem, pilot, noise))
    if searched and noise and not noise.is_plain:
        return problem, _solve(problem, spec, noise, pilot), noise
    return problem, pilot, noise


def _on_fine_grids(independent: _Searched, spec: Spec, schema: Schema) -> _Searched:
    while finer := _finer(*independent[:2], spec, schema):
        independent = _as_independent(finer, spec)
    return independent


def _solve(
    problem: Problem, spec: Spec, noise: NoiseModel | None, pilot: Estimate | None = None
) -> Estimate:
    options = spec.options
    steps = Alternation(problem, method_of(spec), options.seed, noise)
    if spec.is_penalised:
        return steps.penalised(options.alpha, spec.l1_ratio, options.scale or "standard")
    return steps.unpenalised(pilot) if pilot else with_head_start(steps)


def _finer(problem: Problem, found: Estimate, spec: Spec, schema: Schema) -> Problem | None:
    """The problem with the finer grids that its curves ask for, if any do and the limits allow."""
    coarse = {
        term
        for each in found.choices
        for (term, _), choice in zip(problem.design.curves, each, strict=True)
        if choice.needs_finer_grid
    }
    resolutions = tuple(old + (term in coarse) for term, old in enumerate(problem.resolutions))
    try:
        return with_smooths(problem, spec, schema, resolutions) if coarse else None
    except LimitError:
        return None
