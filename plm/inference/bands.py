"""What a band adds to a curve's variance, beside the covariance of the parameters."""

import math

import numpy as np

from plm.arrays import Floats
from plm.cross_products.gram import Square
from plm.terms.spline_grid import nodes

_WIDE_GAP = 0.4
"""Across this share of the axis, the rows on either side say nothing of the curve."""


def allowance(
    disagreement: Floats,
    gaps: tuple[tuple[float, float], ...],
    fitted: Floats,
    own: Square,
    variance: float,
) -> Floats:
    """Columns whose squares are the candidates' disagreement and, in each gap, the curve's spread.

    That spread is √(mean ĝ² + σ²/4), times sin² across the gap, and less in a narrow gap.
    """
    columns = [disagreement]
    if gaps:
        spread = math.sqrt(fitted @ (own @ fitted) / own.sum() + variance / 4)
        places = nodes(len(fitted) - 3)[2:-2, None]
        low, high = np.array(gaps).T
        arches = np.sin(np.pi * np.clip((places - low) / (high - low), 0, 1)) ** 2
        columns.append(spread * arches * np.minimum((high - low) / _WIDE_GAP, 1))
    found = np.concatenate(columns, axis=1)
    return np.ascontiguousarray(found[:, found.any(axis=0)])
