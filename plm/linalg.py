"""Thin LAPACK calls. The search makes hundreds on tiny matrices, where wrappers cost the most."""

import numpy as np
from scipy.linalg import lapack

from plm.arrays import Floats
from plm.errors import FitError


class Cholesky:
    """A = LL', for A positive semi-definite. A singular A gets the least ridge that suffices."""

    lower: Floats

    def __init__(self, matrix: Floats, jitter: float = 0.0) -> None:
        while jitter < 1e-3:
            shifted = matrix
            if jitter:
                diagonal = matrix.diagonal()
                shifted = matrix + np.diag(jitter * np.where(diagonal > 0, diagonal, 1.0))
            self.lower, failed = lapack.dpotrf(shifted, lower=1) if len(matrix) else (matrix, 0)
            if not failed:
                return
            jitter = max(1e-13, 100 * jitter)
        raise FitError(
            "ill_conditioned", "The equations cannot be solved. Rescale extreme columns or weights."
        )

    def whiten(self, right: Floats) -> Floats:
        """L⁻¹ right."""
        return lapack.dtrtrs(self.lower, right, lower=1)[0] if right.size else right

    def solve(self, right: Floats) -> Floats:
        """A⁻¹ right."""
        return lapack.dpotrs(self.lower, right, lower=1)[0] if right.size else right

    def inverse_root(self) -> Floats:
        """F with FF' = A⁻¹."""
        return lapack.dtrtri(self.lower, lower=1)[0].T if self.lower.size else self.lower


def eigen(matrix: Floats) -> tuple[Floats, Floats]:
    """Ascending eigenvalues, none below 0, and eigenvectors of a positive semi-definite matrix."""
    values, vectors = np.linalg.eigh(matrix)
    return np.maximum(values, 0.0), vectors


def square_root(matrix: Floats) -> Floats:
    """F with FF' = A, for A positive semi-definite, accurate whatever the scales of its rows."""
    scale = np.sqrt(np.maximum(matrix.diagonal(), 1e-300))
    values, vectors = eigen(matrix / scale[:, None] / scale)
    return scale[:, None] * vectors * np.sqrt(values)


def row_squares(matrix: Floats) -> Floats:
    return np.einsum("ij,ij->i", matrix, matrix)  # type: ignore[no-any-return]
