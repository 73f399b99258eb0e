"""The bread of a robust family's sandwich: how fast the summed scores ψ change with the parameters.

Their derivative at the estimate rests on the few rows near the fit, and one far-off x among those
can rule it. The secant across each row's own interval is steady, and follows the noise's scale
without a model of it (induced smoothing; Brown and Wang, 2005).
"""

from dataclasses import dataclass, replace

import numpy as np

from plm.arrays import Floats
from plm.cross_products.gram import Gram
from plm.cross_products.sums import BlockSums, add_rows
from plm.data.rows import Frame
from plm.estimators.problem import Problem
from plm.estimators.working import System
from plm.linalg import Cholesky, row_squares
from plm.noise.lengths import SquaredLengths
from plm.noise.residuals import Chunk, Residuals

_MOST_PASSES, _SETTLED, _MOST_FALL = 4, 1.5, 4.0
_LEAST_BALANCE = 0.5


@dataclass(frozen=True)
class SecantResiduals(Residuals):
    """Its chunks' `information` is each row's weight in the bread."""

    plain: SquaredLengths
    """Of the inverse of the expected information."""
    spread: SquaredLengths
    """The variance of η, over `scale`."""
    scale: float
    """σ: the weighted root mean square of the Pearson residuals."""
    mean_leverage: float
    balance: float = 1.0
    """4ab/(a + b)², for the rises a and b of all the scores in the two halves of the step.

    The secant is their mean. Their harmonic mean is nearer the slope where one half reaches from a
    tail into the bulk, and it is what the spacing of quantiles gives.
    """

    def on(self, frame: Frame, number: int = 0) -> Chunk:
        chunk = super().on(frame, number)
        y, plain = frame.values[self.response], replace(chunk)
        chunk.sensitivity = lambda: self.balance * self._secant(y, plain)[0]
        return chunk

    def sums(self, frame: Frame) -> tuple[BlockSums, Floats]:
        """The bread before any `balance`, and the two rises."""
        chunk = super().on(frame)
        slopes, rises = self._secant(frame.values[self.response], chunk)
        weights = np.ones(len(frame)) if chunk.weights is None else chunk.weights
        add_rows(sums := BlockSums(), chunk.blocks, chunk.eta[:0], slopes * weights)
        return sums, rises @ weights

    def _secant(self, y: Floats, chunk: Chunk) -> tuple[Floats, Floats]:
        """(ψ(r + δ) − ψ(r − δ))/2δ, for r left out of the fit, and δ a few standard errors of η.

        A row of leverage h near 1 has no residual to go by, so h² of it is the mean curvature.
        """
        plain = self.plain(chunk.blocks)
        spread = np.sqrt(plain if self.spread is self.plain else self.spread(chunk.blocks))
        leverage = np.clip(chunk.precision * plain, 1e-12, 1.0)
        reach, factor = self.family.secant(leverage, self.mean_leverage)
        centre = chunk.eta - chunk.pearson * spread * np.sqrt(leverage)
        step = np.maximum(reach * self.scale * spread, 1e-300)
        above, middle, below = (
            self.family.derivatives(y, eta, self.predictor.extra, chunk.weights).gradient[0]
            for eta in (centre - step, centre, centre + step)
        )
        own = factor * (above - below) / (2 * step)
        rises = np.array([above - middle, middle - below])
        return own + leverage**2 * (chunk.curvature - own), rises


def with_bread(problem: Problem, residuals: Residuals, system: System) -> tuple[Residuals, System]:
    """The intervals and the bread B depend on each other, through V = σ²B⁻¹HB⁻¹, so take turns."""
    sample = residuals.on(problem.sample())
    scale = float(np.sqrt(np.average(sample.pearson**2, weights=sample.weights)))
    if not scale:
        return residuals, system
    expected = Cholesky(system.matrix)
    root = expected.inverse_root()
    edf = len(root) - float(system.ridge @ row_squares(root))
    plain, ridge, last = residuals.lengths(root), np.diag(system.ridge), expected
    at, spread = residuals.predictor, plain
    for _ in range(_MOST_PASSES):
        found = SecantResiduals(
            **vars(residuals),
            plain=plain,
            spread=spread,
            scale=scale,
            mean_leverage=max(edf, 1.0) / problem.n,
        )
        sums, (a, b) = problem.rows.total(found.sums)
        balance = max(4 / (a / b + 2 + b / a) if min(a, b) > 0 else 0.0, _LEAST_BALANCE)
        matrix = balance * Gram(at.design, sums).reduce(at.layouts[0]) + ridge
        ratios, vectors = np.linalg.eigh(last.whiten(last.whiten(matrix).T))
        # Outliers' secants are negative, so a direction with few rows could lose everything.
        half = last.lower @ vectors * np.sqrt(np.maximum(ratios, 1 / _MOST_FALL))
        bread = half @ half.T
        if ratios[0] > 1 / _SETTLED and ratios[-1] < _SETTLED:
            break
        last = Cholesky(bread)
        spread = residuals.lengths(last.solve(expected.lower))
    return replace(found, balance=balance), replace(system, hessian=bread - ridge)
