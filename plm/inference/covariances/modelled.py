"""Covariances that use the fit's noise model where the residuals alone would mislead.

Residuals lack whatever noise the fit has followed: all of it at a leverage of 1, and the slow part
of it beside a curve. A sandwich of residuals is then too small.
"""

from functools import cached_property

import numpy as np

from plm.arrays import Floats, Ints
from plm.cross_products.groups import GroupSums
from plm.data.rows import Frame
from plm.inference.covariances.base import Covariance
from plm.inference.covariances.by_row import Hc1
from plm.linalg import eigen
from plm.noise.correlation import Groups
from plm.noise.model import NoiseModel, loading
from plm.noise.residuals import Tables


class Modelled(Covariance):
    """Unequal variance, and any correlation that the fit has found."""

    name = "hc"
    is_automatic = True

    @property
    def noise(self) -> NoiseModel:
        return self.scores.noise or NoiseModel()

    def meat(self, tables: Tables, extra: Floats) -> Floats:
        """(1 − c)·Ω + c·σ²·S'RS, for Ω that of independent rows and S the design's group sums."""
        scores, shared = self.scores, self.noise.correlation
        if not scores.residuals.family.has_residuals:
            return Hc1(scores, self.spec, self.schema).meat(tables, extra)
        meat = scores.squares().along(tables[0])
        if shared is None:
            return meat
        sums, weight = self._by_group
        columns = sums.times(tables[0])
        together = (
            columns.T @ shared.covariance_times(columns) * (scores.variance * scores.n / weight)
        )
        return (1 - shared.share) * meat + shared.share * together

    @cached_property
    def _by_group(self) -> tuple[GroupSums, float]:
        residuals, noise = self.scores.residuals, self.noise
        assert noise.correlation is not None
        groups: Groups = noise.correlation.groups

        def each(frame: Frame) -> tuple[GroupSums, float]:
            chunk = residuals.on(frame)
            relative = noise.relative(frame, residuals, chunk.eta)
            loadings = loading(groups, residuals.family, relative, chunk.precision)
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
