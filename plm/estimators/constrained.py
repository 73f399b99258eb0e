"""Least squares under linear inequalities, for monotone curves."""

import numpy as np

from plm.arrays import Floats
from plm.linalg import Cholesky


def nearest_feasible(theta: Floats, factor: Cholesky, constraints: Floats) -> Floats:
    """The point with Aθ ≥ 0 that is nearest to `theta` in the metric H = LL'.

    It is θ + H⁻¹A'μ, for the μ ≥ 0 that minimises ‖L⁻¹A'μ + L'θ‖: a non-negative least squares.
    """
    from scipy.optimize import nnls  # Slow to import, and seldom needed.

    if (constraints @ theta >= 0).all():
        return theta
    normals = factor.whiten(constraints.T)
    lengths = np.linalg.norm(normals, axis=0)
    normals = normals[:, lengths > 0] / lengths[lengths > 0]
    multipliers = nnls(normals, -factor.lower.T @ theta, maxiter=100 * len(theta) + 1000)[0]
    return theta + factor.solve(factor.lower @ (normals @ multipliers))
