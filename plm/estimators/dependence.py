"""Whether the rows are correlated, and how strongly, by restricted likelihood."""

from plm.data.schema import Schema
from plm.errors import LimitError
from plm.estimators.alternation import Alternation, Estimate
from plm.estimators.problem import Problem
from plm.estimators.set_up import with_smooths
from plm.noise.correlation import (
    Correlation,
    Groups,
    RestrictedLikelihood,
    could_be_time,
    stated_groups,
)
from plm.noise.model import NoiseModel
from plm.smoothing.curve import Choice
from plm.smoothing.methods import Reml
from plm.smoothing.sweep import Search
from plm.spec.spec import Spec
from plm.terms.layout import Layout

_SUSPECT = 2.0
"""The roughness along a curve from which serial correlation is looked for."""
_STATED, _CLEAR = 2.0, 12.0
"""The fall in −2·log-likelihood that a correlation needs, in groups that are given or not."""
_ROUNDS = 4
_MOST_CELLS, _MOST_COLUMNS = 30_000_000, 600


def correlation_in(
    problem: Problem, found: Estimate, noise: NoiseModel, spec: Spec, schema: Schema
) -> Correlation | None:
    """Within clusters or along `time` if they are given, and else along a smooth's variable."""
    stated = stated_groups(spec, schema, problem.sample, problem.n)
    margin = _STATED if stated else _CLEAR
    best = None
    for groups in [stated] if stated else _suspects(problem, found, spec):
        size = found.predictor.layouts[0].size
        if len(problem.coding.kept) > _MOST_COLUMNS or groups.count * size > _MOST_CELLS:
            continue
        correlation, gain = _estimate(problem, found, noise, spec, schema, groups, margin)
        if gain > margin:
            best, margin = correlation, gain
    return best


def _suspects(problem: Problem, found: Estimate, spec: Spec) -> list[Groups]:
    """The smooths' variables that could be a time, and along which the fit is rough."""
    suspects = {}
    for (term, _), choice in zip(problem.design.curves, found.choices[0], strict=True):
        smooth, grid = spec.formula.smooths[term], problem.design.smooths[term].grid
        # A fit that follows the noise has taken about two cells' worth from each parameter.
        absorbed = choice.leader.k / min(grid.size - 3, problem.n) ** 0.5
        rough = problem.resolutions[term] or choice.roughness + absorbed > _SUSPECT
        if rough and not smooth.is_joint:
            suspects[smooth.variables[0].key] = smooth.variables[0].name
    return [
        Groups.of_times(key, name, problem.sample(), problem.n)
        for key, name in suspects.items()
        if could_be_time(problem.sample().values[key])
    ]


def _estimate(
    problem: Problem,
    found: Estimate,
    noise: NoiseModel,
    spec: Spec,
    schema: Schema,
    groups: Groups,
    margin: float,
) -> tuple[Correlation, float]:
    """The likeliest correlation, and by how much it beats the best curves for independent rows.

    The curves and the correlation are estimated in turn, first on the coarsest grids. A curve too
    fast for those passes there for correlated noise, so the fit's finer grids get their turn.
    """
    free, at = spec.with_free_curves(), problem.residuals(found.predictor)
    correlation, gain = Correlation(groups), 0.0
    for resolutions in dict.fromkeys([(0,) * len(problem.resolutions), problem.resolutions]):
        try:
            trial = with_smooths(problem, free, schema, resolutions)
        except LimitError:
            break
        sums = noise.grouped(problem.rows, problem.n, at, trial.design, 0, groups)
        kept = problem.coding.kept
        scale = Alternation(problem, Reml(), 0, noise).error_scale(sums.gram)
        search = Search(trial.curves, sums.gram, Reml(), list)

        def likelihood(choices: list[Choice]) -> RestrictedLikelihood:
            layout = Layout(kept, tuple(choice.basis for choice in choices))  # noqa: B023
            return RestrictedLikelihood(sums, layout, scale)  # noqa: B023

        current = likelihood(choices := search.run(sums.gram, kept, scale))
        independent = current.deviance(None)
        if not correlation.share:
            correlation, deviance = current.maximise(correlation)
        for _ in range(_ROUNDS if trial.curves else 0):
            choices = search.run(correlation.whitened(sums), kept, scale, choices)
            previous = correlation
            correlation, deviance = likelihood(choices).maximise(correlation)
            if abs(correlation.design_effect / previous.design_effect - 1) < 0.15:
                break
        gain = independent - deviance
        if gain <= margin:
            break
    return correlation, gain
