"""The shape of the noise's distribution, for prediction intervals."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from plm.arrays import Floats

_STEP = 0.25
_NOT_NORMAL = 9.2
"""Jarque and Bera's statistic at a p-value of 0.01."""
_ROWS_BEYOND = 4


def residual_quantiles(residuals: Floats) -> Floats | None:
    """In units of their root mean square, at normal scores 0, ±0.25, ±0.5 … while rows last.

    `None` where they may well be normal.
    """
    n = len(residuals)
    if n < 15 * _ROWS_BEYOND or not residuals.any():
        return None
    units = residuals / math.sqrt(residuals @ residuals / n)
    squares = units * units
    if n * ((squares @ units / n) ** 2 / 6 + (squares @ squares / n - 3) ** 2 / 24) < _NOT_NORMAL:
        return None
    steps = int(-ndtri(_ROWS_BEYOND / n) / _STEP)
    # Blom's plotting positions, which are nearly unbiased for normal noise.
    ranks = ndtr(np.arange(-steps, steps + 1) * _STEP) * (n + 0.25) - 0.625
    return np.interp(ranks, np.arange(n, dtype=float), np.sort(units))


def quantile_at(quantiles: Floats, score: float) -> float:
    """At any normal score. Past the last quantile, the tail keeps the slope of its last unit."""
    scores = (np.arange(len(quantiles)) - len(quantiles) // 2) * _STEP
    end = min(max(score, scores[0]), scores[-1])
    value, inner = np.interp([end, end - math.copysign(1, score)], scores, quantiles)
    return float(value + (value - inner) * abs(score - end))
