"""`cov=auto`: the safe form of the covariance that the design and the residuals call for."""

import math

import numpy as np

from plm.arrays import Floats
from plm.cross_products.groups import group_adder
from plm.data.rows import Frame
from plm.data.schema import Schema
from plm.inference.covariances.base import Classical, Covariance, Scores
from plm.inference.covariances.clustered import Clustered
from plm.inference.covariances.modelled import Modelled, raised
from plm.inference.covariances.newey_west import bartlett, usual_lags
from plm.linalg import row_squares
from plm.noise.correlation import Groups, stated_groups
from plm.noise.lengths import SquaredLengths
from plm.noise.residuals import Tables
from plm.results import Note
from plm.spec.spec import Spec
from plm.terms.layout import combine

_SLIGHT = 0.03
"""Clusters whose leverages sum to less than this hardly pull the fit towards themselves."""
_STEPS = 6
MODEL_FLOOR = 0.7
"""The share of the noise model's variance below which a cluster sandwich is not believed."""


def automatic(scores: Scores, spec: Spec, schema: Schema) -> Covariance:
    if spec.is_penalised or not spec.family.has_likelihood:
        return Classical(scores, spec, schema)
    if spec.cluster:
        return Jackknife(scores, spec, schema)
    shared = scores.noise and scores.noise.correlation
    if times := shared.groups if shared else stated_groups(spec, schema, scores.sample, scores.n):
        return Serial(scores, spec, schema, times)
    return (Modelled if is_variance_free(spec) else Classical)(scores, spec, schema)


def is_variance_free(spec: Spec) -> bool:
    """The mean of a label fixes its variance, unless the rows have weights."""
    family = spec.family
    return family.may_be_overdispersed or family.is_robust or spec.weights is not None


class Serial(Modelled):
    """The noise model's covariance and, for the linear coefficients, at least Newey and West's."""

    name = "hac"
    allows_correlation = True

    def __init__(self, scores: Scores, spec: Spec, schema: Schema, times: Groups) -> None:
        super().__init__(scores, spec, schema)
        shared, self.times = self.noise.correlation, times
        self.lags = usual_lags(times.count, shared.share * shared.rho if shared else 0.0)

    @property
    def df(self) -> float:
        return min(1.5 * self.times.count / (self.lags + 1), self.times.count - 1, super().df)

    @property
    def details(self) -> dict[str, int]:
        return {"lags": self.lags}

    def root(self) -> Floats:
        predictor = self.scores.residuals.predictor
        pairs = zip(predictor.layouts, predictor.spans, strict=True)
        linear = np.concatenate([span.start + np.arange(len(each.kept)) for each, span in pairs])
        if not self.scores.residuals.family.has_residuals:  # The noise model needs residuals.
            linear = np.arange(len(predictor.theta))
        return raised(super().root(), self._root_with(self.observed), linear, lift=True)

    def observed(self, tables: Tables, extra: Floats) -> Floats:
        residuals, times, scores = self.scores.residuals, self.times, self.scores

        def each(frame: Frame) -> Floats:
            rows = residuals.on(frame).scores(tables, extra)
            return np.asarray(group_adder(times(frame), times.count) @ rows)

        factor = scores.n / scores.df_residual * times.count / (times.count - 1)
        return bartlett([scores.rows.total(each)], self.lags) * factor


class Jackknife(Clustered):
    """CR3, from each cluster's left-out estimate (MacKinnon, Nielsen and Webb, 2023)."""

    is_automatic = True

    unseen = Covariance.unseen

    @property
    def warnings(self) -> list[Note]:
        return []

    def root(self) -> Floats:
        """No sandwich can see an effect that rests on one cluster, but the noise model can."""
        if not self.scores.residuals.family.has_residuals:
            return super().root()
        floor = Modelled(self.scores, self.spec, self.schema).root() * math.sqrt(MODEL_FLOOR)
        return raised(self._root_with(self._left_out), floor, np.arange(len(floor)), lift=True)

    def _left_out(self, tables: Tables, extra: Floats) -> Floats:
        """(G − 1)/G · Σ δδ', for (I − A)δ = u, with u and A a cluster's scores and information.

        All clusters are solved together by conjugate gradients, at one pass a step.
        """
        rest = self._sums(tables, extra)
        if self._leverages(tables).max() < _SLIGHT:
            return rest.T @ rest * (self.count / (self.count - 1))
        moves, direction, sizes = np.zeros_like(rest), rest.copy(), row_squares(rest)
        tolerance = 1e-5 * sizes.sum()
        for _ in range(_STEPS):
            applied = (1 + 1e-6) * direction - self._information_times(tables, direction)
            curvatures = np.einsum("gr,gr->g", direction, applied)
            steps = (sizes / np.maximum(curvatures, 1e-300) * (sizes > 1e-9 * tolerance))[:, None]
            moves, rest = moves + steps * direction, rest - steps * applied
            previous, sizes = sizes, row_squares(rest)
            if sizes.sum() < tolerance:
                break
            direction = rest + (sizes / np.maximum(previous, 1e-300))[:, None] * direction
        return moves.T @ moves * ((self.count - 1) / self.count)

    def _leverages(self, tables: Tables) -> Floats:
        """An upper bound on each cluster's. `tables` are those of the information's root."""
        residuals, key, levels = self.scores.residuals, self.key, self.levels
        lengths = SquaredLengths(residuals.predictor.design, tables[0])

        def each(frame: Frame) -> Floats:
            chunk = residuals.on(frame)
            bounds = chunk.information * lengths.bound(chunk.blocks)
            return np.bincount(frame.values[key], bounds, levels).astype(float)

        return self.scores.rows.total(each)

    def _information_times(self, tables: Tables, directions: Floats) -> Floats:
        residuals, key = self.scores.residuals, self.key

        def each(frame: Frame) -> Floats:
            chunk, members = residuals.on(frame), frame.values[key]
            rows = combine(chunk.blocks, tables[0])
            rows *= (np.einsum("nr,nr->n", rows, directions[members]) * chunk.information)[:, None]
            return np.asarray(group_adder(members, len(directions)) @ rows)

        return self.scores.rows.total(each)
