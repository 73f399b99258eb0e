"""Tests of each smooth, on bases fixed before the search: the chosen one would flatter itself."""

from dataclasses import dataclass, replace

import numpy as np

from plm.arrays import Floats, Ints
from plm.diagnostics.collinearity import concurvity
from plm.estimators.alternation import Estimate
from plm.estimators.problem import Problem
from plm.estimators.working import WorkingModel
from plm.inference.covariances import Covariance, Scores
from plm.inference.score_tests import (
    FINER_KNOTS,
    LEAST_SHARE,
    Contrast,
    Hypothesis,
    ScoreTests,
    cauchy,
    finer_basis,
    independent_directions,
)
from plm.linalg import Cholesky
from plm.model.curves import FittedCurve
from plm.results import SmoothChecks, Test
from plm.terms.design import slices
from plm.terms.layout import Basis, layout_spans

_MOST_FINER = 150
_NOTHING = Test(reason="z has too few distinct values, or there are too few rows, for this test.")


@dataclass(frozen=True)
class _Addition:
    """Some columns beside a null model, which holds the other terms as they were fitted."""

    contrast: Contrast
    coordinates: Floats
    """Scores × columns: what the null model leaves of each column."""
    sizes: Floats
    """Each column's whole sum of squares."""
    rss: float
    df_residual: float
    """Both of the null model."""

    def hypothesis(self, tested: Ints, given: Ints) -> Hypothesis | None:
        """That the `tested` columns add nothing to the null model and the `given` ones."""
        first = self._orthonormal(self.coordinates[:, given], given)
        columns = self.coordinates[:, tested]
        turn = self._orthonormal(columns - first @ (first.T @ columns), tested)
        explained = self.contrast.scores @ np.hstack([first, turn])
        rss, df = self.rss - float(explained @ explained), self.df_residual - len(explained)
        return Hypothesis(turn, rss, df) if turn.size and df >= 1 else None

    def _orthonormal(self, columns: Floats, among: Ints) -> Floats:
        return columns @ independent_directions(columns.T @ columns, self.sizes[among], LEAST_SHARE)


_Question = tuple[_Addition, list[list[Hypothesis | None]]]
"""For each of some tests, the hypotheses whose p-values it combines."""


def smooth_checks(
    problem: Problem,
    estimate: Estimate,
    stated: Covariance,
    cautious: Covariance,
    curves: list[FittedCurve],
) -> list[SmoothChecks]:
    """`cautious` judges `k_check`. It allows for the noise even where `stated` does not."""
    scores, working = stated.scores, estimate.solution.working
    if estimate.net or not scores.scale > 0:
        why = "The linear terms are penalised" if estimate.net else "The fit is exact"
        tests = [[Test(reason=f"{why}, so the smooth has no valid test.")] * 3] * len(curves)
    else:
        shapes = [_shape(problem, working, scores, curve) for curve in curves]
        details = [_detail(problem, working, cautious.scores, curve) for curve in curves]
        if cautious is stated:
            answers = _answers(stated, shapes + details)
        else:
            answers = _answers(stated, shapes) + _answers(cautious, details)
        tests = [answers[i] + answers[len(curves) + i] for i in range(len(curves))]
    checks = []
    for curve, (no_effect, linearity, k_check) in zip(curves, tests, strict=True):
        gram = working.grams[curve.number, curve.number]
        overlap = concurvity(gram, estimate.predictor.layouts[curve.number], curve)
        if curve.smooth.period:
            linearity = Test(reason="A cyclic curve that is straight is constant: see `no_effect`.")
        checks.append(SmoothChecks(curve.name, no_effect, linearity, k_check, overlap))
    return checks


def _answers(covariance: Covariance, questions: list[_Question]) -> list[list[Test]]:
    tests = ScoreTests(covariance, [addition.contrast for addition, _ in questions])
    return [
        [cauchy([tests.test(number, h) for h in each if h] or [_NOTHING]) for each in hypotheses]
        for number, (_, hypotheses) in enumerate(questions)
    ]


def _shape(
    problem: Problem, working: WorkingModel, scores: Scores, fitted: FittedCurve
) -> _Question:
    """No effect, and linearity, each on a coarse basis and on finer ones."""
    index, level = fitted.index, int(not problem.curves[fitted.index].centred)
    reference, straight = problem.references[index].columns, level + fitted.term.grid.lines.shape[1]
    # A varying coefficient's level is part of its effect; one that is the intercept is not.
    untested = 0 if fitted.smooth.by else level
    finer = (finer_basis(problem, index, knots) for knots in FINER_KNOTS)
    parts = [reference[:, untested:straight], reference[:, straight:]]
    parts += [columns for columns in finer if columns is not None]
    kept, tested = Basis(reference[:, :untested]), np.hstack(parts)
    addition = _addition(problem, working, scores, fitted, kept, tested, LEAST_SHARE)
    line, *bends = (np.r_[span] for span in slices([part.shape[1] for part in parts]))
    no_effect = [addition.hypothesis(np.append(line, own), line[:0]) for own in bends]
    linearity = [addition.hypothesis(own, line) for own in bends]
    return addition, [_distinct(no_effect), _distinct(linearity)]


def _distinct(hypotheses: list[Hypothesis | None]) -> list[Hypothesis | None]:
    """Where z has few values, a finer basis tests nothing new."""
    return list({each.turn.shape[1]: each for each in reversed(hypotheses) if each}.values())


def _detail(
    problem: Problem, working: WorkingModel, scores: Scores, fitted: FittedCurve
) -> _Question:
    """No finer detail: waves up to twice as fine as the fit."""
    index, curve = fitted.index, problem.curves[fitted.index]
    edf = round(fitted.share_of(scores.information.edfs).sum())
    count = min(2 * edf + 6, curve.rows // 4, int(scores.df_residual) // 4, _MOST_FINER + edf)
    finer = curve.centre(fitted.term.grid.finer(count), problem.cross_products.own[index])
    kept = scores.residuals.predictor.layouts[fitted.number].bases[index]
    addition = _addition(problem, working, scores, fitted, kept, finer, 1e-3)
    everything = np.arange(finer.shape[1])
    return addition, [[addition.hypothesis(everything, everything[:0])]]


def _addition(
    problem: Problem,
    working: WorkingModel,
    scores: Scores,
    curve: FittedCurve,
    kept: Basis,
    tested: Floats,
    least: float,
) -> _Addition:
    """The null model has `kept` in place of the curve's own basis."""
    fitted = scores.residuals.predictor
    layouts = list(fitted.layouts)
    basis = Basis(np.hstack([tested, kept.columns]), kept.shrunk)
    layouts[curve.number] = layouts[curve.number].with_basis(curve.index, basis)
    system = working.system(tuple(layouts))
    own = fitted.layouts[curve.number].spans[curve.index]
    start = layout_spans(tuple(layouts))[curve.number].start + own.start
    new = np.arange(start, start + tested.shape[1])
    old = np.setdiff1d(np.arange(len(system.right)), new)

    matrix = system.matrix
    factor, cross = Cholesky(matrix[old[:, None], old]), matrix[old[:, None], new]
    adjustment, sizes = factor.solve(cross), matrix.diagonal()[new]
    left = matrix[new[:, None], new] - cross.T @ adjustment
    fresh = independent_directions(left, sizes, least)
    directions = np.zeros((len(matrix), fresh.shape[1]))
    directions[new], directions[old] = fresh, -adjustment @ fresh

    dropped = np.arange(start, start + own.stop - own.start - kept.size)
    priors = system.ridge[old] * np.delete(scores.prior_variances, dropped)
    contrast = Contrast(
        system.right @ directions,
        replace(fitted, layouts=tuple(layouts), theta=directions),
        (directions[old].T * priors) @ directions[old],
    )
    rss = working.grams[0, 0].squares[0, 0] - system.right[old] @ factor.solve(system.right[old])
    df = problem.n - problem.likelihood.absorbed_df - np.count_nonzero(system.ridge[old] == 0)
    return _Addition(contrast, fresh.T @ left, sizes, float(rss), float(df))
