"""How much the terms overlap."""

from collections.abc import Sequence

import numpy as np

from plm.arrays import Ints
from plm.cross_products.gram import Gram
from plm.linalg import Cholesky, row_squares
from plm.model.curves import FittedCurve
from plm.results import Figure, figure
from plm.terms.coding import Coding
from plm.terms.layout import Basis, Layout
from plm.terms.linear import Linear


def _slopes(coding: Coding) -> tuple[list[str], Ints]:
    first = int(coding.has_intercept)
    return list(coding.names[first:]), coding.kept[first:]


def inflation(gram: Gram, linear: Linear, coding: Coding) -> tuple[dict[str, Figure], Figure]:
    """Each linear column's VIF = 1/(1 − R²) on the others, and the condition number of all of them,
    centred and scaled. They are `None` for columns that are exactly collinear.
    """
    names, kept = _slopes(coding)
    if not names:
        return {}, None
    spreads = np.sqrt(linear.moments(gram.linear)[1].diagonal()[kept])
    means = gram.linear[0, kept] / gram.weight
    own = gram.linear[kept[:, None], kept] / gram.weight - np.outer(means, means)
    factor = Cholesky(own, 1e-15)
    if not (
        factor.lower.diagonal() ** 2 > 1e-12 * gram.linear.diagonal()[kept] / gram.weight
    ).all():
        return dict.fromkeys(names), None
    # The inverse is taken in the design's own coordinates, where it is well conditioned.
    table = np.zeros((linear.size, len(kept)))
    table[kept] = factor.inverse_root()
    root = linear.in_caller_units(table)[kept] * spreads[:, None]
    strengths = np.linalg.svd(root, compute_uv=False)
    return dict(zip(names, map(figure, row_squares(root)), strict=True)), figure(
        strengths[0] / strengths[-1]
    )


def shares_left(
    gram: Gram, linear: Linear, coding: Coding, bases: Sequence[Basis]
) -> dict[str, Figure]:
    """The share of each linear column's variance that the smooths' variables do not explain."""
    names, kept = _slopes(coding)
    if not bases or not names:
        return {}
    curves = Layout(np.zeros(1, dtype=np.intp), tuple(bases))
    everything = Layout(
        np.arange(linear.size), tuple(Basis(basis.columns[:, :0]) for basis in bases)
    )
    explained = Cholesky(gram.reduce(curves), 1e-11).whiten(gram.reduce(curves, everything))[1:]
    left = linear.moments(gram.linear - explained.T @ explained)[1].diagonal()[kept]
    shares = np.clip(left / linear.moments(gram.linear)[1].diagonal()[kept], 0, 1)
    return dict(zip(names, map(figure, shares), strict=True))


def concurvity(gram: Gram, layout: Layout, curve: FittedCurve) -> Figure:
    """The share of a fitted curve's sum of squares that the other terms could reproduce.

    Under working weights, or on other rows, the curve does not average zero. Where another term
    carries its level, that level is taken out first.
    """
    others, own = layout.without(curve.index), gram.own[curve.index]
    factor = Cholesky(gram.reduce(others) + np.diag(others.ridge))
    pair = np.array([curve.coefficients, curve.term.grid.constant])
    explained = factor.whiten((pair @ gram.cross(curve.index, others)).T)
    totals, shared = pair @ (own @ pair.T), explained.T @ explained
    is_carried = shared[1, 1] > (1 - 1e-6) * totals[1, 1]
    centred = np.array([1, -totals[0, 1] / totals[1, 1] * is_carried])
    total = centred @ totals @ centred
    is_flat = not total > 1e-10 * totals[0, 0]
    return None if is_flat else figure(np.clip(centred @ shared @ centred / total, 0, 1))
