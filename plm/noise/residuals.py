"""A fit's residuals and scores on one chunk of rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from plm.arrays import Floats
from plm.data.rows import Frame, Rows
from plm.families.base import Derivatives, Family
from plm.noise.lengths import SquaredLengths
from plm.terms.blocks import Block
from plm.terms.layout import Predictor, combine

Tables = list[list[Floats]]
"""For each predictor and block, the coefficients of r combinations of the parameters."""


@dataclass
class Chunk:
    blocks: list[Block]
    eta: Floats
    derivatives: Derivatives
    weights: Floats | None
    number: int = 0
    """Of the predictor that the residuals belong to."""
    sensitivity: Callable[[], Floats] | None = None
    """Gives a robust family's curvature in the bread of a sandwich."""

    @cached_property
    def curvature(self) -> Floats:
        return np.maximum(self.derivatives.curvature[self.number, self.number], 1e-14)

    @cached_property
    def precision(self) -> Floats:
        """The working weights."""
        return self.curvature if self.weights is None else self.curvature * self.weights

    @cached_property
    def information(self) -> Floats:
        """Each row's weight in the normal equations. An outlier of a robust family has little."""
        if self.sensitivity is None:
            return self.precision
        return self.sensitivity() * (1.0 if self.weights is None else self.weights)

    @cached_property
    def working(self) -> Floats:
        """Residuals on the scale of the linear predictor."""
        return self.derivatives.gradient[self.number] / self.curvature  # type: ignore[no-any-return]

    @cached_property
    def pearson(self) -> Floats:
        """Residuals of equal variance, if the model holds."""
        return self.working * np.sqrt(self.precision)

    def leverage(self, lengths: SquaredLengths) -> Floats:
        """hᵢ = wᵢ·dᵢ'FF'dᵢ, for FF' the inverse of the normal equations."""
        # A robust fit's weights vary by chance, and may be negative, so they can overstate it.
        most = 1.0 if self.sensitivity is None else 0.5
        return np.clip(self.information * lengths(self.blocks), 0.0, most)

    def scores(self, tables: Tables, extra: Floats) -> Floats:
        """Each row's gradient along r directions: n × r."""
        found, weights = self.derivatives, 1.0 if self.weights is None else self.weights
        total: Any = (
            0.0 if found.extra_gradient is None else (found.extra_gradient * weights).T @ extra
        )
        for gradient, own in zip(found.gradient, tables, strict=True):
            rows = combine(self.blocks, own)
            rows *= (gradient * weights)[:, None]
            total = rows if np.isscalar(total) else total + rows
        return total  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Residuals:
    predictor: Predictor
    family: Family
    response: str
    weight: str | None

    def eta(self, frame: Frame) -> Floats:
        return self.predictor.eta(frame, self.predictor.design.blocks(frame))

    def on(self, frame: Frame, number: int = 0) -> Chunk:
        blocks = self.predictor.design.blocks(frame)
        eta = self.predictor.eta(frame, blocks)
        weights = frame.optional(self.weight)
        family, y = self.family, frame.values[self.response]
        found = family.derivatives(y, eta, self.predictor.extra, weights)
        return Chunk(blocks, eta, found, weights, number)

    def projected(self, tables: Tables) -> Tables:
        """From tables of the design's blocks to those of a chunk's, which may be more."""
        return tables

    def priors(self, tables: Tables) -> dict[int, tuple[Floats, Floats]]:
        """Each random factor's prior as one more row for each level: its design, and residual."""
        return {}

    def lengths(self, root: Floats) -> SquaredLengths:
        """What `Chunk.leverage` needs, from the root F of the inverse normal equations."""
        return SquaredLengths(self.predictor.design, self.predictor.tables_of(root)[0])

    def predecessors(self, rows: Rows) -> dict[int, float]:
        """The residual just before each chunk but the first, by the chunk's first position.

        With these, a pass that needs the previous residual can still run on the parts in parallel.
        """

        def edge(frame: Frame) -> list[tuple[int, float]]:
            last = frame.take(np.array([len(frame) - 1]))
            return [(int(frame.positions[0]), float(self.on(last).pearson[0]))]

        edges = rows.total(edge)
        return {start: before for (start, _), (_, before) in zip(edges[1:], edges, strict=False)}


def lagged(residuals: Floats, frame: Frame, predecessors: dict[int, float]) -> Floats:
    """The previous row's residual, and 0 for the very first row."""
    return np.append(predecessors.get(int(frame.positions[0]), 0.0), residuals[:-1])
