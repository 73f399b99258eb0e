"""Errors that may be correlated in any way within clusters."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csc_array

from plm import limits
from plm.arrays import Floats
from plm.data.rows import Frame
from plm.data.schema import Schema
from plm.errors import DataError, LimitError, quoted
from plm.inference.covariances.base import Covariance, Scores
from plm.noise.residuals import Tables
from plm.results import Note
from plm.spec.spec import Spec
from plm.terms.extents import level_counts

_FEW = 20


class Clustered(Covariance):
    name = "cluster"
    allows_correlation = True

    def __init__(self, scores: Scores, spec: Spec, schema: Schema) -> None:
        super().__init__(scores, spec, schema)
        assert spec.cluster is not None
        self.key = spec.cluster.key
        self.levels = len(schema.levels[self.key])
        self.count = int(np.count_nonzero(level_counts(scores.rows, self.key, self.levels)))
        if self.count < 2:
            raise DataError(
                "too_few_clusters",
                f"Column {quoted(spec.cluster.name)} names 1 cluster; `cov=cluster` needs at "
                "least 2.",
            )

    @property
    def df(self) -> float:
        return self.count - 1

    @property
    def details(self) -> dict[str, int]:
        return {"clusters": self.count}

    @property
    def warnings(self) -> list[Note]:
        message = f"With only {self.count} clusters, the intervals are likely to be too narrow."
        return [Note("few_clusters", message)] if self.count < _FEW else []

    def meat(self, tables: Tables, extra: Floats) -> Floats:
        """Σ over clusters of (Σ sᵢ)(Σ sᵢ)', with Stata's factor.

        That is G/(G − 1), and for least squares also (n − 1)/(n − K).
        """
        scores, factor = self.scores, self.count / (self.count - 1)
        if scores.residuals.family.is_least_squares:
            factor *= (scores.n - 1) / scores.df_residual
        sums = self._sums(tables, extra)
        return sums.T @ sums * factor

    def _sums(self, tables: Tables, extra: Floats) -> Floats:
        residuals, key, shape = self.scores.residuals, self.key, (self.levels, extra.shape[1])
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

        return self.scores.rows.reduce(step)
