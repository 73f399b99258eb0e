"""Whether the rows are correlated, and how strongly, by restricted likelihood."""

import math
from dataclasses import dataclass

from plm.data.schema import Schema
from plm.errors import LimitError
from plm.estimators.alternation import Alternation, Estimate
from plm.estimators.problem import Problem
from plm.estimators.set_up import with_smooths
from plm.noise.correlation import (
    Correlation,
    GroupedSums,
    Groups,
    RestrictedLikelihood,
    could_be_time,
    stated_groups,
)
from plm.noise.model import NoiseModel
from plm.smoothing.curve import Choice
from plm.smoothing.methods import Reml
from plm.smoothing.partial_residuals import ErrorScale
from plm.smoothing.sweep import Search
from plm.spec.spec import Spec
from plm.terms.design import Design
from plm.terms.layout import Layout

_SUSPECT, _MANY_ROWS = 1.2, 5_000
"""The roughness from which serial correlation is looked for. Many rows need twice as much."""
_PLAIN, _CLEAR = 4.0, 8.0
"""The fall in −2·log-likelihood that a correlation needs."""
_OCCAM = 3.0
"""The charge on log edf. A prior tuned to a few runs of errors flatters its likelihood."""
_FAINT, _DOMINANT, _FEWEST_RUNS = 0.05, 0.9, 5
_PROMISING, _HIDDEN = 6.0, 0.35
"""What the pilot's residuals must show of the gain, and what each edf of its curve may hide."""
_TIMES_PER_EDF, _HOPELESS = 150, 3.0
"""Curves so stiff hide little of the noise, so a correlation that gains less is not pursued."""
_WIGGLY = 5.0
_STRONG = (0.99, 0.9)
_ROUNDS, _SETTLED, _SLIGHT = 4, 0.2, 0.01
_MOST_CELLS, _MOST_COLUMNS = 30_000_000, 600


@dataclass(frozen=True)
class Evidence:
    correlation: Correlation
    gain: float
    """The fall in −2·log-likelihood from the best curves for independent rows."""
    is_settled: bool
    """It explains the residuals. Otherwise a curve too fast for this grid may have caused them."""
    choices: list[Choice] | None
    """The curves under it, if they were searched as the fit's own are."""


@dataclass(frozen=True)
class _Climbed:
    cost: float
    at: Correlation
    likelihood: RestrictedLikelihood
    choices: list[Choice]


def correlation_in(
    problem: Problem,
    found: Estimate,
    noise: NoiseModel,
    spec: Spec,
    schema: Schema,
    earlier: Evidence | None = None,
) -> Evidence | None:
    """Within clusters or along `time` if they are given, and else along a smooth's variable."""
    stated = stated_groups(spec, schema, problem.sample, problem.n)
    if earlier:
        starts = [earlier.correlation]
    else:
        starts = list(map(Correlation, [stated] if stated else _suspects(problem, found, spec)))
    size = found.predictor.layouts[0].size
    starts = [start for start in starts if start.groups.count * size <= _MOST_CELLS]
    if len(problem.coding.kept) > _MOST_COLUMNS:
        return None
    at = problem.residuals(found.predictor)
    scale = Alternation(problem, Reml(), 0, noise).error_scale

    def sums_on(design: Design, start: Correlation) -> tuple[GroupedSums, ErrorScale]:
        sums = noise.grouped(problem.rows, problem.n, at, design, 0, start.groups)
        return sums, scale(sums.gram)

    # A run of errors in time can always be read as a curve, so it needs clear evidence.
    is_ambiguous = problem.curves and any(start.groups.are_times for start in starts)
    if is_ambiguous and not earlier:
        starts = [s for s in starts if _is_promising(found, *sums_on(problem.design, s), s)]
    if not starts:
        return None
    free = spec.with_free_curves()
    is_own = (
        spec.method == free.method
        and len(problem.curves) == len(found.choices) == 1
        and all(
            spec.shape(own) == free.shape(other)
            for own, other in zip(spec.formula.smooths, free.formula.smooths, strict=True)
        )
    )
    try:
        trial = problem if is_own else with_smooths(problem, free, schema, problem.resolutions)
    except LimitError:
        return earlier
    best = None
    for start in starts:
        margin = best.gain if best else _CLEAR if is_ambiguous else _PLAIN
        pilot = found.choices[0] if is_own else None
        best = _estimate(trial, *sums_on(trial.design, start), start, margin, pilot) or best
    return best


def _is_promising(
    pilot: Estimate, sums: GroupedSums, scale: ErrorScale, start: Correlation
) -> bool:
    """Whether the pilot's own curves leave enough correlation to pay for a search under it."""
    design, layout, groups = sums.design, pilot.predictor.layouts[0], start.groups
    likelihood = RestrictedLikelihood(sums, layout, scale)
    plain, edfs = likelihood.deviance(None), likelihood.edfs(None)
    best = likelihood.maximise(start, is_near=False, enough=plain - _PROMISING)
    gain = plain - likelihood.deviance(best)
    along = [
        span
        for (term, _), span in zip(design.curves, layout.spans, strict=True)
        if design.smooths[term].variables == (groups.key,)
    ]
    edf = sum(edfs[span].sum() - 1 for span in along or layout.spans)
    if edf * _TIMES_PER_EDF < groups.count and gain * max(_credit(best), 0.5) < _HOPELESS:
        return False
    return bool(gain + _HIDDEN * edf >= _PROMISING)


def _suspects(problem: Problem, found: Estimate, spec: Spec) -> list[Groups]:
    """The smooths' variables that could be a time, and along which the fit is rough."""
    suspects = {}
    for (term, _), choice in zip(problem.design.curves, found.choices[0], strict=True):
        smooth, grid = spec.formula.smooths[term], problem.design.smooths[term].grid
        # A fit that follows the noise has taken about two cells' worth from each parameter.
        absorbed = choice.leader.k / min(grid.size - 3, problem.n) ** 0.5
        rough = choice.needs_finer_grid or choice.roughness + absorbed > _SUSPECT * (
            1 + (problem.n > _MANY_ROWS)
        )
        if rough and not smooth.is_joint:
            suspects[smooth.variables[0].key] = smooth.variables[0].name
    return [
        Groups.of_times(key, name, problem.sample(), problem.n)
        for key, name in suspects.items()
        if could_be_time(problem.sample().values[key])
    ]


def _estimate(
    problem: Problem,
    sums: GroupedSums,
    scale: ErrorScale,
    correlation: Correlation,
    margin: float,
    pilot: list[Choice] | None,
) -> Evidence | None:
    """The curves and the correlation in turn, from the best curves for independent rows.

    Wiggly curves with weak correlation and stiff ones with strong can each be a local optimum.
    """
    kept, search = problem.coding.kept, Search(problem.curves, sums.gram, Reml(), list)

    def likelihood(choices: list[Choice]) -> RestrictedLikelihood:
        return RestrictedLikelihood(sums, Layout(kept, tuple(c.basis for c in choices)), scale)

    def cost(current: RestrictedLikelihood, at: Correlation | None) -> float:
        return current.deviance(at) + _OCCAM * math.log(
            max(current.edf(at), _WIGGLY * len(choices), 1)
        )

    def climb(at: Correlation, is_near: bool) -> _Climbed:
        current, found = independent, choices
        for _ in range(_ROUNDS if problem.curves else 0):
            found = search.run(at.whitened(sums), kept, scale, found)
            current, previous = likelihood(found), at
            at, is_near = current.maximise(at, is_near), True
            if abs(at.design_effect / previous.design_effect - 1) < _SETTLED:
                break
        return _Climbed(cost(current, at), at, current, found)

    independent = likelihood(choices := search.run(sums.gram, kept, scale, pilot or ()))
    is_first = not correlation.share
    if is_first:
        correlation = independent.maximise(correlation, is_near=False)
    if correlation.design_effect * problem.n < _SLIGHT * correlation.groups.count:
        return None
    best = climb(correlation, is_near=True)
    may_be_stiffer = is_first and correlation.groups.are_times
    if may_be_stiffer and best.likelihood.edf(best.at) > _WIGGLY * len(choices):
        stiff = climb(Correlation(correlation.groups, *_STRONG), is_near=False)
        best = stiff if stiff.cost < best.cost else best
    gain = (cost(independent, None) - best.cost) * (_credit(best.at) if problem.curves else 1.0)
    if gain <= margin:
        return None
    is_settled = best.likelihood.explains_residuals(best.at)
    return Evidence(best.at, gain, is_settled, pilot and best.choices)


def _credit(found: Correlation) -> float:
    """Slow noise beneath independent noise is more likely a slight misfit of the curves."""
    if found.groups.are_shared:
        return 1.0
    if (1 - found.rho) * found.groups.count < _FEWEST_RUNS and found.share < _DOMINANT:
        return 0.0
    return 0.5 if found.share < _FAINT else 1.0
