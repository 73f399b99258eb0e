"""Errors that may be correlated with their neighbours in time (Newey and West, 1987)."""

import numpy as np

from plm import limits
from plm.arrays import Floats
from plm.data.rows import Frame
from plm.data.schema import Schema
from plm.errors import DataError
from plm.inference.covariances.base import Covariance, Scores
from plm.inference.residuals import Tables, lagged
from plm.spec.spec import Spec


class NeweyWest(Covariance):
    name = "hac"
    allows_correlation = True

    def __init__(self, scores: Scores, spec: Spec, schema: Schema) -> None:
        super().__init__(scores, spec, schema)
        self.stated = spec.options.lags
        self.lags = _usual_lags(scores) if self.stated is None else self.stated
        if self.lags >= scores.n:
            raise DataError(
                "too_few_rows",
                f"`lags={self.lags}` needs more than the {scores.n:,} rows there are.",
            )

    @property
    def df(self) -> float:
        """With L lags chosen from the data, Bartlett's window has 3n/2(L + 1)."""
        scores = self.scores
        if self.stated is None:
            return min(1.5 * scores.n / (self.lags + 1), scores.df_residual)
        return scores.df_residual

    @property
    def chosen(self) -> dict[str, int]:
        return {"lags": self.lags}

    def meat(self, tables: Tables, extra: Floats) -> Floats:
        """Σₜ Σᵤ (1 − |t − u|/(L + 1))₊ sₜsᵤ', times n/(n − K).

        The sum is Σ mₜmₜ'/(L + 1), for moving sums m of L + 1 scores.
        """
        window, width, rows = self.lags + 1, extra.shape[1], self.scores.rows
        total, recent = np.zeros((width, width)), np.zeros((window, width))

        def add(scores: Floats) -> None:
            nonlocal recent
            joined = np.concatenate([recent, scores])
            recent = joined[-window:].copy()
            running = joined.cumsum(axis=0, out=joined)
            moving = running[window:] - running[:-window]
            total[:] += moving.T @ moving

        for part in rows.map(lambda part: part):
            for frame in part.chunks(rows.chunk_size):
                add(self.scores.residuals.on(frame).scores(tables, extra))
        add(np.zeros((window, width)))
        return total / window * (self.scores.n / self.scores.df_residual)


def _usual_lags(scores: Scores) -> int:
    """The larger of 4(n/100)^(2/9) and Andrews' (1991) rule for AR(1) residuals."""
    n, residuals = scores.n, scores.residuals
    before = residuals.predecessors(scores.rows)

    def each(frame: Frame) -> Floats:
        now = residuals.on(frame).pearson
        return np.array([now @ lagged(now, frame, before), now @ now])

    joint, squares = scores.rows.total(each)
    rho = min(abs(joint) / max(squares, 1e-300), 0.97)
    andrews = 1.1447 * (n * 4 * rho**2 / (1 - rho**2) ** 2) ** (1 / 3)
    return int(min(max(4 * (n / 100) ** (2 / 9), andrews), n / 4, limits.LAGS))
