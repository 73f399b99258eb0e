"""Tests that many columns have no effect, on bases fixed before the search."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import chdtrc, fdtrc

from plm.arrays import Floats
from plm.estimators.problem import Problem
from plm.inference.covariances import Covariance
from plm.inference.covariances.modelled import Modelled
from plm.linalg import eigen
from plm.results import Test, figure
from plm.smoothing.bases import bspline
from plm.terms.design import slices
from plm.terms.layout import Predictor
from plm.terms.spline_grid import SplineGrid, nodes, tabulate

FINER_KNOTS = (15, 45)
"""Each curve's reference basis has 5."""
LEAST_SHARE = 1e-9
"""Of its sum of squares, that a direction must keep to count as independent of the others."""
_LARGEST_P = 0.99
"""A p-value near 1 would otherwise cancel any evidence in the Cauchy combination."""


def chi_square_test(statistic: float, df: float) -> Test:
    return Test(figure(statistic), figure(chdtrc(df, max(statistic, 0.0))), [float(df)])


def f_test(statistic: float, df: float, df_residual: float) -> Test:
    return Test(
        figure(statistic),
        figure(fdtrc(df, df_residual, max(statistic, 0.0))),
        [float(df), float(df_residual)],
    )


def independent_directions(matrix: Floats, scales: Floats, least: float) -> Floats:
    """Q with Q'AQ = I, leaving out directions whose share of `scales` is below `least`."""
    norms = np.sqrt(np.maximum(scales, 1e-300))
    values, vectors = eigen(matrix / norms[:, None] / norms)
    return vectors[:, values > least] / np.sqrt(values[values > least]) / norms[:, None]


def finer_basis(problem: Problem, index: int, knots: int) -> Floats | None:
    """A cubic spline on even knots, or a surface's first functions. `None` with too few rows."""
    curve, grid = (
        problem.curves[index],
        problem.design.smooths[problem.design.curves[index][0]].grid,
    )
    own = problem.cross_products.plain.own[index]
    if isinstance(grid, SplineGrid):
        columns = _splines(grid.cells, grid.cyclic, knots)
        masses = (own @ curve.constant) @ columns
        columns = columns[:, masses > 1e-6 * masses.mean()]
    else:
        columns = grid.finer(knots)
    spare = min(curve.rows, problem.n - len(problem.coding.kept))
    return curve.centre(columns, own) if 4 * columns.shape[1] <= spare else None


@lru_cache(maxsize=16)
def _splines(cells: int, cyclic: bool, knots: int) -> Floats:
    centers = bspline.equispaced(knots, cyclic, penalised=False)
    return tabulate(bspline.evaluate(nodes(cells), centers, centers[:0], cyclic))


@dataclass(frozen=True)
class Hypothesis:
    """Some orthonormal combinations of a contrast's scores, and the fit that includes them."""

    turn: Floats
    rss: float
    df_residual: float


@dataclass(frozen=True)
class Contrast:
    """Scores u that classically are independent, with variance σ², if their columns do nothing."""

    scores: Floats
    directions: Predictor
    """Its parameters are a matrix: the combinations of the rows' gradients that give the scores."""
    bias: Floats
    """What the shrinkage of other curves adds to the scores' covariance."""


class ScoreTests:
    """The tests of several contrasts, from one pass over the rows for each covariance."""

    def __init__(self, covariance: Covariance, contrasts: Sequence[Contrast]) -> None:
        self._covariance, self._contrasts = covariance, contrasts
        self._spans = slices([len(each.scores) for each in contrasts])
        self._meats: list[tuple[Floats, float]] = []
        if not covariance.is_robust or not contrasts:
            return
        by_predictor = zip(*(each.directions.tables for each in contrasts), strict=True)
        tables = [[np.hstack(blocks) for blocks in zip(*own, strict=True)] for own in by_predictor]
        extra = np.hstack([each.directions.extra for each in contrasts])
        self._meats = [(judge.variance(tables, extra), df) for judge, df in judges(covariance)]

    def test(self, number: int, hypothesis: Hypothesis) -> Test:
        contrast, span, turn = self._contrasts[number], self._spans[number], hypothesis.turn
        size, count = float(np.sum((contrast.scores @ turn) ** 2)), turn.shape[1]
        if self._meats:
            return weakest(
                [
                    matched_f(size, turn.T @ (meat[span, span] + contrast.bias) @ turn, df)
                    for meat, df in self._meats
                ]
            )
        if not self._covariance.scores.residuals.family.has_scale:
            return chi_square_test(size, count)
        variance = max(hypothesis.rss, 1e-15 * size) / hypothesis.df_residual
        return f_test(size / count / variance, count, hypothesis.df_residual)


def judges(covariance: Covariance) -> list[tuple[Covariance, float]]:
    """The covariances under each of which a test must hold, with their degrees of freedom.

    Residuals lack the correlated noise that the fit has followed, so a sandwich of them is too
    small in just the directions that a smooth has. The noise model's covariance is not.
    """
    scores, df = covariance.scores, covariance.df
    shared = scores.noise.correlation if scores.noise else None
    is_plain = not (covariance.spec.formula.groupings or covariance.spec.formula.instruments)
    is_correlated = shared or covariance.allows_correlation
    if isinstance(covariance, Modelled) or not (is_plain and is_correlated):
        return [(covariance, df)]
    modelled = Modelled(scores, covariance.spec, covariance.schema)
    return [(covariance, df), (modelled, min(df, shared.groups.count - 1) if shared else df)]


def matched_f(size: float, meat: Floats, df_residual: float) -> Test:
    """F = u'u/tr Ω, on (tr Ω)²/tr Ω² degrees of freedom (Rao and Scott, 1984).

    Matching the mean and variance of u'u holds the size where a Wald test of many terms does not.
    """
    total = meat.trace()
    return f_test(size / total, 1 / np.sum((meat / total) ** 2), df_residual)


def weakest(tests: Sequence[Test]) -> Test:
    return max(tests, key=lambda test: -1 if test.p_value is None else test.p_value)


def cauchy(tests: Sequence[Test], count: int = 0) -> Test:
    """The strongest test, with the p-value of the mean of tan π(½ − p) (Liu and Xie, 2020).

    That holds its size however the tests depend on each other. `count` includes any not made.
    """
    valid = [(test.p_value, test) for test in tests if test.p_value is not None]
    count = max(count, len(valid))
    if count < 2 or not valid:
        return valid[0][1] if valid else tests[0]
    mean = sum(1 / math.tan(math.pi * min(max(p, 1e-300), _LARGEST_P)) for p, _ in valid) / count
    least, best = min(valid, key=lambda pair: pair[0])
    return Test(best.statistic, least and math.atan2(1, mean) / math.pi, best.df)
