"""Covariances that use the fit's noise model where the residuals alone would mislead.

Residuals lack whatever noise the fit has followed: all of it at a leverage of 1, and the slow part
of it beside a curve. A sandwich of residuals is then too small.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from plm.arrays import Floats, Ints
from plm.cross_products.gram import quadratic_form
from plm.cross_products.groups import GroupSums
from plm.cross_products.sums import BlockSums, add_rows
from plm.data.rows import Frame
from plm.inference.covariances.base import Covariance
from plm.inference.covariances.by_row import Hc1
from plm.linalg import eigen
from plm.noise.correlation import Groups
from plm.noise.model import NoiseModel, loading
from plm.noise.residuals import Tables

_EXACT_CELLS = 1_000_000
_SLIGHT = 0.01
"""In a large table, rows whose leverage is surely below this count as average."""


class Modelled(Covariance):
    """Unequal variance, and any correlation that the fit has found."""

    name = "hc"

    @property
    def noise(self) -> NoiseModel:
        return self.scores.noise or NoiseModel()

    def meat(self, tables: Tables, extra: Floats) -> Floats:
        """(1 − c)·Ω + c·σ²·S'RS, for Ω that of independent rows and S the design's group sums."""
        scores, shared = self.scores, self.noise.correlation
        if not scores.residuals.family.has_residuals:
            return Hc1(scores, self.spec, self.schema).meat(tables, extra)
        meat = quadratic_form(scores.residuals.predictor.design, self._independent, tables[0])
        if shared is None:
            return meat
        sums, weight = self._by_group
        columns = sums.times(tables[0])
        together = (
            columns.T @ shared.covariance_times(columns) * (scores.variance * scores.n / weight)
        )
        return (1 - shared.share) * meat + shared.share * together

    @cached_property
    def _independent(self) -> BlockSums:
        """Σ wᵢdᵢdᵢ'·(rᵢ²/(1 − hᵢ) + hᵢσᵢ²): HC2, and the model's variance for the rest."""
        scores, noise = self.scores, self.noise
        residuals, variance, root = scores.residuals, scores.variance, scores.information.root
        lengths, average = residuals.lengths(root), min(scores.information.edf / scores.n, _SLIGHT)
        exact = scores.n * len(root) <= _EXACT_CELLS

        def step(chunks: Iterator[Frame]) -> BlockSums:
            total: BlockSums = {}
            for frame in chunks:
                chunk = residuals.on(frame)
                if exact:
                    leverage = chunk.leverage(lengths)
                else:
                    leverage = np.full(len(frame), average)
                    high = np.flatnonzero(chunk.precision * lengths.bound(chunk.blocks) > _SLIGHT)
                    if len(high):
                        leverage[high] = residuals.on(frame.take(high)).leverage(lengths)
                weights = chunk.pearson**2 / np.maximum(1 - leverage, 1e-6)
                weights += leverage * (variance * noise.relative(frame, residuals, chunk.eta))
                add_rows(total, chunk.blocks, chunk.eta[:0], weights * chunk.precision)
            return total

        return scores.rows.reduce(step)

    @cached_property
    def _by_group(self) -> tuple[GroupSums, float]:
        residuals, noise = self.scores.residuals, self.noise
        assert noise.correlation is not None
        groups: Groups = noise.correlation.groups

        def each(frame: Frame) -> tuple[GroupSums, float]:
            chunk = residuals.on(frame)
            relative = noise.relative(frame, residuals, chunk.eta)
            loadings = loading(residuals.family, relative)
            weights = chunk.precision * loadings
            sums = GroupSums.of(groups(frame), groups.count, chunk.blocks, chunk.eta[:0], weights)
            return sums, float((weights * loadings / relative).sum())

        return self.scores.rows.total(each)


def raised(root: Floats, floor: Floats, among: Ints, lift: bool) -> Floats:
    """A root of `root`'s covariance, raised to `floor`'s wherever that is larger.

    Only combinations of the parameters `among` count. With `lift`, the other parameters move with
    them as their regression says; without, they stay as they are.
    """
    own, least = root[among] @ root[among].T, floor[among] @ floor[among].T
    scale = np.sqrt(np.maximum(own.diagonal() + least.diagonal(), 1e-300))
    values, vectors = eigen((own + least) / scale[:, None] / scale)
    usable = values > 1e-12
    whiten = vectors[:, usable] / np.sqrt(values[usable]) / scale[:, None]
    # In these directions the two covariances are diagonal, and add up to 1.
    shares, turn = eigen(whiten.T @ least @ whiten)
    directions = whiten @ turn * np.sqrt(np.maximum(2 * shares - 1, 0))
    added = root @ (root[among].T @ directions) + floor @ (floor[among].T @ directions)
    if not lift:
        added[np.setdiff1d(np.arange(len(root)), among)] = 0
    return np.hstack([root, added[:, shares > 0.5]])
