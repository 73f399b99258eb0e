"""Residuals in bins of several rows, which is all that a model keeps for its plots."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from plm.arrays import Floats, Ints
from plm.data.binning import LEAST_ROWS, bin_starts
from plm.results import Bins

_CURVE_BINS, _FITTED_BINS, _MAP_SIDE = 80, 40, 16
_WILD = 4.0
"""Interquartile ranges beyond the quartiles."""


def rounded(values: Floats) -> Floats:
    """To about a thousandth of their range, which is enough for a plot."""
    spread = float(np.ptp(values)) if len(values) else 0.0
    if not 1e-200 < spread < 1e200:
        return values
    return np.round(values, 3 - math.floor(math.log10(spread))) + 0.0


def by_fitted(fitted: Floats, residuals: Floats, least: int) -> Bins:
    return _along(fitted, residuals, None, _FITTED_BINS, least, np.zeros_like)


def by_variable(
    z: Floats,
    residuals: Floats,
    weights: Floats | None,
    least: int,
    curve: Callable[[Floats], Floats],
) -> Bins:
    """Partial residuals: `curve` at each bin's mean z, plus the bin's mean residual."""
    return _along(z, residuals, weights, _CURVE_BINS, least, curve)


def by_normal_quantile(residuals: Floats) -> Bins:
    """The means of runs of sorted residuals, beside those of a normal sample's."""
    n = len(residuals)
    expected = ndtri((np.arange(n) + 0.5) / n)
    starts = bin_starts(expected, _CURVE_BINS, evenness=0.7)
    counts = np.diff(starts, append=n)
    at, means = (np.add.reduceat(each, starts) / counts for each in (expected, np.sort(residuals)))
    return Bins(rounded(at).tolist(), counts.tolist(), rounded(means).tolist())


def by_place(x: Floats, y: Floats) -> tuple[list[Floats], Ints]:
    """The centres and sizes of cells that show where the rows lie on a map."""
    order = np.lexsort((y, x))
    side = min(_MAP_SIDE, max(1, math.isqrt(len(x) // LEAST_ROWS)))
    cells = []
    for strip in np.split(order, bin_starts(x[order], side, evenness=0.3)[1:]):
        upward = strip[np.argsort(y[strip], kind="stable")]
        cells += np.split(upward, bin_starts(y[upward], side, evenness=0.3)[1:])
    centres = [rounded(np.array([z[cell].mean() for cell in cells])) for z in (x, y)]
    return centres, np.array(list(map(len, cells)))


def _along(
    z: Floats,
    residuals: Floats,
    weights: Floats | None,
    most: int,
    least: int,
    curve: Callable[[Floats], Floats],
) -> Bins:
    """With `weights`, a bin that one or two rows dominate is left out."""
    order = np.argsort(z)
    z, residuals = z[order], residuals[order]
    weights = np.ones(len(z)) if weights is None else weights[order]
    starts = bin_starts(z, most, least, evenness=0.5)
    counts = np.diff(starts, append=len(z))
    totals = np.add.reduceat(weights, starts)
    root = np.sqrt(weights)
    residuals = _tamed(residuals * root) / root

    def mean(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values * weights, starts) / totals)

    at, means = np.add.reduceat(z, starts) / counts, mean(residuals)
    squares = mean((residuals - np.repeat(means, counts)) ** 2)
    effective = totals / mean(weights)
    # Two exact figures for nearly the same rows would give away the row that they differ by. So
    # deviations move in steps of 10%, and means in thirds of their standard error.
    variances = np.maximum(squares * counts / (counts - 1), 1e-300)
    deviations = np.exp(np.round(np.log(variances) / 2, 1))
    step = deviations / np.sqrt(effective) / 3
    means, kept = np.round(means / step) * step, effective >= 3
    found = (rounded(each)[kept].tolist() for each in (at, curve(at) + means, deviations))
    return Bins(next(found), counts[kept].tolist(), *found)


def _tamed(residuals: Floats) -> Floats:
    """A lone wild residual could be read off its bin's mean, so it is drawn in to the others."""
    ordered = np.sort(residuals)
    low, high = ordered[len(ordered) // 4], ordered[-1 - len(ordered) // 4]
    return np.clip(
        residuals,
        min(low - _WILD * (high - low), ordered[LEAST_ROWS - 1]),
        max(high + _WILD * (high - low), ordered[-LEAST_ROWS]),
    )
