"""A smooth's variable on the unit interval."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from plm.arrays import Floats, Ints
from plm.data.rows import Frame, Rows

BINS = 4096
_CROWDED = 1 / 8
"""z is crowded when its central 80% covers less than this share of its range."""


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


def bin_of(place: Floats, bins: int) -> Ints:
    return np.minimum(np.maximum(place * bins, 0), bins - 1).astype(np.intp)


def histogram(rows: Rows, key: str, axis: Axis, cyclic: bool = False) -> Ints:
    """Counts of a variable in equal bins of its place. The end bins take whatever lies beyond."""

    def count(frame: Frame) -> Ints:
        place = axis.place(frame.values[key])
        return np.bincount(
            bin_of(place - np.floor(place) if cyclic else place, BINS), minlength=BINS
        )

    return rows.total(count, key=("histogram", key, axis, cyclic))


def quantiles(counts: Ints, shares: Any) -> Floats:
    """The places, at the middle of their bins, below which the given shares of the rows lie."""
    running = counts.cumsum()
    ranks = np.maximum(np.asarray(shares) * running[-1], 0.5)
    return (running.searchsorted(ranks) + 0.5) / len(counts)  # type: ignore[no-any-return]


def focused(rows: Rows, key: str, axis: Axis, counts: Ints) -> Axis:
    """The axis, with a focus if a long tail or an outlier crowds most rows together."""
    window = axis
    for _ in range(4):
        low, middle, high = quantiles(counts, (0.1, 0.5, 0.9))
        if high - low >= 16 / BINS:
            width = (high - low) * (window.high - window.low) / (axis.high - axis.low)
            if width >= _CROWDED:
                break
            # Rounded, so that similar data share their tabulated candidates.
            strength = 2.0 ** round(math.log2(2 / width))
            at = round(float(axis.unit(window.value(middle))) * strength * 4) / (strength * 4)
            return Axis(axis.low, axis.high, Focus(strength, at))
        window = Axis(*window.value(np.array([low - 1 / BINS, high + 1 / BINS])).tolist())
        if window.high <= window.low:
            break
        counts = histogram(rows, key, window)
    return axis
