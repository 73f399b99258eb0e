"""The search for the curves and the solution for the parameters, in turn."""

from dataclasses import dataclass, replace
from itertools import chain
from operator import is_

import numpy as np

from plm.arrays import Floats, Ints
from plm.cross_products.gram import Gram
from plm.data.changed import changed
from plm.estimators import path as paths
from plm.estimators.elastic_net import ElasticNet
from plm.estimators.first_stage import FirstStage
from plm.estimators.newton import LOOSE, TIGHT, Direct, Solution
from plm.estimators.problem import Problem
from plm.estimators.scaling import column_scales
from plm.estimators.working import WorkingModel
from plm.noise.model import PRECISION, NoiseModel
from plm.results import Descent
from plm.smoothing.curve import Choice
from plm.smoothing.methods import Method
from plm.smoothing.partial_residuals import ErrorScale
from plm.smoothing.sweep import Search, same
from plm.terms.layout import Layout, Predictor

_CRITERION_FOLDS = 10
_REWEIGHTED_SEARCHES = 4
_NEARLY_EXACT = 1e-6
"""Where RSS is below this share of the target's squares, its digits are lost in the subtraction."""

Choices = list[list[Choice]]
"""For each predictor, for each curve."""


@dataclass(frozen=True)
class Estimate:
    solution: Solution
    choices: Choices
    net: ElasticNet | None = None
    path: paths.Path | None = None
    descent: Descent | None = None
    noise: NoiseModel | None = None
    polished: Floats | None = None
    """For nearly collinear plain least squares: the linear coefficients to the last digits."""
    first_stage: FirstStage | None = None
    cluster: str | None = None
    """With effects of groups: the column that `cov=auto` clusters by, if none was named."""

    @property
    def predictor(self) -> Predictor:
        return self.solution.predictor


@dataclass(frozen=True)
class Alternation:
    problem: Problem
    method: Method
    seed: int
    noise: NoiseModel | None = None
    """`None` takes the family's variance at its word."""

    def error_scale(self, gram: Gram) -> ErrorScale:
        """The scale of the weights counts for nothing, unless the family is taken at its word."""
        problem, noise = self.problem, self.noise
        family, mean_weight = problem.likelihood.family, problem.cross_products.weight / problem.n
        least = 0.0 if family.has_scale else family.unit_weight(mean_weight) if noise else 1.0
        is_known = not family.has_scale and not (noise and family.may_be_overdispersed)
        floor = max(1e-13 * gram.plain.squares[0, 0], problem.rounding_floor)
        inflation = noise.inflation if noise else 1.0
        n = problem.n - problem.likelihood.absorbed_df
        return ErrorScale(n, floor, mean_weight, least, is_known, inflation)

    def searcher(self, at: Predictor) -> Search:
        problem = self.problem

        def fold_grams() -> list[Gram]:
            folds = problem.inner_folds(_CRITERION_FOLDS, self.seed)
            found = problem.likelihood.working_by_fold(at, folds)
            return [fold.grams[0, 0] for fold in found.values()]

        return Search(
            problem.curves, (problem.unweighted or problem).cross_products, self.method, fold_grams
        )

    def search(self, working: WorkingModel, kept: Ints, previous: Choices | None) -> Choices:
        problem, noise, search = self.problem, self.noise, self.searcher(working.at)
        choices = []
        for number in range(len(working.at.layouts)):
            gram = searched = working.grams[number, number]
            if noise and noise.is_unequal and working.at.groups:
                rows = changed(problem.rows, noise.with_precision)
                weighted = replace(problem.likelihood, rows=rows, weight=PRECISION)
                searched = weighted.working(working.at).grams[0, 0]
            elif noise and (noise.is_unequal or noise.correlation or noise.chased):
                at = problem.residuals(working.at)
                searched = noise.whitened(problem.rows, problem.n, at, number)
            start = previous[number] if previous else ()
            found = search.run(searched, kept, self.error_scale(searched), start)
            if searched is not gram:
                found = search.transferred(found, kept, searched, gram)
            choices.append(found)
        return choices

    def protected(self, found: Estimate) -> Estimate:
        """The estimate again, with any controls that β needs."""
        problem, working = self.problem, found.solution.working
        search, kept = self.searcher(working.at), problem.coding.kept
        choices = [
            search.protected(each, problem.design, kept, working.grams[number, number], problem.n)
            for number, each in enumerate(found.choices)
        ]
        if all(map(is_, chain(*choices), chain(*found.choices))):
            return found
        solution = problem.newton(Direct()).minimise(self.layouts(choices), working, TIGHT)
        if solution.separating_direction is not None:
            return found
        return replace(found, solution=solution, choices=choices)

    def layouts(self, choices: Choices) -> tuple[Layout, ...]:
        kept = self.problem.coding.kept
        return tuple(Layout(kept, tuple(choice.basis for choice in each)) for each in choices)

    def unpenalised(self, pilot: Estimate | None = None) -> Estimate:
        problem = self.problem
        newton, kept = problem.newton(Direct()), problem.coding.kept
        start = pilot.solution.working if pilot else problem.null
        choices = self.search(
            start, kept, pilot.choices if pilot and len(problem.curves) == 1 else None
        )
        solution = newton.minimise(self.layouts(choices), start, LOOSE)
        if problem.likelihood.family.is_least_squares:
            system, squares = solution.system, start.grams[0, 0].squares[0, 0]
            explained = system.right @ (solution.predictor.theta - system.base)
            if squares - explained < _NEARLY_EXACT * squares:
                working = problem.likelihood.working(solution.predictor)
                choices = self.search(working, kept, None)
                solution = newton.minimise(self.layouts(choices), working, TIGHT)
            return Estimate(solution, choices)
        # The working weights depend on the fit, so the search is repeated as they settle.
        for _ in range(_REWEIGHTED_SEARCHES if problem.curves and not pilot else 0):
            previous, choices = choices, self.search(solution.working, kept, choices)
            solution = newton.minimise(self.layouts(choices), solution.working, LOOSE)
            pairs = zip(chain(*choices), chain(*previous), strict=True)
            if all(same(*pair) for pair in pairs):
                break
        layouts = solution.predictor.layouts
        return Estimate(newton.minimise(layouts, solution.working, TIGHT), choices)

    def penalised(self, alpha: float | None, l1_ratio: float, scale: str) -> Estimate:
        problem = self.problem
        kept, first = problem.coding.kept, int(problem.coding.has_intercept)
        scales = column_scales(problem, scale)[1][kept[first:]]
        net = ElasticNet(
            np.arange(first, len(kept)), scales, problem.cross_products.weight, l1_ratio
        )
        newton = problem.newton(net)

        # Curves are chosen beside the linear columns, or beside the strongest of too many.
        room = first + problem.n // 3
        beside = kept if len(kept) <= room else kept[:first]
        working, choices, path = problem.null, None, None
        exact = len(kept) <= room and problem.likelihood.family.is_least_squares
        for _ in range(1 if exact or not (problem.curves or problem.unknown) else 2):
            choices = self.search(working, beside, choices)
            layouts = self.layouts(choices)
            if alpha is None:
                folds = problem.inner_folds(paths.FOLDS, self.seed)
                path = paths.cross_validate(newton.held_at(working.family), net, layouts, folds)
            net.alpha = path.best if path else alpha or 0.0
            solution = newton.minimise(layouts, working, TIGHT)
            sizes = np.abs(solution.predictor.theta[net.shrunk]) * scales
            strengths = np.append([np.inf] * first, sizes)
            strongest = np.argsort(-strengths, kind="stable")[:room]
            beside, working = kept[np.sort(strongest[strengths[strongest] > 0])], solution.working
        return Estimate(solution, choices or [], net, path)
