"""Links: how the mean μ follows from the linear predictor η."""

from abc import ABC, abstractmethod

import numpy as np

from plm.arrays import Floats

LARGEST_LOG = 300.0


class Link(ABC):
    scale = "{}"
    """η in words, around the response's name."""

    @abstractmethod
    def __call__(self, mean: Floats) -> Floats:
        """η from μ."""

    @abstractmethod
    def inverse(self, eta: Floats) -> Floats:
        """μ from η."""

    @abstractmethod
    def slope(self, mean: Floats) -> Floats:
        """dμ/dη."""

    def within_range(self, mean: Floats) -> Floats:
        """The nearest means that have an η."""
        return mean


class Identity(Link):
    def __call__(self, mean: Floats) -> Floats:
        return mean

    def inverse(self, eta: Floats) -> Floats:
        return eta

    def slope(self, mean: Floats) -> Floats:
        return np.ones_like(mean)


class Log(Link):
    scale = "log of mean {}"

    def __call__(self, mean: Floats) -> Floats:
        return np.log(mean)

    def inverse(self, eta: Floats) -> Floats:
        return np.exp(np.clip(eta, -np.inf, LARGEST_LOG))

    def slope(self, mean: Floats) -> Floats:
        return mean

    def within_range(self, mean: Floats) -> Floats:
        return np.maximum(mean, 1e-12)


class Logit(Link):
    scale = "log odds of {}"

    def __call__(self, mean: Floats) -> Floats:
        return np.log(mean / (1 - mean))

    def inverse(self, eta: Floats) -> Floats:
        return logistic(eta)

    def slope(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def within_range(self, mean: Floats) -> Floats:
        return np.clip(mean, 1e-12, 1 - 1e-12)


def logistic(eta: Floats) -> Floats:
    """1/(1 + exp(−η)). Several times quicker than scipy's `expit`."""
    return 1 / (1 + np.exp(np.clip(-eta, -np.inf, 700.0)))  # type: ignore[no-any-return]


def softplus(eta: Floats) -> Floats:
    """log(1 + exp η)."""
    return np.clip(eta, 0.0, np.inf) + np.log(1 + np.exp(-np.abs(eta)))  # type: ignore[no-any-return]
