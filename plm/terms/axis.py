"""A smooth's variable on the unit interval."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from plm.arrays import Floats, Ints
from plm.data.rows import Frame, Rows

BINS = 4096


@dataclass(frozen=True)
class Focus:
    """asinh(strength·(u − at)), scaled to [0, 1]. It spreads out the region round `at`."""

    strength: float
    at: float

    @property
    def _ends(self) -> tuple[float, float]:
        start = math.asinh(-self.strength * self.at)
        return start, math.asinh(self.strength * (1 - self.at)) - start

    def __call__(self, unit: Floats) -> Floats:
        start, length = self._ends
        return (np.arcsinh(self.strength * (unit - self.at)) - start) / length

    def inverse(self, place: Floats) -> Floats:
        start, length = self._ends
        return np.sinh(place * length + start) / self.strength + self.at

    def slope(self, unit: Floats) -> Floats:
        return self.strength / np.hypot(1, self.strength * (unit - self.at)) / self._ends[1]


@dataclass(frozen=True)
class Axis:
    """`unit` scales z to [0, 1]. `place` also applies the focus, and is where bases live."""

    low: float
    high: float
    focus: Focus | None = None

    def unit(self, z: Floats) -> Floats:
        return (z - self.low) / (self.high - self.low)

    def place(self, z: Floats) -> Floats:
        return self.focus(self.unit(z)) if self.focus else self.unit(z)

    def slope(self, z: Floats) -> Any:
        """d place / dz."""
        return (self.focus.slope(self.unit(z)) if self.focus else 1.0) / (self.high - self.low)

    def value(self, place: Floats) -> Floats:
        return self.low + (self.high - self.low) * (
            self.focus.inverse(place) if self.focus else place
        )

    def points(self, low: float, high: float, count: int) -> Floats:
        """Evenly spaced or, under a focus, halfway between that and evenly placed."""
        even = np.linspace(low, high, count)
        if not self.focus or low == high:
            return even
        ends, share = self.place(even[[0, -1]]), np.linspace(0, 1, 1000)
        z = self.value(ends[0] + share * (ends[1] - ends[0]))
        z[[0, -1]] = low, high
        return np.interp(np.linspace(0, 2, count), share + (z - low) / (high - low), z)


def bin_of(place: Floats, bins: int) -> Ints:
    return (place * bins).clip(0.0, bins - 1.0).astype(np.intp)


def histogram(
    rows: Rows, key: str, axis: Axis, cyclic: bool = False, by: tuple[str, int] | None = None
) -> Ints:
    """Counts of a variable in equal bins of its place. The end bins take whatever lies beyond.

    `by` is a category and its number of levels. Each level then has a row of counts.
    """

    def count(frame: Frame) -> Ints:
        place = axis.place(frame.values[key])
        bins = bin_of(turned(place) if cyclic else place, BINS)
        if by is None:
            return np.bincount(bins, minlength=BINS)
        cells = frame.values[by[0]] * BINS + bins
        return np.bincount(cells, minlength=by[1] * BINS).reshape(-1, BINS)

    return rows.total(count, key=("histogram", key, axis, cyclic, by))


def turned(place: Any) -> Any:
    """A place on a cycle, in [0, 1). The nudge keeps rounding from splitting a value in two."""
    return (place + 1e-7) % 1


def quantiles(counts: Ints, shares: Any) -> Floats:
    """The places, at the middle of their bins, below which the given shares of the rows lie."""
    running = counts.cumsum()
    ranks = np.maximum(np.asarray(shares) * running[-1], 0.5)
    return (running.searchsorted(ranks) + 0.5) / len(counts)  # type: ignore[no-any-return]
