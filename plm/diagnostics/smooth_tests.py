"""Tests of each smooth, on bases fixed before the search: the chosen one would flatter itself."""

from dataclasses import dataclass

import numpy as np

from plm.arrays import Floats
from plm.diagnostics.assumptions import chi_square_test, f_test, independent_directions
from plm.diagnostics.collinearity import concurvity
from plm.estimators.alternation import Estimate
from plm.estimators.problem import Problem
from plm.estimators.working import WorkingModel
from plm.inference.covariances import Covariance
from plm.linalg import Cholesky
from plm.model.curves import FittedCurve
from plm.results import SmoothChecks, Test
from plm.terms.design import slices
from plm.terms.layout import Basis, Layout, Predictor, layout_spans

_MOST_FINER = 150


@dataclass(frozen=True)
class _Contrast:
    """Scores u that are independent with variance σ² if the tested columns have no effect."""

    scores: Floats
    directions: Predictor
    """Its parameters are a matrix: the combinations of the rows' gradients that give the scores."""
    rss: float
    df_residual: float


def smooth_checks(
    problem: Problem, estimate: Estimate, covariance: Covariance, curves: list[FittedCurve]
) -> list[SmoothChecks]:
    scores = covariance.scores
    if estimate.net or not scores.scale > 0:
        why = "The linear terms are penalised" if estimate.net else "The fit is exact"
        tests = [Test(reason=f"{why}, so the smooth has no valid test.")] * (3 * len(curves))
    else:
        working, layouts = estimate.solution.working, estimate.predictor.layouts
        contrasts = [
            _contrast(
                working, layouts, problem.n - problem.likelihood.absorbed_df, curve, *hypothesis
            )
            for curve in curves
            for hypothesis in _hypotheses(problem, layouts, curve, scores.information.edfs)
        ]
        tests = _tests(covariance, contrasts)
    checks = []
    for number, curve in enumerate(curves):
        gram = estimate.solution.working.grams[curve.number, curve.number]
        overlap = concurvity(
            gram, estimate.predictor.layouts[curve.number], curve.index, curve.coefficients
        )
        no_effect, linearity, k_check = tests[3 * number : 3 * number + 3]
        if curve.smooth.period:
            linearity = Test(reason="A cyclic curve that is straight is constant: see `no_effect`.")
        checks.append(SmoothChecks(curve.name, no_effect, linearity, k_check, overlap))
    return checks


def _hypotheses(
    problem: Problem, layouts: tuple[Layout, ...], fitted: FittedCurve, edfs: Floats
) -> list[tuple[Basis, Floats, float]]:
    """No effect, linearity, and no finer detail: what is kept, what is tested, and a tolerance."""
    index, grid = fitted.index, fitted.term.grid
    curve, reference = problem.curves[index], problem.references[index].columns
    level = int(not curve.centred)
    # A varying coefficient's level is part of its effect; one that is the intercept is not.
    untested = (0 if fitted.smooth.by else level, level + grid.lines.shape[1])
    edf, df_residual = round(fitted.share_of(edfs).sum()), int(max(problem.n - edfs.sum(), 0))
    count = min(2 * edf + 6, curve.rows // 4, df_residual // 4, _MOST_FINER + edf)
    finer = curve.centre(grid.finer(count), problem.cross_products.own[index])
    return [
        *((Basis(reference[:, :kept]), reference[:, kept:], 1e-9) for kept in untested),
        (layouts[fitted.number].bases[index], finer, 1e-3),
    ]


def _contrast(
    working: WorkingModel,
    fitted: tuple[Layout, ...],
    n: int,
    curve: FittedCurve,
    kept: Basis,
    tested: Floats,
    least: float,
) -> _Contrast | None:
    layouts = list(fitted)
    columns = np.concatenate([tested, kept.columns], axis=1)
    layouts[curve.number] = layouts[curve.number].with_basis(
        curve.index, Basis(columns, kept.shrunk)
    )
    system = working.system(tuple(layouts))
    start = (
        layout_spans(tuple(layouts))[curve.number].start
        + layouts[curve.number].spans[curve.index].start
    )
    new = np.arange(start, start + tested.shape[1])
    old = np.setdiff1d(np.arange(len(system.right)), new)

    matrix = system.matrix
    factor, cross = Cholesky(matrix[old[:, None], old]), matrix[old[:, None], new]
    adjustment, own = factor.solve(cross), matrix[new[:, None], new]
    fresh = independent_directions(own - cross.T @ adjustment, own.diagonal(), least)
    directions = np.zeros((len(matrix), fresh.shape[1]))
    directions[new], directions[old] = fresh, -adjustment @ fresh
    scores = system.right @ directions
    rss = (
        working.grams[0, 0].squares[0, 0]
        - system.right[old] @ factor.solve(system.right[old])
        - scores @ scores
    )
    df = n - np.count_nonzero(system.ridge[old] == 0) - len(scores)
    if not len(scores) or df < 1:
        return None
    return _Contrast(
        scores, Predictor(working.at.design, tuple(layouts), directions), float(rss), float(df)
    )


def _tests(covariance: Covariance, contrasts: list[_Contrast | None]) -> list[Test]:
    meats = iter(_meats(covariance, [each for each in contrasts if each]))
    nothing = Test(
        reason="z has too few distinct values, or there are too few rows, for this test."
    )
    return [_test(covariance, each, next(meats)) if each else nothing for each in contrasts]


def _meats(covariance: Covariance, contrasts: list[_Contrast]) -> list[Floats | None]:
    """The robust covariance of each contrast's scores, all from one pass."""
    if not covariance.is_robust or not contrasts:
        return [None] * len(contrasts)
    by_predictor = zip(*(each.directions.tables for each in contrasts), strict=True)
    tables = [[np.hstack(blocks) for blocks in zip(*own, strict=True)] for own in by_predictor]
    meat = covariance.variance(tables, np.hstack([each.directions.extra for each in contrasts]))
    return [meat[span, span] for span in slices([len(each.scores) for each in contrasts])]


def _test(covariance: Covariance, contrast: _Contrast, meat: Floats | None) -> Test:
    """The F or χ² test of u'u. Under a robust `cov`, its null distribution is matched in mean and
    variance (Rao and Scott, 1984), which holds its size where a Wald test with many terms does not.
    """
    size, count = float(contrast.scores @ contrast.scores), len(contrast.scores)
    if meat is not None:
        df = meat.trace() ** 2 / np.vdot(meat, meat)
        return f_test(size / meat.trace(), df, df * covariance.df)
    if not covariance.scores.residuals.family.has_scale:
        return chi_square_test(size, count)
    return f_test(
        size / count / (max(contrast.rss, 1e-15 * size) / contrast.df_residual),
        count,
        contrast.df_residual,
    )
