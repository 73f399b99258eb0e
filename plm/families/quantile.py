"""A quantile of the response, by the pinball loss with its corner rounded off.

The corner is smoothed by a logistic kernel, so that Newton's method and the search for the curves
apply as they do to a likelihood. Its width and the residuals' density come from the rows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from plm.arrays import Array, Floats
from plm.families.base import Classes, Derivatives, Family, Refit
from plm.families.error_sums import ErrorSums, weighted_sum
from plm.families.links import logistic, softplus
from plm.families.location import LocationFamily, spread
from plm.families.parameters import UNKNOWN, FittedRows
from plm.results import Metrics, figure

_BINS_IN_UNIT, _REACH = 32, 40
_WINDOW = 2.4
_DENSITY_STEPS, _FURTHEST_AIM = 2, 2.0
_SHARPER, _SHARPENINGS = 4.0, 5
_LEAST_CURVATURE = 1e-4
"""As a share of the density."""


@dataclass(frozen=True)
class Quantile(LocationFamily):
    quantile: float = 0.5
    """The level τ."""
    several: tuple[float, ...] = ()
    """All the levels, in order, where the caller gave a list."""
    bandwidth: float = UNKNOWN
    """h: the width of the loss's corner."""
    aim: float = UNKNOWN
    """The level at which the smoothed loss has its minimum at the τ quantile of new rows."""
    window: float = UNKNOWN
    """The width of the kernel that estimates densities."""
    density: float = UNKNOWN
    """Of the residuals at 0."""
    attraction: float = UNKNOWN
    """δ: how far a row's gradient pulls its own fitted value."""

    name = "quantile"
    may_be_overdispersed = False
    refits_on_sample = False
    is_rounded = True
    options = ("quantile",)
    metric = "pinball_loss"
    intervals = ("confidence",)

    def given(self, **values: Any) -> Self:
        """Of several levels, this family is the middle one."""
        values.pop("damping", None)  # Older stored models have it, and only a fit read it.
        if isinstance(levels := values.get("quantile"), tuple) and levels:
            levels = tuple(sorted(levels))
            middle = levels[(len(levels) - 1) // 2 : len(levels) // 2 + 1]
            nearest = min(middle, key=lambda level: round(abs(level - 0.5), 12))
            values |= {"quantile": nearest, "several": levels}
        return replace(self, **values)

    @property
    def parameters(self) -> dict[str, float]:
        return {}

    @property
    def level(self) -> float:
        return self.quantile

    @property
    def members(self) -> dict[str, Family]:
        return {repr(level): replace(self, quantile=level) for level in self.several}

    def predictor_labels(self, classes: Classes) -> list[str]:
        return [f"{self.quantile}: " * (len(self.several) > 1)]

    @property
    def loss_scale(self) -> float:
        return self.aim * (1 - self.aim) / self.density

    def started(self, totals: Floats, n: int) -> Self:
        width = spread(totals)
        return self.filled(
            bandwidth=width,
            aim=0.5,
            window=width,
            density=0.25 / width,
            attraction=0.0,
        )

    def loss(self, y: Array, eta: Floats, extra: Floats) -> Floats:
        """τr + h·log(1 + exp(−r/h))."""
        residuals = y - eta[0]
        return self.aim * residuals + self.bandwidth * softplus(-residuals / self.bandwidth)  # type: ignore[no-any-return]

    def _gradient(self, residuals: Floats) -> Floats:
        return self.aim - logistic(-residuals / self.bandwidth)

    def derivatives(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None
    ) -> Derivatives:
        return Derivatives(self._gradient(y - eta), {(0, 0): np.full(len(y), self.density)})

    def observed(self, y: Array, eta: Floats, weights: Floats | None) -> Floats:
        return _kernel(y - eta, self.bandwidth) + _LEAST_CURVATURE * self.density

    def _left_out(self, residuals: Floats) -> Floats:
        """About what the residuals would be, had each row been left out of the fit."""
        return residuals + self.attraction * self._gradient(residuals)

    def secant(self, leverage: Floats, mean_leverage: float) -> tuple[float, Any]:
        """The factor is a logistic density at its τ quantile, over its mean across the step.

        The bread measures how lopsided the step is at the mean leverage, so that part is left out.
        """
        reach, level = super().secant(leverage, mean_leverage)[0], self.quantile
        variance = level * (1 - level)
        step = np.minimum(reach * np.sqrt(leverage / variance), _REACH)
        measured = 1 + (reach * (2 * level - 1)) ** 2 * mean_leverage / (6 * variance)
        return reach, measured * step * (1 + 2 * variance * (np.cosh(step) - 1)) / np.sinh(step)

    def refitted(self, unknown: tuple[str, ...], rows: FittedRows) -> Refit:
        """From a histogram of the residuals, which takes one pass."""
        level, places, shares = self.quantile, *_histogram(rows, self.bandwidth)
        centre, width, window, between = self._widths(places, shares, rows)
        found = replace(self, bandwidth=width, window=window, density=between / (6 * window))
        for _ in range(_DENSITY_STEPS):
            attraction = rows.leverage / found.density
            # A fit leans towards its own rows, so their quantile should lie a little inside it.
            shift = centre + attraction * (level - 0.5) / (1 + attraction / (4 * width))
            aim = float(shares @ logistic((shift - places) / width))
            # With too few rows past the level, that would chase a quantile that no row marks.
            aim = min(max(aim, level / _FURTHEST_AIM), 1 - (1 - level) / _FURTHEST_AIM)
            found = replace(found, aim=aim, attraction=attraction)
            kernel = float(shares @ _kernel(found._left_out(places - shift), window))
            kernel = max(kernel, 0.005 * between / window)
            # In a tail the kernel's estimate is too high, and that from the spacing too low.
            spacing = between / (6 * window + min(attraction, 6 * window))
            density = math.sqrt(kernel * min(kernel, spacing))
            found = replace(found, density=density)
        moved = max(abs(math.log(window / self.window)), abs(shift) / window)
        return Refit(found, moved, moved < 0.1, shift)

    def _widths(
        self, places: Floats, shares: Floats, rows: FittedRows
    ) -> tuple[float, float, float, float]:
        """The residuals' τ quantile, the two widths, and the share of rows that they come from.

        They follow the spacing of the quantiles at τ ± b. For m = τ(1 − τ), b = 2.4·m·(K/(nm))^⅓
        shrinks at the rate that balances a kernel's bias with its variance.
        """
        level, below = self.quantile, shares.cumsum() - shares / 2
        variance = level * (1 - level)
        reach = _WINDOW * variance * (rows.leverage / variance) ** (1 / 3)
        # The fit passes through about K rows, and the spacing must reach past them.
        reach = max(min(reach, 0.9 * level, 0.9 * (1 - level)), 1.5 * rows.leverage)
        ends = level - min(reach, 0.9 * level), level + min(reach, 0.9 * (1 - level))
        low, high, centre, first, last = np.interp(
            [*ends, level, 0.02, 0.98], below, places
        ).tolist()
        # Tied residuals, or too coarse a histogram, would otherwise leave no width at all.
        bin_width = math.hypot(self.bandwidth, centre) / _BINS_IN_UNIT
        least = max(1e-3 * reach * (last - first), bin_width / 2, rows.rounding)
        window = max((high - low) / 6, least)
        # A wide corner borrows from nearby levels, as few rows past this one need. Its bias falls
        # on the quietest rows, which make the narrower side, and tilts β if they go with an x.
        crowding = rows.leverage / min(level, 1 - level)
        corner = min(max(crowding ** (1 / 3), 1 / 3), 0.8)
        # With fewer such rows than parameters, the fit passes through them all and leaves that
        # side no width. A sharp corner would then let the curve wrap itself round the rows.
        floor = window * min(2 * crowding**2, 6)
        side = corner * min(high - centre, centre - low)
        width = max(rows.quiet * max(side, floor), window / 12, least)
        return centre, width, window, ends[1] - ends[0]

    def sharpened(self) -> Iterator[Self]:
        for step in range(1, _SHARPENINGS + 1):
            yield replace(self, bandwidth=self.bandwidth / _SHARPER**step, aim=self.quantile)

    def error_sums(
        self, y: Array, eta: Floats, extra: Floats, weights: Floats | None, origin: float
    ) -> ErrorSums:
        residuals = y - eta[0]
        below = residuals <= 0
        return replace(
            super().error_sums(y, eta, extra, weights, origin),
            loss=float(weighted_sum(residuals * (self.quantile - below), weights)),
            correct=float(weighted_sum(below, weights)),
        )

    def metrics(self, errors: ErrorSums) -> Metrics:
        """Squared errors judge a mean, so they are left out."""
        return Metrics(
            mae=figure(errors.absolute / errors.weight),
            pinball_loss=figure(errors.loss / errors.weight),
            share_below=errors.correct / errors.weight,
        )

    def score(self, errors: ErrorSums) -> tuple[str, float]:
        return self.metric, errors.loss / errors.weight

    def log_likelihood(self, errors: ErrorSums) -> float:
        """Of the asymmetric Laplace distribution, whose mode this loss estimates."""
        if not errors.loss > 0:
            return math.nan
        height = self.quantile * (1 - self.quantile) * errors.weight / errors.loss
        return errors.n * (math.log(height) - 1)

    def accepts(self, classes: Classes, extra: Floats) -> bool:
        widths = (self.bandwidth, self.window, self.density)
        return not (classes or len(extra)) and min(widths) > 0 <= self.attraction and self.aim <= 1


def _kernel(residuals: Floats, width: float) -> Floats:
    """The logistic density."""
    tail = np.exp(-np.minimum(np.abs(residuals) / width, 100.0))
    return tail / (width * (1 + tail) ** 2)  # type: ignore[no-any-return]


def _histogram(rows: FittedRows, unit: float) -> tuple[Floats, Floats]:
    """The mean residual and the share of the weight in bins that widen away from 0."""
    count = 2 * _REACH * _BINS_IN_UNIT + 1

    def each(y: Array, eta: Floats, weights: Floats | None) -> Floats:
        residuals = y - eta
        places = np.clip(np.arcsinh(residuals / unit), -_REACH, _REACH) + _REACH
        bins = (places * _BINS_IN_UNIT + 0.5).astype(np.intp)
        weighted = residuals if weights is None else residuals * weights
        return np.array([np.bincount(bins, weights, count), np.bincount(bins, weighted, count)])

    masses, sums = rows.total(each)
    used = masses > 0
    return sums[used] / masses[used], masses[used] / masses.sum()
