"""One curve's least-squares problem, with every other parameter solved out."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from plm.arrays import Floats
from plm.cross_products.gram import Gram, Square
from plm.linalg import Cholesky
from plm.terms.layout import Layout

_UNRESOLVED = 5.0
"""Standard deviations by which the residuals' local means must be too large."""


@dataclass(frozen=True)
class PartialResidualProblem:
    """For coefficients θ on the curve's grid, RSS(θ) = rss − 2θ'score + θ'(own − U'U)θ."""

    own: Square
    plain: Square
    """`own` before any effects of groups were solved out. It says where the rows lie."""
    loadings: Floats
    """U: other parameters × grid."""
    score: Floats
    rss: float
    parameters: float
    """How many of the others have no penalty."""

    @classmethod
    def of(cls, gram: Gram, others: Layout, curve: int) -> "PartialResidualProblem":
        ridge = others.ridge
        factor = Cholesky(gram.reduce(others) + np.diag(ridge))
        start = cls(
            gram.own[curve],
            gram.plain.own[curve],
            gram.targets[curve].T[:0],
            gram.targets[curve][:, 0],
            gram.squares[0, 0],
            0,
        )
        return start._remove(
            factor, gram.cross(curve, others), gram.project(others)[:, 0], (ridge == 0).sum()
        )

    def given(self, columns: Floats) -> "PartialResidualProblem":
        """The problem that is left when these columns are fitted too."""
        applied = self.times(columns)
        return self._remove(
            Cholesky(columns.T @ applied), applied, columns.T @ self.score, columns.shape[1]
        )

    def _remove(
        self, factor: Cholesky, cross: Floats, right: Floats, count: int
    ) -> "PartialResidualProblem":
        loadings, explained = factor.whiten(cross.T), factor.whiten(right)
        return replace(
            self,
            loadings=np.concatenate([self.loadings, loadings]),
            score=self.score - explained @ loadings,
            rss=float(self.rss - explained @ explained),
            parameters=self.parameters + count,
        )

    def adjusted(self, changes: Floats, free: Floats) -> Floats:
        """Changes to the curve, with the free columns refitted to make up for them."""
        applied = self.times(free)
        return changes - free @ Cholesky(free.T @ applied).solve(applied.T @ changes)

    def times(self, columns: Floats) -> Floats:
        product: Floats = self.own @ columns
        product -= self.loadings.T @ (self.loadings @ columns)
        return product

    def has_finer_structure(self, fitted: Floats, variance: float) -> bool:
        """Whether the residuals still move together at the scale of the grid's cells.

        A curve of many cycles looks like noise to every coarse candidate, so the ladder alone
        would never climb to it. The statistic is Σ rᵢ²/Gᵢᵢ, for the residuals' scores r.
        """
        if not isinstance(self.own, csr_array):
            return False
        diagonal = self.own.diagonal()
        inverse = np.divide(
            1, diagonal, out=np.zeros(len(diagonal)), where=diagonal > 1e-6 * diagonal.mean()
        )
        excess = (self.score - self.times(fitted)) ** 2 @ inverse / variance - np.count_nonzero(
            inverse
        )
        rows = inverse.repeat(np.diff(self.own.indptr))
        spread = math.sqrt(2 * (self.own.data**2 * rows) @ inverse[self.own.indices])
        return bool(excess > _UNRESOLVED * spread)


@dataclass(frozen=True)
class Noise:
    """What the criteria need to know of the errors."""

    n: int
    known: bool
    """The working residuals have variance 1, as in every family but the Gaussian."""
    floor: float
    """Sums of squares below this are rounding error."""
    mean_weight: float

    def misfit(self, rss: Floats, df: float) -> Floats:
        """−2·log-likelihood, up to a constant: df·log(RSS/df), or RSS where the scale is known."""
        return (
            rss
            if self.known
            else df * np.log(np.maximum(rss, self.floor) / (df * self.mean_weight))
        )


def akaike_weights(deviances: Floats) -> Floats:
    weights = np.exp((deviances.min() - deviances) / 2)
    return weights / weights.sum()  # type: ignore[no-any-return]
