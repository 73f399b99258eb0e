"""Columns that protect β from the search.

The search drops a part of g that some x can stand in for, and β takes the bias. With E[x | z]
among the curve's columns, β rests only on the part of x that z does not explain, as in Robinson
(1988), and ĝ pays one degree of freedom for it.
"""

import math
from dataclasses import replace

import numpy as np

from plm.arrays import Floats
from plm.cross_products.gram import Gram
from plm.linalg import Cholesky, eigen
from plm.smoothing.curve import Curve
from plm.smoothing.partial_residuals import PartialResidualProblem
from plm.terms.layout import Layout
from plm.terms.smooths import SmoothGrid

_MOST_WAVES, _MOST_CONTROLS = 48, 4
_DECAY = 1.5
_SIGNALS = np.exp(np.arange(-1.0, 22.0))
_EVIDENCE = 5.0
"""The fall in −2·log-likelihood that shows that one x follows z."""
_LEAST_SHARE, _MOST_SHARE = 0.01, 0.98
_SATURATED = 0.8
_ROUGH = 4.0


def controls(
    curve: Curve, grid: SmoothGrid, index: int, layout: Layout, gram: Gram, n: int
) -> Floats:
    """Grid × controls: what the layout lacks of E[x | z], for each x that clearly follows z.

    An x that is itself a function of z, such as a jump or a month, has no variation to spare.
    """
    count, first = len(layout.kept), int(0 in layout.kept[:1])
    waves = grid.finer(min(_MOST_WAVES, curve.rows // 5))
    if not curve.climbs or count == first or waves.shape[1] < 2:
        return waves[:, :0]
    waves = waves * np.arange(1, waves.shape[1] + 1) ** -_DECAY
    # Each x less what the other parameters explain, scaled to a sum of squares of 1.
    inverse = Cholesky(gram.reduce(layout) + np.diag(layout.ridge)).solve(
        np.eye(layout.size, count)
    )
    partialled = (inverse / np.sqrt(inverse.diagonal()))[:, first:]
    scores = gram.cross(index, layout) @ partialled
    rest = PartialResidualProblem.of(gram, Layout(layout.kept[:first], layout.bases), index)

    strengths, vectors = eigen(waves.T @ rest.times(waves))
    rights = vectors.T @ (waves.T @ scores)
    ratios = _SIGNALS / (curve.constant @ (gram.plain.own[index] @ curve.constant))
    inflation = 1 + np.outer(ratios, strengths)
    shares = np.minimum(ratios[:, None] / inflation @ rights**2, 1 - 1e-12)
    gains = -max(n - layout.size, 1) * np.log1p(-shares) - np.log(inflation).sum(axis=1)[:, None]
    best, found = gains.argmax(axis=0), []
    for column in np.flatnonzero(gains.max(axis=0) > _EVIDENCE + 2 * math.log(count - first)):
        at = best[column]
        share, edf = shares[at, column], (1 - 1 / inflation[at]).sum()
        mean = waves @ (vectors @ (rights[:, column] * ratios[at] / inflation[at]))
        roughness = replace(rest, score=scores[:, column]).roughness(mean, (1 - share) / n)
        smooth = edf < _SATURATED * len(strengths) and roughness < _ROUGH
        if _LEAST_SHARE < share < _MOST_SHARE and smooth:
            found.append(mean)
    if not found:
        return waves[:, :0]
    means = np.array(found).T
    values, vectors = eigen(means.T @ rest.times(means))
    kept = np.flatnonzero(values > _LEAST_SHARE / 2)[-_MOST_CONTROLS:]
    added = means @ (vectors[:, kept] / np.sqrt(values[kept]))
    # Several x's together, such as all the months, can be a function of z where none is alone.
    left, vectors = eigen(added.T @ PartialResidualProblem.of(gram, layout, index).times(added))
    return np.asarray(added @ vectors[:, left > 1 - _MOST_SHARE] * math.sqrt(gram.weight))
