"""Information criteria for each observation. `misfit` is log(RSS/n), or −2·log-likelihood/n."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np


def aic(misfit: Any, parameters: Any, n: int) -> Any:
    """misfit + 2K/n."""
    return misfit + 2 * parameters / n


def aicc(misfit: Any, parameters: Any, n: int) -> Any:
    """AIC + 2(K+1)(K+2)/(n(n−K−2)). Infinite where that denominator is not positive."""
    room = np.maximum(n - parameters - 2, 0)
    return aic(misfit, parameters, n) + 2 * (parameters + 1) * (parameters + 2) / (n * room)


def bic(misfit: Any, parameters: Any, n: int) -> Any:
    """misfit + K·log(n)/n."""
    return misfit + parameters * math.log(n) / n


def gcv(mean_square: Any, parameters: Any, n: int) -> Any:
    """(RSS/n)/(1 − K/n)²."""
    return mean_square / np.maximum(1 - parameters / n, 0) ** 2


PENALISED_LIKELIHOODS: dict[str, Callable[[Any, Any, int], Any]] = {
    "aic": aic,
    "aicc": aicc,
    "bic": bic,
}
