"""One curve's least-squares problem, with every other parameter solved out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from plm.arrays import Floats
from plm.cross_products.gram import Gram, Square
from plm.linalg import Cholesky
from plm.terms.layout import Layout

UNRESOLVED = 5.0
"""The `roughness` from which a finer grid is tried."""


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

    def information(self, columns: Floats, spans: Sequence[slice] = (slice(None),)) -> list[Floats]:
        """T'(own − U'U)T, for T each span of the columns."""
        applied, loaded = self.own @ columns, self.loadings @ columns
        return [
            columns[:, span].T @ applied[:, span] - loaded[:, span].T @ loaded[:, span]
            for span in spans
        ]

    def roughness(self, fitted: Floats, variance: float) -> float:
        """By how many standard deviations the residuals move together within the grid's cells.

        A curve of many cycles looks like noise to every coarse candidate, so the ladder alone
        would never climb to it. The statistic is Σ rᵢ²/Gᵢᵢ, for the residuals' scores r.
        """
        if not (isinstance(self.plain, csr_array) and isinstance(self.own, csr_array | np.ndarray)):
            return 0.0
        diagonal = self.own.diagonal()
        inverse = np.divide(
            1, diagonal, out=np.zeros(len(diagonal)), where=diagonal > 1e-6 * diagonal.mean()
        )
        excess = (self.score - self.times(fitted)) ** 2 @ inverse / variance - np.count_nonzero(
            inverse
        )
        if isinstance(self.own, np.ndarray):  # Effects of groups have been solved out.
            return float(excess / math.sqrt(2 * inverse @ self.own**2 @ inverse))
        rows = inverse.repeat(np.diff(self.own.indptr))
        spread = math.sqrt(2 * (self.own.data**2 * rows) @ inverse[self.own.indices])
        return float(excess / spread)


@dataclass(frozen=True)
class ErrorScale:
    """What the criteria need to know of the errors."""

    n: int
    floor: float
    """Sums of squares below this are rounding error."""
    mean_weight: float

    least: float = 0.0
    """The family's own scale, if it has one. The estimate is never below it."""
    is_known: bool = False
    """The scale is `least`, whatever the residuals."""
    inflation: float = 1.0

    def variance(self, rss: float) -> float:
        """Of a working residual with weight 1."""
        return self.inflation * (self.least if self.is_known else max(rss / self.n, self.least))

    def misfit(self, rss: Floats, df: float) -> Floats:
        """−2·log-likelihood up to a constant, at the likeliest scale: df·log(RSS/df) if free."""
        if self.is_known:
            return rss / (self.least * self.inflation)
        mean = np.maximum(rss, self.floor) / df
        if not self.least:
            return df / self.inflation * np.log(mean / self.mean_weight)
        ratio = mean / self.least
        return df / self.inflation * np.where(ratio < 1, ratio, 1 + np.log(ratio))


def akaike_weights(deviances: Floats) -> Floats:
    weights = np.exp((deviances.min() - deviances) / 2)
    return weights / weights.sum()  # type: ignore[no-any-return]
