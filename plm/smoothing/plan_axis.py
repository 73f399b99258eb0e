"""The axis of each of a smooth's variables, and how the rows are spread along it."""

import math
import re
from dataclasses import dataclass
from itertools import product

import numpy as np

from plm.arrays import Floats, Ints
from plm.data.rows import Frame, Rows
from plm.errors import DataError, FitError, quoted
from plm.smoothing.bases.warps import FEW_VALUES
from plm.spec.terms import Variable
from plm.terms.axis import BINS, Axis, Focus, bin_of, histogram, quantiles

_CROWDED = 1 / 8
"""z is crowded when its central 80% covers less than this share of its range."""
_OCTAVES = 40
"""The strongest focus magnifies by 2 to this power."""
_LEAST_GAIN = math.log(2)
"""A focus must double the geometric mean of the steps between the values."""
_WORD = re.compile("[a-z]+")
_COORDINATES = (
    ({"lon", "long", "lng", "longitude"}, {"lat", "latitude"}),
    ({"east", "easting"}, {"north", "northing"}),
    ({"x"}, {"y"}),
)
_LONGEST_MAP = 12
"""Variables whose ranges differ by more than this are taken to have different units."""


@dataclass(frozen=True)
class Margin:
    """One variable of a smooth."""

    axis: Axis
    counts: Ints
    """Of the rows, in equal bins of their places."""
    cyclic: bool = False

    @property
    def mean_square(self) -> float:
        return float(self.counts @ np.arange(BINS) ** 2.0 / self.counts.sum())


def open_margin(
    rows: Rows,
    variable: Variable,
    low: float,
    high: float,
    z_range: tuple[float, ...] | None,
    may_bend: bool,
) -> Margin:
    if z_range and (low < z_range[0] or high > z_range[1]):
        raise DataError(
            "outside_z_range",
            f"Column {quoted(variable.name)} runs from {low:g} to {high:g}, past `z_range`. "
            "Widen `z_range`, or leave it out.",
        )
    axis = Axis(z_range[0], z_range[1]) if z_range else Axis(low, high)
    margin = Margin(axis, histogram(rows, variable.key, axis))
    for bend in (_focus_on_crowd, _focus_on_decades) if may_bend else ():
        if focus := bend(rows, variable.key, margin):
            axis = Axis(low, high, focus)
            margin = Margin(axis, histogram(rows, variable.key, axis))
    return margin


def cyclic_margin(rows: Rows, variable: Variable, low: float, high: float, period: float) -> Margin:
    if 1e-12 * max(abs(low), abs(high)) < period < 1e12 * (high - low):
        start = math.floor(low / period) * period
        axis = Axis(start, start + period)
        counts = histogram(rows, variable.key, axis, cyclic=True)
        if np.count_nonzero(counts) > 1:
            return Margin(axis, counts, cyclic=True)
    raise FitError(
        "constant_z",
        f"With `period={period:g}`, all values of {quoted(variable.name)} fall at one point of "
        "the cycle. Give the period in the column's own units.",
    )


def to_scale(rows: Rows, variables: tuple[Variable, ...], margins: list[Margin]) -> list[Margin]:
    """Where the variables are a map's coordinates, axes of the same length on the ground."""
    words = [set(_WORD.findall(variable.name.lower())) for variable in variables]
    if len(margins) != 2 or any(margin.axis.focus for margin in margins):
        return margins
    for (east, north), (across, up) in product(_COORDINATES, ((0, 1), (1, 0))):
        if words[across] & east and words[up] & north:
            break
    else:
        return margins
    axes, scales = [margin.axis for margin in margins], [1.0, 1.0]
    if "lon" in east and axes[up].low >= -90 and axes[up].high <= 90:
        scales[across] = math.cos(math.radians((axes[up].low + axes[up].high) / 2))
    lengths = [(axis.high - axis.low) * scale for axis, scale in zip(axes, scales, strict=True)]
    if max(lengths) > _LONGEST_MAP * min(lengths):
        return margins
    short = lengths.index(min(lengths))
    spare = (max(lengths) - min(lengths)) / scales[short] / 2
    axis = Axis(axes[short].low - spare, axes[short].high + spare)
    wider = Margin(axis, histogram(rows, variables[short].key, axis))
    return [wider if i == short else margin for i, margin in enumerate(margins)]


def _focus_on_crowd(rows: Rows, key: str, margin: Margin) -> Focus | None:
    """Where a long tail or an outlier crowds most rows together."""
    window, axis, counts = margin.axis, margin.axis, margin.counts
    for _ in range(4):
        low, middle, high = quantiles(counts, (0.1, 0.5, 0.9))
        if high - low >= 16 / BINS:
            width = (high - low) * (window.high - window.low) / (axis.high - axis.low)
            if width >= _CROWDED:
                break
            # Rounded, so that similar data share their tabulated candidates.
            strength = 2.0 ** round(math.log2(2 / width))
            at = round(float(axis.unit(window.value(middle))) * strength * 4) / (strength * 4)
            return Focus(strength, at)
        window = Axis(*window.value(np.array([low - 1 / BINS, high + 1 / BINS])).tolist())
        if window.high <= window.low:
            break
        counts = histogram(rows, key, window)
    return None


def _focus_on_decades(rows: Rows, key: str, margin: Margin) -> Focus | None:
    """Where the values span orders of magnitude, as doses do."""
    axis, counts = margin.axis, margin.counts
    if np.count_nonzero(counts) <= FEW_VALUES:
        found = rows.total(lambda frame: _Distinct.of(frame.values[key]), key=("distinct", key))
        if len(found.values) <= FEW_VALUES:
            units = axis.unit(found.values)
            return _most_even(units, units, axis.focus)
    if counts[: BINS // 128].sum() < counts.sum() / 4:
        return None

    def count(frame: Frame) -> Ints:
        unit = axis.unit(frame.values[key])
        return np.bincount(bin_of(1 + np.log2(unit[unit > 0]) / _OCTAVES, BINS), minlength=BINS)

    by_magnitude = rows.total(count, key=("magnitudes", key, axis))
    units = 2 ** (_OCTAVES * (quantiles(by_magnitude, np.arange(1, 20) / 20) - 1))
    return _most_even(np.unique([0, *units, 1]), np.zeros(1), axis.focus)


@dataclass(frozen=True)
class _Distinct:
    """The lowest distinct values: enough to tell whether there are few."""

    values: Floats

    @classmethod
    def of(cls, values: Floats) -> "_Distinct":
        return cls(np.unique(values)[: FEW_VALUES + 1])

    def __add__(self, other: "_Distinct") -> "_Distinct":
        return _Distinct.of(np.append(self.values, other.values))


def _most_even(units: Floats, middles: Floats, current: Focus | None) -> Focus | None:
    """The focus with the largest product of the steps between `units`, if it gains enough."""
    steps = np.diff(current(units) if current else units)
    needed = np.log(steps).mean() + _LEAST_GAIN
    if needed >= -math.log(len(steps)) or len(steps) < 3:
        return None
    strengths = 2.0 ** np.arange(1, _OCTAVES + 1)
    steps = np.diff(np.arcsinh(strengths[:, None, None] * (units - middles[:, None])))
    evenness = np.log(steps / steps.sum(axis=2, keepdims=True) + 1e-300).mean(axis=2)
    strength, middle = np.unravel_index(evenness.argmax(), evenness.shape)
    found = Focus(float(strengths[strength]), float(middles[middle]))
    return found if evenness.max() > needed else None
