"""The largest leverage, and the rows with the largest Cook's distance."""

from dataclasses import dataclass

import numpy as np

from plm.arrays import Floats
from plm.data.rows import Frame
from plm.noise.lengths import SquaredLengths
from plm.noise.residuals import Chunk, Residuals
from plm.results import Influence, InfluentialRow

_LISTED = 10


@dataclass(frozen=True)
class Extremes:
    """The largest leverage, and the rows with the largest r²h/(1 − h)²: position, h, size."""

    leverage: float
    rows: Floats

    @classmethod
    def of(cls, leverage: float, rows: Floats) -> "Extremes":
        return cls(leverage, rows[np.argsort(-rows[:, 2], kind="stable")[:_LISTED]])

    def __add__(self, other: "Extremes") -> "Extremes":
        return self.of(max(self.leverage, other.leverage), np.vstack([self.rows, other.rows]))


@dataclass(frozen=True)
class InfluenceTracker:
    """Follows the extremes from chunk to chunk. A cheap bound rules out nearly all later rows."""

    residuals: Residuals
    lengths: SquaredLengths

    def update(self, known: Extremes | None, frame: Frame, chunk: Chunk, r2: Floats) -> Extremes:
        if known and len(known.rows) == _LISTED:
            bound = chunk.precision * self.lengths.bound(chunk.blocks)
            room = np.maximum(1 - bound, 0)
            rows = np.flatnonzero(
                (bound > known.leverage) | (r2 * bound > known.rows[-1, 2] * room**2)
            )
            if not len(rows):
                return known
            frame, r2 = frame.take(rows), r2[rows]
            chunk = self.residuals.on(frame)
        leverage = chunk.leverage(self.lengths)
        room = 1 - leverage
        sizes = r2 * leverage / np.maximum(room, 1e-8) ** 2 * (room > 1e-8)
        table = np.column_stack([frame.places, leverage, sizes])
        found = Extremes.of(float(leverage.max()), table)
        return known + found if known else found


def influence(extremes: Extremes | None, edf: float, scale: float) -> Influence:
    """Cook's distance is r²h/((1 − h)²·K·σ²)."""
    if extremes is None or not scale > 0:
        return Influence(
            reason="Leverage needs one unpenalised linear predictor, and some error left."
        )
    rows = [
        InfluentialRow(int(row), h, size / (edf * scale)) for row, h, size in extremes.rows.tolist()
    ]
    return Influence(extremes.leverage, rows)
