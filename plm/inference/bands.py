"""What a band adds to a curve's variance, beside the covariance of the parameters."""

import math

import numpy as np

from plm.arrays import Floats, Ints
from plm.cross_products.gram import Square
from plm.estimators.alternation import Estimate
from plm.estimators.problem import Problem
from plm.inference.covariances import Scores
from plm.linalg import Cholesky, eigen
from plm.terms.layout import Basis
from plm.terms.spline_grid import nodes

_WIDE_GAP = 0.4
"""Across this share of the axis, the rows on either side say nothing of the curve."""
_SKEW = 1.5
"""The likelihood of log τ is far from normal at few degrees of freedom. Set by simulation."""
_DOUBTED = 2


def allowances(
    problem: Problem, found: Estimate, scores: Scores, multiple: float, variance: float
) -> tuple[tuple[Floats, ...], ...]:
    """For each predictor and curve. The candidates' disagreement counts `multiple` times."""
    predictor, system, forced = found.predictor, found.solution.system, None
    if system.constraints is not None:
        # A basis that cannot lie flat bends elsewhere when it is made monotone, which is bias.
        forced = system.base + Cholesky(system.matrix).solve(system.right) - predictor.theta

    def of_curve(number: int, index: int) -> Floats:
        layout, whole = predictor.layouts[number], predictor.spans[number]
        basis, own = layout.bases[index], problem.cross_products.own[index]
        places = np.arange(whole.start, whole.stop)[layout.spans[index]]
        columns = [found.choices[number][index].disagreement * multiple]
        if basis.shrunk:
            columns += _of_smoothing(scores, basis, places, own)
        if forced is not None:
            columns.append(basis.columns @ forced[places, None])
        fitted = layout.curve(index, predictor.theta[whole])
        return _with_gaps(columns, problem.curves[index].gaps, fitted, own, variance)

    return tuple(
        tuple(of_curve(number, index) for index in range(len(choices)))
        for number, choices in enumerate(found.choices)
    )


def _of_smoothing(scores: Scores, basis: Basis, places: Ints, own: Square) -> list[Floats]:
    """What the prior's size τ adds by being estimated, as in Kass and Steffey (1989).

    With A the smoother of the shrunk parameters, ĝ moves by (H + S)⁻¹Sθ for each unit of log τ,
    whose variance is 2/(tr A² + ½). And τ's mean is above its estimate, so the smoothing bias
    counts 1/(tr A + ½) more, in its two leading directions.
    """
    root, shrunk = scores.information.root, places[-basis.shrunk :]
    pull = root[places] @ root[shrunk].T * scores.information.ridge[shrunk]
    smoother = np.eye(len(shrunk)) - pull[-len(shrunk) :]
    curves = basis.columns @ pull
    moved = curves @ scores.residuals.predictor.theta[shrunk, None]
    bias = curves * np.sqrt(scores.prior_variances[shrunk] / scores.information.ridge[shrunk])
    leading = eigen(bias.T @ (own @ bias))[1][:, -_DOUBTED:]
    return [
        moved * (_SKEW * math.sqrt(2 / (abs(np.vdot(smoother, smoother.T)) + 0.5))),
        bias @ leading / math.sqrt(max(smoother.trace(), 0.0) + 0.5),
    ]


def _with_gaps(
    columns: list[Floats],
    gaps: tuple[tuple[float, float], ...],
    fitted: Floats,
    own: Square,
    variance: float,
) -> Floats:
    """The columns and, for each gap, one more with the curve's spread.

    That spread is √(mean ĝ² + σ²/4), times sin² across the gap, and less in a narrow gap.
    """
    if gaps:
        spread = math.sqrt(fitted @ (own @ fitted) / own.sum() + variance / 4)
        places = nodes(len(fitted) - 3)[2:-2, None]
        low, high = np.array(gaps).T
        arches = np.sin(np.pi * np.clip((places - low) / (high - low), 0, 1)) ** 2
        columns.append(spread * arches * np.minimum((high - low) / _WIDE_GAP, 1))
    found = np.concatenate(columns, axis=1)
    return np.ascontiguousarray(found[:, found.any(axis=0)])
