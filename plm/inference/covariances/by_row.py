"""White's covariances, for independent rows of unequal variance, as in R's `vcovHC`."""

from typing import Any, ClassVar

import numpy as np

from plm.arrays import Floats
from plm.cross_products.gram import quadratic_form
from plm.cross_products.sums import BlockSums, add_rows
from plm.data.rows import Frame
from plm.inference.covariances.base import Covariance
from plm.noise.residuals import Tables
from plm.terms.layout import combine


class Hc0(Covariance):
    name = "hc0"
    leverage_power: ClassVar[float] = 0.0

    def meat(self, tables: Tables, extra: Floats) -> Floats:
        """Σ sᵢsᵢ'/(1 − hᵢ)^δ, with δ = 1 for HC2, 2 for HC3 and 0 otherwise."""
        residuals, power = self.scores.residuals, self.leverage_power
        variance = self.scores.variance
        lengths = residuals.lengths(self.scores.information.root) if power else None

        design = residuals.predictor.design
        by_block = self.scores.is_wide(extra) and len(tables[0]) == len(design.block_sizes)
        by_block = by_block and not self.spec.formula.instruments

        def each(frame: Frame) -> Any:
            chunk = residuals.on(frame)
            if not (lengths or by_block):
                scores = chunk.scores(tables, extra)
                return scores.T @ scores
            squares = chunk.pearson**2
            if lengths:
                room = 1 - chunk.leverage(lengths)
                # A row with leverage 1 has no residual, so it gets the model's variance.
                squares = np.where(room > 1e-8, squares / np.maximum(room, 1e-8) ** power, variance)
            if by_block:
                add_rows(
                    sums := BlockSums(), chunk.blocks, chunk.eta[:0], squares * chunk.precision
                )
                return sums
            scores = combine(chunk.blocks, tables[0]) * np.sqrt(squares * chunk.precision)[:, None]
            return scores.T @ scores

        total = self.scores.rows.total(each)
        steps = [
            None,
            *[(0,)] * len(design.linear.factors),
            *(t.grid.steps for t in design.smooths),
        ]
        return quadratic_form(total, steps, tables[0]) if by_block else total


class Hc1(Hc0):
    name = "hc1"

    def meat(self, tables: Tables, extra: Floats) -> Floats:
        """HC0 times n/(n − K)."""
        return super().meat(tables, extra) * (self.scores.n / self.scores.df_residual)


class Hc2(Hc0):
    name = "hc2"
    leverage_power = 1.0


class Hc3(Hc0):
    name = "hc3"
    leverage_power = 2.0
