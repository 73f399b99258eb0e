"""The variance guard. Without a penalty, a basis can swing wildly where z has few rows."""

from collections.abc import Iterable

import numpy as np

from plm.arrays import Bools, Floats
from plm.cross_products.gram import Square
from plm.linalg import Cholesky, row_squares
from plm.smoothing.bases.candidates import Candidate
from plm.smoothing.curve import Curve

_LOOSEST = 9.0


def first_to_pass(
    curve: Curve, own: Square, scale: float, ranked: Iterable[Candidate], sums: Floats
) -> int | None:
    """The rank of the best candidate whose ĝ has a variance of at most σ² everywhere in range.

    The bound yields a little where the best candidate within it has a far larger RSS: a curve that
    is uncertain at one edge beats one that is wrong everywhere.
    """
    variances = []
    for candidate in ranked:
        variances.append(_largest_variance(curve, own, scale, candidate) if candidate.size else 0.0)
        if variances[-1] <= 1:
            gains = sums[len(variances) - 1] / sums[: len(variances)]
            return int((variances <= np.minimum(np.maximum(gains**2, 1), _LOOSEST)).argmax())
    return None


def stay_close(curve: Curve, differences: Floats, scale: float, variance: float) -> Bools:
    """Which rivals keep within 3σ of the fit. The others are not pinned down, and say nothing."""
    return (curve.probe(differences) ** 2).max(axis=0) * (scale / curve.rows) <= _LOOSEST * variance  # type: ignore[no-any-return]


def _largest_variance(curve: Curve, own: Square, scale: float, candidate: Candidate) -> float:
    """Of the centred ĝ, in units of σ². `scale` is the total weight of the curve's rows.

    It rests on z alone. Variance that comes from an x that follows z is real, and must show in
    the standard errors instead of pushing the search to a stiffer curve.
    """
    constant = [curve.constant[:, None]] if curve.centred else []
    columns = np.concatenate([*constant, curve.free, candidate.columns], axis=1)
    root = Cholesky(columns.T @ (own @ columns), 1e-13).inverse_root()
    return float((row_squares(curve.probe(columns) @ root).max() * scale - 1) / curve.rows)
