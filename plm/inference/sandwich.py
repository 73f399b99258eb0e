"""Robust covariances: the variance of the summed scores, under each `cov`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array

from plm import limits
from plm.arrays import Floats
from plm.data.rows import Frame
from plm.errors import DataError, LimitError, quoted
from plm.estimators.setup import Setup
from plm.inference.residuals import Residuals, Tables, lagged
from plm.terms.extents import level_counts

_LEVERAGE_POWERS = {"hc2": 0.5, "hc3": 1.0}


@dataclass(frozen=True)
class Sandwich:
    setup: Setup
    residuals: Residuals
    root: Floats
    """F, for FF' the inverse of the normal equations."""
    df_residual: float

    def meat(self, tables: Tables, extra: Floats) -> Floats:
        """The covariance of the summed scores along r directions, with its small-sample factor."""
        cov, n = self.setup.spec.options.cov, self.setup.n
        if cov == "cluster":
            # Stata's factor: G/(G − 1), and for least squares also (n − 1)/(n − K).
            factor = (n - 1) / self.df_residual if self.residuals.family.is_quadratic else 1.0
            return self._by_cluster(tables, extra) * (factor * self.clusters / (self.clusters - 1))
        if cov == "hac":
            return self._newey_west(tables, extra) * (n / self.df_residual)
        return self._by_row(tables, extra) * (n / self.df_residual if cov == "hc1" else 1.0)

    @property
    def df(self) -> float:
        """Of t. With L lags chosen from the data, Bartlett's window has 3n/2(L + 1)."""
        options = self.setup.spec.options
        if options.cov == "hac" and options.lags is None:
            return min(1.5 * self.setup.n / (self.lags + 1), self.df_residual)
        return self.clusters - 1 if options.cov == "cluster" else self.df_residual

    def _by_row(self, tables: Tables, extra: Floats) -> Floats:
        """Σ sᵢsᵢ'/(1 − hᵢ)^δ, with δ = 1 for HC2, 2 for HC3 and 0 otherwise."""
        residuals, power = self.residuals, _LEVERAGE_POWERS.get(self.setup.spec.options.cov)
        lengths = residuals.lengths(self.root) if power else None

        def each(frame: Frame) -> Floats:
            chunk = residuals.on(frame)
            scores = chunk.scores(tables, extra)
            if power and lengths:
                # A row with leverage 1 has no residual, and says nothing of its variance.
                room = 1 - chunk.leverage(lengths)
                scores *= np.where(room > 1e-8, np.maximum(room, 1e-8) ** -power, 0.0)[:, None]
            return scores.T @ scores

        return self.setup.rows.total(each)

    @cached_property
    def clusters(self) -> int:
        cluster = self.setup.spec.cluster
        assert cluster is not None
        size = len(self.setup.schema.levels[cluster.key])
        count = int(np.count_nonzero(level_counts(self.setup.rows, cluster.key, size)))
        if count < 2:
            raise DataError(
                "too_few_clusters",
                f"Column {quoted(cluster.name)} names 1 cluster; `cov=cluster` needs at least 2.",
            )
        return count

    def _by_cluster(self, tables: Tables, extra: Floats) -> Floats:
        """Σ over clusters of (Σ sᵢ)(Σ sᵢ)'."""
        assert self.setup.spec.cluster is not None
        residuals, key = self.residuals, self.setup.spec.cluster.key
        shape = len(self.setup.schema.levels[key]), extra.shape[1]
        if shape[0] * shape[1] > limits.SUMMARY_CELLS:
            raise LimitError(
                "model_too_large",
                f"{shape[0]:,} clusters times {shape[1]:,} parameters is past the limit of "
                f"{limits.SUMMARY_CELLS:,}. Use larger clusters, or `cov=hc1`.",
            )

        def step(chunks: Iterator[Frame]) -> Floats:
            sums = np.zeros(shape)
            for frame in chunks:
                present, members = np.arange(shape[0]), frame.values[key]
                if len(present) > len(frame):
                    present, members = np.unique(members, return_inverse=True)
                entries = np.ones(len(frame)), members, np.arange(len(frame) + 1)
                adder = csc_array(entries, shape=(len(present), len(frame)))
                sums[present] += np.asarray(adder @ residuals.on(frame).scores(tables, extra))
            return sums

        sums = self.setup.rows.reduce(step)
        return sums.T @ sums

    @cached_property
    def lags(self) -> int:
        """The larger of 4(n/100)^(2/9) and Andrews' (1991) rule for AR(1) residuals."""
        n, residuals, rows = self.setup.n, self.residuals, self.setup.rows
        if (stated := self.setup.spec.options.lags) is not None:
            if stated >= n:
                raise DataError(
                    "too_few_rows", f"`lags={stated}` needs more than the {n:,} rows there are."
                )
            return stated
        before = residuals.predecessors(rows)

        def each(frame: Frame) -> Floats:
            now = residuals.on(frame).pearson
            return np.array([now @ lagged(now, frame, before), now @ now])

        joint, squares = rows.total(each)
        rho = min(abs(joint) / max(squares, 1e-300), 0.97)
        andrews = 1.1447 * (n * 4 * rho**2 / (1 - rho**2) ** 2) ** (1 / 3)
        return int(min(max(4 * (n / 100) ** (2 / 9), andrews), n / 4, limits.LAGS))

    def _newey_west(self, tables: Tables, extra: Floats) -> Floats:
        """Σₜ Σᵤ (1 − |t − u|/(L + 1))₊ sₜsᵤ' = Σ mₜmₜ'/(L + 1), for moving sums m of L + 1 s."""
        window, width = self.lags + 1, extra.shape[1]
        total, recent = np.zeros((width, width)), np.zeros((window, width))

        def add(scores: Floats) -> None:
            nonlocal recent
            joined = np.concatenate([recent, scores])
            recent = joined[-window:].copy()
            running = joined.cumsum(axis=0, out=joined)
            moving = running[window:] - running[:-window]
            total[:] += moving.T @ moving

        rows = self.setup.rows
        for part in rows.map(lambda part: part):
            for frame in part.chunks(rows.chunk_size):
                add(self.residuals.on(frame).scores(tables, extra))
        add(np.zeros((window, width)))
        return total / window
