"""A family's own parameters, estimated from the rows while the linear predictor stands still."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from plm.arrays import Array, Floats

UNKNOWN = math.nan
"""A parameter that the caller has not given, and no fit has yet estimated."""

_STEP = 1e-3
"""Of the finite differences."""
_LONGEST = 2.0
_MOST_PASSES = 40


@dataclass(frozen=True)
class FittedRows:
    """The rows of a fit, or a sample of them."""

    total: Callable[[Callable[[Array, Floats, Floats | None], Any]], Any]
    """Adds up a function of each chunk's y, η and weights, in one pass."""
    n: int
    is_weighted: bool
    mean_weight: float
    leverage: float
    """The mean: the fit's degrees of freedom for each of its rows."""
    mean: float
    """Of the response."""
    rounding: float
    """Residuals below this are rounding error."""
    tolerance: float
    """A last step may have this squared length, in standard errors."""
    quiet: float = 1.0
    """The noise's scale in the quietest rows, over its harmonic mean."""


@dataclass(frozen=True)
class Parameter:
    """Searched as log(value), or as log(1 + `half`/value) if it may be as good as infinite.

    The second makes infinity an ordinary end of the range, where log(value) would run for ever.
    """

    name: str
    low: float
    high: float
    half: float | None = None

    def coordinate(self, value: float) -> float:
        return math.log1p(self.half / value) if self.half else math.log(value)

    def value(self, coordinate: float) -> float:
        return self.half / math.expm1(coordinate) if self.half else math.exp(coordinate)


def maximise(
    log_likelihoods: Callable[[list[dict[str, float]]], Floats],
    parameters: Sequence[Parameter],
    start: Sequence[float],
    tolerance: float,
) -> tuple[dict[str, float], float]:
    """The best values, and their squared distance from the start in standard errors.

    Newton's method within the bounds. A pass over the rows gives the log-likelihood at all the
    points that one gradient and Hessian need.
    """

    def named(point: Floats) -> dict[str, float]:
        return {each.name: each.value(u) for each, u in zip(parameters, point, strict=True)}

    low, high = np.sort([[p.coordinate(p.low), p.coordinate(p.high)] for p in parameters]).T
    first = np.array(
        [each.coordinate(value) for each, value in zip(parameters, start, strict=True)]
    )
    point = best = np.clip(first, low, high)
    most, information = -math.inf, np.eye(len(point))
    for _ in range(_MOST_PASSES):
        values = log_likelihoods([named(point + offset) for offset in _stencil(len(point))])
        if not (np.isfinite(values).all() and values[0] >= most - 1e-12 * abs(most)):
            point = (point + 3 * best) / 4
            continue
        best, most = point, values[0]
        gradient, information = _differences(values, len(point))
        free = np.where(gradient > 0, point < high, point > low)
        step = np.zeros(len(point))
        strengths, axes = np.linalg.eigh(information[free][:, free])
        step[free] = axes @ (gradient[free] @ axes / np.maximum(np.abs(strengths), 1e-9))
        step /= max(np.abs(step).max() / _LONGEST, 1.0)
        point = np.clip(point + step, low, high)
        if step @ gradient <= tolerance and np.abs(step).max() < 0.1:
            best = point
            break
    return named(best), abs(float((best - first) @ information @ (best - first)))


def _stencil(count: int) -> Floats:
    """The point itself, a step up and down each axis, and the same along each diagonal."""
    axes = list(_STEP * np.eye(count))
    steps = np.array([*axes, *(a + b for a, b in combinations(axes, 2))])
    return np.concatenate([np.zeros((1, count)), steps, -steps])


def _differences(values: Floats, count: int) -> tuple[Floats, Floats]:
    """The gradient and minus the Hessian, from the values on the stencil."""
    up, down = (values[1:] - values[0]).reshape(2, -1)
    bends = -(up + down) / _STEP**2
    information = np.diag(bends[:count])
    for (a, b), bend in zip(combinations(range(count), 2), bends[count:], strict=True):
        information[a, b] = information[b, a] = (bend - bends[a] - bends[b]) / 2
    return (up - down)[:count] / (2 * _STEP), information
