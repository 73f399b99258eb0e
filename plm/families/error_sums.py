"""Sums of a fit's errors. They add over chunks, and a family makes its metrics from them."""

import math
from dataclasses import dataclass
from typing import Any

from plm.arrays import Floats


@dataclass(frozen=True)
class ErrorSums:
    """Weighted sums. `level` and `spread` are those of y − origin and of its square."""

    n: int
    weight: float
    loss: float = 0.0
    log_density: float = 0.0
    absolute: float = 0.0
    squares: float = 0.0
    pearson: float = 0.0
    level: float = 0.0
    spread: float = 0.0
    correct: float = 0.0

    def __add__(self, other: "ErrorSums") -> "ErrorSums":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return ErrorSums(*(a + b for a, b in pairs))

    @property
    def mean_weight(self) -> float:
        return self.weight / self.n

    @property
    def total_squares(self) -> float:
        return max(self.spread - self.level**2 / self.weight, 0.0)


def weighted_sum(values: Any, weights: Floats | None) -> Any:
    return values.sum(axis=-1) if weights is None else values @ weights


def weighted_squares(values: Floats, weights: Floats | None) -> float:
    return float(values @ (values if weights is None else values * weights))


def ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom > 0 else math.nan
