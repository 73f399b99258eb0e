"""How the variance of a row depends on its fitted value and on its columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtrc

from plm.arrays import Array, Floats
from plm.errors import Checks
from plm.linalg import Cholesky

FITTED = "(fitted)"
"""The key of the linear predictor among the columns that the variance may follow."""
_SIGNIFICANT = 0.002
_LEAST_CHANGE = 0.06
"""The coefficient of variation of the standard deviation that a column must explain."""
_MOST_FACTORS, _MOST_TRIED, _MOST_LEVELS = 6, 30, 30
_ROWS_PER_KNOT = 40
_STEPS = 25
_TAIL = 0.5


@dataclass(frozen=True)
class VarianceFactor:
    """A factor of the variance. Its log is linear between knots, and level past the last."""

    key: str
    knots: Floats
    logs: Floats


@dataclass(frozen=True)
class VarianceFunction:
    """v = exp(level + Σ factors), which averages 1 over the training rows."""

    factors: tuple[VarianceFactor, ...] = ()
    level: float = 0.0

    def __call__(self, values: Mapping[str, Array], eta: Floats) -> Floats:
        total: Any = np.full(len(eta), self.level)
        for factor in self.factors:
            column = eta if factor.key == FITTED else values[factor.key]
            total += np.interp(column, factor.knots, factor.logs)
        return np.exp(total)  # type: ignore[no-any-return]

    def follows(self, key: str) -> bool:
        return any(factor.key == key for factor in self.factors)

    def checks(self, keys: Sequence[str]) -> Checks:
        yield "variances", abs(self.level) < 100 and len(self.factors) <= _MOST_FACTORS
        for each in self.factors:
            yield "variances", each.key in (FITTED, *keys) and each.knots.ndim == 1
            yield (
                "variances",
                each.knots.shape == each.logs.shape and (np.diff(each.knots) > 0).all(),
            )
            yield "variances", np.abs(each.logs).max() < 100


def variance_function(
    residuals: Floats, columns: Mapping[str, Array], power: int
) -> VarianceFunction:
    """Regress |r|^power on the columns that matter, with a log link (Davidian and Carroll, 1987).

    Columns enter one at a time, by score tests. A power of 1 resists heavy tails; 2 suits small
    counts, whose mean |r| changes even where their variance does not.
    """
    n, sizes = len(residuals), np.abs(residuals) ** power
    if n < 2 * _ROWS_PER_KNOT or not sizes.any():
        return VarianceFunction()
    sizes = sizes / sizes.mean()
    offered = {key: _Hats.of(values) for key, values in list(columns.items())[:_MOST_TRIED]}
    waiting = {key: hats for key, hats in offered.items() if hats}
    chosen: dict[str, _Hats] = {}
    logs, fitted = np.zeros(0), np.zeros(n)
    while waiting and len(chosen) < _MOST_FACTORS:
        ratios = sizes * np.exp(-fitted)
        ratios -= ratios.mean()
        gains = {key: hats.explained(ratios) for key, hats in waiting.items()}
        spread = ratios @ ratios / n
        best = max(gains, key=lambda key: gains[key] - 2 * spread * len(waiting[key].knots))
        p_value = chdtrc(len(waiting[best].knots) - 1, gains[best] / spread)
        if not p_value < _SIGNIFICANT or gains[best] / n < (power * _LEAST_CHANGE) ** 2:
            break
        chosen[best] = waiting.pop(best)
        logs, fitted = _log_linear(sizes, np.vstack([hats.dense for hats in chosen.values()]))
    if not chosen:
        return VarianceFunction()
    ends = np.cumsum([len(hats.knots) for hats in chosen.values()])
    parts = zip(chosen.items(), np.split(logs * 2 / power, ends[:-1]), strict=True)
    factors = tuple(_with_tails(key, hats.knots, own, columns[key]) for (key, hats), own in parts)
    relative = VarianceFunction(factors)(columns, columns[FITTED])
    return VarianceFunction(factors, -float(np.log(relative.mean())))


def _with_tails(key: str, knots: Floats, logs: Floats, values: Array) -> VarianceFactor:
    """A variance that rises towards an end goes on rising for a while, as a few rows lie there."""
    if values.dtype.kind != "f" or (values.min() >= knots[0] and values.max() <= knots[-1]):
        return VarianceFactor(key, knots, logs)
    ends, inner = [0, -1], [1, -2]
    low, high = knots[ends] + _TAIL * (knots[ends] - knots[inner])
    below, above = logs[ends] + _TAIL * np.maximum(logs[ends] - logs[inner], 0)
    return VarianceFactor(key, np.r_[low, knots, high], np.r_[below, logs, above])


@dataclass(frozen=True)
class _Hats:
    """A linear spline."""

    knots: Floats
    dense: Floats
    """Knots × rows."""

    @classmethod
    def of(cls, values: Array) -> "_Hats | None":
        n = len(values)
        if values.dtype.kind == "f":
            ordered, count = np.sort(values), min(max(n // (2 * _ROWS_PER_KNOT), 3), 6)
            ranks = 2 + n // 400 + np.arange(count) * (n - 6 - 2 * (n // 400)) // (count - 1)
            # Between two rows, so that no knot is a row's own value.
            knots = np.unique(ordered[ranks] + ordered[ranks + 1]) / 2
        else:
            knots = np.arange(values.max() + 1.0)
        if not 2 <= len(knots) <= min(_MOST_LEVELS, max(3, n // _ROWS_PER_KNOT)):
            return None
        # Each hat is the difference of two ramps. That is quicker than finding each row's knots.
        ramps = np.zeros((len(knots) + 1, n))
        ramps[0] = 1.0
        inner = np.subtract(values, knots[:-1, None], out=ramps[1:-1])
        inner /= (knots[1:] - knots[:-1])[:, None]
        inner.clip(0.0, 1.0, out=inner)
        return cls(knots, ramps[:-1] - ramps[1:])

    @cached_property
    def _factor(self) -> Cholesky:
        return Cholesky(self.dense @ self.dense.T + np.eye(len(self.knots)))

    def explained(self, target: Floats) -> float:
        """The sum of squares of the target's regression on the spline."""
        scores = self._factor.whiten(self.dense @ target)
        return float(scores @ scores)


def _log_linear(sizes: Floats, columns: Floats) -> tuple[Floats, Floats]:
    """A Gamma regression by Fisher scoring. A weak ridge holds knots that have few rows."""
    factor = Cholesky(columns @ columns.T + np.eye(len(columns)))
    logs, fitted = np.zeros(len(columns)), np.zeros(len(sizes))
    for _ in range(_STEPS):
        step = factor.solve(columns @ (sizes * np.exp(-fitted) - 1) - logs)
        largest = np.abs(step).max()
        logs += step / max(largest, 1.0)
        fitted = logs @ columns
        if largest < 0.01:
            break
    return logs, fitted
