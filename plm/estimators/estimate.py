"""Search and solve in turn, and refine the spaces of curves that ask for more."""

from dataclasses import dataclass, replace

import numpy as np

from plm.arrays import Ints
from plm.cross_products.gram import Gram
from plm.data.folds import inner_folds
from plm.data.rows import Rows
from plm.data.schema import Schema
from plm.errors import FitError, LimitError, listed, quoted
from plm.estimators import path as paths
from plm.estimators.conditioning import involved_in
from plm.estimators.descent import GradientDescent
from plm.estimators.discriminant import discriminant
from plm.estimators.elastic_net import ElasticNet
from plm.estimators.newton import LOOSE, TIGHT, Direct, Newton, Solution, Solver, Spread
from plm.estimators.scaling import column_scales, descent_scaling
from plm.estimators.setup import Setup, set_up
from plm.estimators.working import WorkingModel
from plm.results import Descent
from plm.smoothing.curve import Choice
from plm.smoothing.partial_residuals import Noise
from plm.smoothing.sweep import Search, same
from plm.spec.spec import Spec
from plm.terms.layout import Layout, Predictor

_CRITERION_FOLDS = 10
_REWEIGHTED_SEARCHES = 4
_NEARLY_EXACT = 1e-6
"""Where RSS is below this share of the target's squares, its digits are lost in the subtraction."""

Choices = list[list[Choice]]
"""For each predictor, for each curve."""


@dataclass(frozen=True)
class Estimate:
    setup: Setup
    solution: Solution
    choices: Choices
    net: ElasticNet | None = None
    path: paths.Path | None = None
    descent: Descent | None = None

    @property
    def predictor(self) -> Predictor:
        return self.solution.predictor


def estimate(spec: Spec, schema: Schema, rows: Rows) -> Estimate:
    setup = set_up(spec, schema, rows)
    if spec.options.family == "lda":
        solution = discriminant(setup.likelihood, setup.null_predictor, setup.n)
        return Estimate(setup, solution, [[] for _ in solution.predictor.layouts])
    while True:
        found = _unpenalised(setup) if spec.options.penalty == "none" else _penalised(setup)
        if (finer := _refine(found)) is None:
            break
        setup = finer
    if found.solution.separating_direction is not None and rows.whole is rows:
        raise _separation(found)
    return _descend(found) if spec.options.solver == "gd" else found


def _refine(found: Estimate) -> Setup | None:
    setup = found.setup
    hungry = {
        term
        for choices in found.choices
        for (term, _), choice in zip(setup.design.curves, choices, strict=True)
        if choice.needs_finer_grid
    }
    try:
        return (
            setup.at(tuple(old + (term in hungry) for term, old in enumerate(setup.resolutions)))
            if hungry
            else None
        )
    except LimitError:
        return None


def rounding_floor(setup: Setup) -> float:
    """The RSS that rounding in the response alone can cause."""
    largest = max(abs(setup.numbers.low[-1]), abs(setup.numbers.high[-1]))
    return max(setup.prior.weight * (2e-15 * float(largest)) ** 2, 1e-280)


def _searcher(setup: Setup, working: WorkingModel) -> Search:
    def fold_grams() -> list[Gram]:
        folds = inner_folds(setup.rows, _CRITERION_FOLDS, setup.spec.options.seed)
        return [
            fold.grams[0, 0]
            for fold in setup.likelihood.working_by_fold(working.at, folds).values()
        ]

    return Search(
        setup.curves,
        setup.prior,
        setup.spec.method,
        setup.spec.options.criterion or "aic",
        fold_grams,
    )


def _search(setup: Setup, working: WorkingModel, kept: Ints, previous: Choices | None) -> Choices:
    search, quadratic = _searcher(setup, working), setup.likelihood.family.is_quadratic
    choices = []
    for number in range(len(working.at.layouts)):
        gram = working.grams[number, number]
        floor = max(1e-13 * gram.squares[0, 0], rounding_floor(setup) if quadratic else 0.0)
        noise = Noise(setup.n, not quadratic, floor, setup.prior.weight / setup.n)
        choices.append(search.run(gram, kept, noise, previous[number] if previous else ()))
    return choices


def _layouts(setup: Setup, choices: Choices) -> tuple[Layout, ...]:
    return tuple(
        Layout(setup.coding.kept, tuple(choice.basis for choice in each)) for each in choices
    )


def _newton(setup: Setup, solver: Solver) -> Newton:
    return Newton(setup.likelihood, setup.null, solver, Spread(setup.prior, setup.n))


def _unpenalised(setup: Setup) -> Estimate:
    newton, kept = _newton(setup, Direct()), setup.coding.kept
    choices = _search(setup, setup.null, kept, None)
    solution = newton.minimise(_layouts(setup, choices), setup.null, LOOSE)
    if setup.likelihood.family.is_quadratic:
        system, squares = solution.system, setup.prior.squares[0, 0]
        if (
            squares - system.right @ (solution.predictor.theta - system.base)
            < _NEARLY_EXACT * squares
        ):
            working = setup.likelihood.working(solution.predictor)
            choices = _search(setup, working, kept, None)
            solution = newton.minimise(_layouts(setup, choices), working, TIGHT)
        return Estimate(setup, solution, choices)
    # The weights of the working model depend on the fit, so the search is repeated as they settle.
    for _ in range(_REWEIGHTED_SEARCHES if setup.curves else 0):
        previous, choices = choices, _search(setup, solution.working, kept, choices)
        solution = newton.minimise(_layouts(setup, choices), solution.working, LOOSE)
        if all(
            same(*pair)
            for each in zip(choices, previous, strict=True)
            for pair in zip(*each, strict=True)
        ):
            break
    return Estimate(
        setup, newton.minimise(solution.predictor.layouts, solution.working, TIGHT), choices
    )


def _penalised(setup: Setup) -> Estimate:
    options, kept = setup.spec.options, setup.coding.kept
    first = int(setup.coding.has_intercept)
    ratio = {"ridge": 0.0, "lasso": 1.0}.get(
        options.penalty, 0.5 if options.l1_ratio is None else options.l1_ratio
    )
    scales = column_scales(setup)[1][kept[first:]]
    net = ElasticNet(np.arange(first, len(kept)), scales, setup.prior.weight, ratio)
    newton = _newton(setup, net)

    # Curves are chosen beside the linear columns, or beside the strongest where there are too many.
    room = first + setup.n // 3
    beside, working, choices, path = (
        kept if len(kept) <= room else kept[:first],
        setup.null,
        None,
        None,
    )
    once = not setup.curves or (len(kept) <= room and setup.likelihood.family.is_quadratic)
    for _ in range(1 if once else 2):
        choices = _search(setup, working, beside, choices)
        layouts = _layouts(setup, choices)
        if options.alpha is None:
            folds = inner_folds(setup.rows, paths.FOLDS, options.seed)
            path = paths.cross_validate(newton, net, layouts, folds)
        net.alpha = path.best if path else options.alpha or 0.0
        solution = newton.minimise(layouts, working, TIGHT)
        strengths = np.append(
            [np.inf] * first, np.abs(solution.predictor.theta[net.shrunk]) * scales
        )
        strongest = np.argsort(-strengths, kind="stable")[:room]
        beside, working = kept[np.sort(strongest[strengths[strongest] > 0])], solution.working
    return Estimate(setup, solution, choices or [], net, path)


def _descend(found: Estimate) -> Estimate:
    setup, solution, options = found.setup, found.solution, found.setup.spec.options
    scaling = descent_scaling(setup, found.predictor.layouts[0])
    squares = solution.working.grams[0, 0].squares[0, 0]
    solver = GradientDescent(
        scaling, setup.prior.weight, squares, options.learning_rate, options.max_iter
    )
    theta, descent = solver.run(solution.system)
    return replace(
        found,
        solution=replace(solution, predictor=replace(found.predictor, theta=theta)),
        descent=descent,
    )


def _separation(found: Estimate) -> FitError:
    setup, predictor, separating_direction = (
        found.setup,
        found.predictor,
        found.solution.separating_direction,
    )
    assert separating_direction is not None
    layout, span = max(
        zip(predictor.layouts, predictor.spans, strict=True),
        key=lambda pair: np.abs(separating_direction[pair[1]]).max(),
    )
    names = involved_in(
        separating_direction[span], setup.prior, setup.design, layout, setup.coding, 0.2
    )
    options = setup.spec.options
    remedy = "Leave it out, or merge rare levels"
    if (
        options.family in ("binomial", "poisson")
        and options.penalty == "none"
        and setup.spec.formula.terms
    ):
        remedy = "Add `penalty=ridge`, or leave it out"
    return FitError(
        "separation",
        f"{listed(names)} predicts {quoted(setup.spec.response.name)} perfectly on some rows, so "
        f"its coefficient would be infinite. {remedy}.",
    )
