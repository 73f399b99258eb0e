"""What a smooth leaves to the other terms, where they could express the same thing."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.linalg import null_space

from plm.arrays import Floats
from plm.data.schema import Schema
from plm.errors import FitError
from plm.smoothing.bases.candidates import Ladder
from plm.spec.terms import Formula, Smooth
from plm.terms.axis import Axis
from plm.terms.spline_grid import SplineGrid, nodes

_LEAST_TURN = 0.9

Components = list[tuple[int, ...]]
"""A surface's main effects and interactions, each as the numbers of its variables."""


@dataclass(frozen=True)
class Overlaps:
    smooth: Smooth
    formula: Formula
    schema: Schema

    def _multiplier(self, smooth: Smooth) -> object:
        by = smooth.by
        return None if by is None or self.schema.is_category(by) else by.expression

    @property
    def _earlier(self) -> tuple[Smooth, ...]:
        return self.formula.smooths[: self.formula.smooths.index(self.smooth)]

    @property
    def _others(self) -> list[Smooth]:
        """Those that are multiplied by the same number, or by none."""
        own = self._multiplier(self.smooth)
        return [s for s in self.formula.smooths if s != self.smooth and self._multiplier(s) == own]

    @property
    def is_difference(self) -> bool:
        """Another smooth of this z covers all rows, so that these curves are differences."""
        return any(
            other.margins == self.smooth.margins and (other.by is None or other in self._earlier)
            for other in self._others
        )

    def is_centred(self, spans_constant: bool) -> bool:
        """A curve averages zero wherever another term carries its level."""
        by = self.smooth.by
        if by is None:
            return spans_constant or any(other.by is None for other in self._earlier)
        if self.schema.is_category(by) or any(other in self._earlier for other in self._others):
            return True
        return any(
            [v.expression for v in term if not self.schema.is_category(v)] == [by.expression]
            for term in self.formula.terms
        )

    @property
    def components(self) -> Components:
        """All but those that a smaller smooth has, or an earlier one that shares variables."""
        own = self.smooth.margins
        taken = [
            other.margins
            for other in self._others
            if other.margins < own or (other in self._earlier and not other.margins >= own)
        ]
        pairs = list(zip(self.smooth.variables, self.smooth.periods, strict=True))
        return [
            subset
            for size in range(1, len(own) + 1)
            for subset in combinations(range(len(own)), size)
            if not any({pairs[i] for i in subset} <= other for other in taken)
        ]

    @property
    def shorter_periods(self) -> list[float]:
        """Of the cycles of the same column that this trend, or longer cycle, must leave alone."""
        longest = self.smooth.periods[0] or math.inf
        return [
            period
            for other in self._others
            if other.variables == self.smooth.variables and not other.is_joint
            if (period := other.periods[0]) and period < longest
        ]


def check_span(trend: Smooth, periods: list[float], axis: Axis) -> None:
    if periods and axis.high - axis.low < _LEAST_TURN * max(periods):
        raise FitError(
            "collinear",
            f"The rows span less than one `period={max(periods):g}`, so that cycle cannot be told "
            f"apart from the trend {trend.name}. Leave one out.",
        )


def clear_of(
    periods: list[float], grid: SplineGrid, ladders: Iterable[Ladder]
) -> tuple[Ladder, ...]:
    """Candidates made orthogonal to each harmonic of these cycles that they are fine enough for."""
    z = grid.axis.value(nodes(grid.cells)[2:-2])
    width, straight = grid.axis.high - grid.axis.low, np.column_stack([grid.constant, grid.lines])
    frame = np.linalg.qr(straight)[0]

    def harmonics(k: int) -> Floats:
        turns = [np.arange(1, min(k * period / width / 2, k) + 1e-9) / period for period in periods]
        angles = 2 * np.pi * np.outer(z, np.concatenate(turns))
        waves = np.hstack([np.cos(angles), np.sin(angles)])
        return waves - frame @ (frame.T @ waves)  # type: ignore[no-any-return]

    found = []
    for ladder in ladders:
        kept = []
        for candidate in ladder.candidates:
            if (waves := harmonics(candidate.k)).size:
                others = null_space(waves.T @ candidate.columns, 1e-6)
                candidate = replace(candidate, columns=candidate.columns @ others)
            kept += [candidate] * bool(candidate.size)
        found.append(Ladder.of(kept, grid.size))
    return tuple(found)
