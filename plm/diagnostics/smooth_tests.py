"""Tests of each smooth, on bases fixed before the search: the chosen one would flatter itself."""

from dataclasses import dataclass

import numpy as np

from plm.arrays import Floats
from plm.diagnostics.assumptions import chi_square_test, f_test, independent_directions
from plm.diagnostics.collinearity import concurvity
from plm.inference.conclusion import Conclusion
from plm.linalg import Cholesky
from plm.model.curves import FittedCurve
from plm.results import SmoothChecks, Test
from plm.terms.design import slices
from plm.terms.layout import Basis, Predictor, layout_spans
from plm.terms.spline_grid import SplineGrid, nodes

_MOST_FINER = 150


@dataclass(frozen=True)
class _Contrast:
    """Scores u that are independent with variance σ² if the tested columns have no effect."""

    scores: Floats
    directions: Predictor
    """Its parameters are a matrix: the combinations of the rows' gradients that give the scores."""
    rss: float
    df_residual: float


def smooth_checks(conclusion: Conclusion, curves: list[FittedCurve]) -> list[SmoothChecks]:
    estimate = conclusion.estimate
    if estimate.net or not conclusion.variance > 0:
        why = "The linear terms are penalised" if estimate.net else "The fit is exact"
        tests = [Test(reason=f"{why}, so the smooth has no valid test.")] * (3 * len(curves))
    else:
        tests = _judge(
            conclusion, [each for curve in curves for each in _contrasts(conclusion, curve)]
        )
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


def _contrasts(conclusion: Conclusion, fitted: FittedCurve) -> list[_Contrast | None]:
    """Of no effect, of linearity, and of a basis twice as fine."""
    estimate, index = conclusion.estimate, fitted.index
    curve, space = estimate.setup.curves[index], fitted.term.space
    reference = estimate.setup.references[index].columns
    level = int(not curve.centred)
    # A varying coefficient's level is part of its effect; one that is the intercept is not.
    untested = (0 if fitted.smooth.by else level, level + space.lines.shape[1])
    found = [
        _contrast(conclusion, fitted, Basis(reference[:, :count]), reference[:, count:])
        for count in untested
    ]
    chosen = estimate.predictor.layouts[fitted.number].bases[index]
    edf = fitted.share_of(conclusion.edfs).sum()
    count = min(
        2 * round(edf) + 6,
        curve.rows // 4,
        int(conclusion.df_residual) // 4,
        _MOST_FINER + round(edf),
    )
    finer = curve.centre(_finer(fitted, count), estimate.setup.prior.own[index])
    return [*found, _contrast(conclusion, fitted, chosen, finer, least=1e-3)]


def _finer(curve: FittedCurve, count: int) -> Floats:
    """The first waves of a curve's space, or the first Gaussians of a surface's."""
    space = curve.term.space
    if not isinstance(space, SplineGrid):
        return np.eye(space.size)[:, 1 : 1 + 2 * count]
    order = np.arange(2, 2 + count)
    turns, phases = (2 * (order // 2), order % 2 / 2) if space.cyclic else (order - 1, 0.0)
    return np.cos(np.pi * (nodes(space.cells)[2:-2, None] * turns - phases))


def _contrast(
    conclusion: Conclusion, curve: FittedCurve, kept: Basis, tested: Floats, least: float = 1e-9
) -> _Contrast | None:
    estimate = conclusion.estimate
    layouts = list(estimate.predictor.layouts)
    columns = np.concatenate([tested, kept.columns], axis=1)
    layouts[curve.number] = layouts[curve.number].with_basis(
        curve.index, Basis(columns, kept.shrunk)
    )
    working = estimate.solution.working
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
    df = estimate.setup.n - np.count_nonzero(system.ridge[old] == 0) - len(scores)
    if not len(scores) or df < 1:
        return None
    return _Contrast(
        scores, Predictor(working.at.design, tuple(layouts), directions), float(rss), float(df)
    )


def _judge(conclusion: Conclusion, contrasts: list[_Contrast | None]) -> list[Test]:
    usable = [each for each in contrasts if each]
    covariances = iter(_robust_covariances(conclusion, usable))
    nothing = Test(
        reason="z has too few distinct values, or there are too few rows, for this test."
    )
    return [_test(conclusion, each, next(covariances)) if each else nothing for each in contrasts]


def _robust_covariances(conclusion: Conclusion, contrasts: list[_Contrast]) -> list[Floats | None]:
    """Of each contrast's scores, all from one pass."""
    if not conclusion.sandwich or not contrasts:
        return [None] * len(contrasts)
    by_predictor = zip(*(each.directions.tables for each in contrasts), strict=True)
    tables = [[np.hstack(blocks) for blocks in zip(*own, strict=True)] for own in by_predictor]
    meat = conclusion.sandwich.meat(
        tables, np.hstack([each.directions.extra for each in contrasts])
    )
    return [meat[span, span] for span in slices([len(each.scores) for each in contrasts])]


def _test(conclusion: Conclusion, contrast: _Contrast, covariance: Floats | None) -> Test:
    """The F or χ² test of u'u. Under a robust `cov`, its null distribution is matched in mean and
    variance (Rao and Scott, 1984), which holds its size where a Wald test with many terms does not.
    """
    size, count = float(contrast.scores @ contrast.scores), len(contrast.scores)
    if conclusion.sandwich and covariance is not None:
        df = covariance.trace() ** 2 / np.vdot(covariance, covariance)
        return f_test(size / covariance.trace(), df, df * conclusion.sandwich.df)
    if not conclusion.residuals.family.is_quadratic:
        return chi_square_test(size, count)
    return f_test(
        size / count / (max(contrast.rss, 1e-15 * size) / contrast.df_residual),
        count,
        contrast.df_residual,
    )
