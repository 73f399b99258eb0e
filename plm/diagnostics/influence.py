"""The largest leverage, and the rows with the largest Cook's distance."""

from dataclasses import dataclass

import numpy as np

from plm.arrays import Floats
from plm.data.rows import Frame
from plm.noise.lengths import SquaredLengths
from plm.noise.residuals import Chunk, Residuals
from plm.results import Influence, InfluentialRow

_LISTED = 10
_FIRST = 3_000
"""The rows that set the first bar for the others."""


@dataclass(frozen=True)
class Extremes:
    """The largest leverage, and the rows with the largest r²h/(1 − h)²: position, h, size."""

    leverage: float
    rows: Floats

    @classmethod
    def of(cls, leverage: float, rows: Floats) -> "Extremes":
        if len(rows) > _LISTED:
            rows = rows[~(rows[:, 2] < np.partition(rows[:, 2], -_LISTED)[-_LISTED])]
        return cls(leverage, rows[np.argsort(-rows[:, 2], kind="stable")[:_LISTED]])

    def __add__(self, other: "Extremes") -> "Extremes":
        return self.of(max(self.leverage, other.leverage), np.vstack([self.rows, other.rows]))


@dataclass(frozen=True)
class InfluenceTracker:
    """Follows the extremes from chunk to chunk. A cheap bound rules out nearly all later rows."""

    residuals: Residuals
    lengths: SquaredLengths

    def update(self, known: Extremes | None, frame: Frame, chunk: Chunk, r2: Floats) -> Extremes:
        if known is None and len(frame) > 2 * _FIRST:
            known = self._of(frame.take(np.arange(_FIRST)), r2[:_FIRST])
        if known and len(known.rows) == _LISTED:
            bound = chunk.precision * self.lengths.bound(chunk.blocks)
            room = np.maximum(1 - bound, 0)
            rows = np.flatnonzero(
                (bound > known.leverage) | (r2 * bound > known.rows[-1, 2] * room**2)
            )
            rows = rows[~np.isin(frame.places[rows], known.rows[:, 0])]
            return known + self._of(frame.take(rows), r2[rows]) if len(rows) else known
        found = self._of(frame, r2, chunk)
        return known + found if known else found

    def _of(self, frame: Frame, r2: Floats, chunk: Chunk | None = None) -> Extremes:
        leverage = (chunk or self.residuals.on(frame)).leverage(self.lengths)
        room = 1 - leverage
        sizes = r2 * leverage / np.maximum(room, 1e-8) ** 2 * (room > 1e-8)
        table = np.column_stack([frame.places, leverage, sizes])
        return Extremes.of(float(leverage.max()), table)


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
