"""The scales on which a penalty or gradient descent sees the linear columns."""

import numpy as np

from plm.arrays import Floats
from plm.estimators.problem import Problem
from plm.linalg import Cholesky
from plm.terms.extents import extent_by_cell
from plm.terms.layout import Layout


def column_scales(problem: Problem, kind: str) -> tuple[Floats, Floats]:
    """For each linear column as the caller gave it: the value that becomes 0, and the unit."""
    linear, gram = problem.design.linear, problem.cross_products
    if kind == "none":
        return np.zeros(linear.size), np.ones(linear.size)
    if kind == "minmax":
        lows, highs = (
            [np.zeros(1), problem.numbers.low[:-1]],
            [np.ones(1), problem.numbers.high[:-1]],
        )
        for factor in linear.factors:
            cells = extent_by_cell(problem.rows, factor)
            lows.append(np.minimum(cells.low, 0) if factor.numbers else np.zeros(factor.size))
            highs.append(np.maximum(cells.high, 0) if factor.numbers else np.ones(factor.size))
        zero = np.concatenate(lows)
        unit = np.concatenate(highs) - zero
    else:
        zero, covariance = linear.moments(gram.linear)
        unit = np.sqrt(np.maximum(covariance.diagonal(), 0))
    zero[0] = 0
    return zero, np.where(unit > 1e-13 * np.abs(zero), unit, 1.0)


def descent_scaling(problem: Problem, kind: str, layout: Layout) -> Floats:
    """The matrix that turns coefficients of scaled columns into the fit's own parameters."""
    kept, count = layout.kept, len(layout.kept)
    zero, unit = column_scales(problem, kind)
    to_caller = np.diag(1 / unit[kept])
    if problem.coding.has_intercept:
        to_caller[0] = np.append(1, -zero[kept[1:]] / unit[kept[1:]])
    from_own = problem.design.linear.in_caller_units(layout.linear(problem.design, np.eye(count)))[
        kept
    ]
    scaling = np.zeros((layout.size, layout.size))
    scaling[:count, :count] = np.linalg.solve(from_own, to_caller)
    # A curve's columns have no units of the caller's, and are made orthonormal.
    matrix = problem.cross_products.reduce(layout) / problem.cross_products.weight
    for span in layout.spans:
        scaling[span, span] = Cholesky(matrix[span, span]).inverse_root()
    return scaling
