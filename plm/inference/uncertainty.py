"""What a model keeps in order to give standard errors, bands and intervals."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import chdtri, fdtri, ndtri, stdtrit

from plm.arrays import Floats
from plm.linalg import eigen
from plm.noise.variance import VarianceFunction
from plm.terms.groups import GroupSpread

_DRAWS = 4_000


@dataclass(frozen=True)
class Uncertainty:
    root: Floats
    """F, for FF' the covariance of the parameters."""
    allowances: tuple[tuple[Floats, ...], ...]
    """For each predictor and curve: columns whose squares are the variance that the search adds."""
    variance: float
    """Of a new observation with weight 1."""
    mean_weight: float
    df: float | None
    """Of the t distribution, or `None` for the normal."""
    variance_function: VarianceFunction = VarianceFunction()  # noqa: RUF009  Frozen.
    """What multiplies `variance` for each new observation."""
    quantiles: Floats | None = None
    """Of the standardised residuals, where they are not normal."""
    groups: GroupSpread | None = None
    noise_df: float | None = None
    """Of `variance`, where that is better known than `df` says."""

    def critical(self, level: float, df: float | None = None) -> float:
        share, df = min((1 + level) / 2, 1 - 1e-15), df or self.df
        return float(ndtri(share) if df is None else stdtrit(df, share))

    def simultaneous(self, rows: Floats, level: float, as_format_1: bool = False) -> float:
        """c with P(|rowᵢ·u| ≤ cs‖rowᵢ‖ for all i) = level, for normal u and s² = χ²/df.

        Seeded draws give it for s = 1. Their largest square is close to a multiple of a χ² on k
        degrees of freedom, so s turns that into an F on k and df. Format 1 took k as 1.
        """
        norms = np.linalg.norm(rows, axis=1)
        if not norms.any():
            return 0.0
        directions = _principal(rows[norms > 0] / norms[norms > 0, None]).astype(np.float32)
        largest = np.abs(directions @ _draws(directions.shape[1])).max(axis=0)
        normal = float(np.sort(largest)[min(int(level * _DRAWS), _DRAWS - 1)])
        if self.df is not None:
            squares, share = largest.astype(float) ** 2, min(max(level, 1e-9), 1 - 1e-15)
            k = 1.0 if as_format_1 else 2 * squares.mean() ** 2 / squares.var()
            normal *= float(np.sqrt(k * fdtri(k, self.df, share) / chdtri(k, 1 - share)))
        return max(normal, self.critical(level))


def _principal(rows: Floats) -> Floats:
    """The rows on their principal axes, so that draws mean the same however they were turned."""
    values, vectors = eigen(rows.T @ rows)
    turned = rows @ vectors[:, values > 1e-6 * values[-1]][:, ::-1]
    return np.copysign(1, np.cos(np.arange(len(rows)) ** 1.5) @ turned) * turned  # type: ignore[no-any-return]


def _draws(count: int) -> Floats:
    return _normals(-(-count // 32) * 32)[:count]


@lru_cache(maxsize=4)
def _normals(count: int) -> Floats:
    return np.random.default_rng(0).standard_normal((count, _DRAWS), dtype=np.float32)  # type: ignore[return-value]
