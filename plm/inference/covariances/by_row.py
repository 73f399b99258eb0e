"""White's covariances, for independent rows of unequal variance, as in R's `vcovHC`."""

from typing import ClassVar

import numpy as np

from plm.arrays import Floats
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

        def each(frame: Frame) -> Floats:
            chunk = residuals.on(frame)
            scores = chunk.scores(tables, extra)
            if lengths:
                room = 1 - chunk.leverage(lengths)
                scores *= (np.maximum(room, 1e-8) ** (-power / 2))[:, None]
                # A row with leverage 1 has no residual, so it gets the model's variance.
                if (exact := room <= 1e-8).any():
                    spreads = np.sqrt(chunk.precision[exact] * variance)[:, None]
                    scores[exact] = combine(chunk.blocks, tables[0])[exact] * spreads
            return scores.T @ scores

        return self.scores.rows.total(each)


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
