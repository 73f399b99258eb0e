"""Gaussian radial basis functions on the unit interval."""

import math
from functools import reduce

import numpy as np

from plm.arrays import Floats

PENALISED_SPACINGS, PLAIN_SPACINGS = 1.0, 1.5
"""σ in centre spacings. Without a penalty, wider Gaussians must do the smoothing."""


def equispaced(k: int, cyclic: bool, penalised: bool) -> Floats:
    """Both ends included. A penalty's prior needs two more past each end to be even up to it."""
    if cyclic:
        return np.arange(k) / k
    if k == 1:
        return np.array([0.5])
    beyond = 2 if penalised else 0
    return np.arange(-beyond, k + beyond) / (k - 1)


def shares(k: int) -> Floats:
    """The quantiles at which centres go."""
    return equispaced(k, cyclic=False, penalised=False)


def widths(centers: Floats, cyclic: bool, penalised: bool) -> Floats:
    spacings = np.gradient(centers) if len(centers) > 1 else np.array([1.0 if cyclic else 0.5])
    return spacings * (PENALISED_SPACINGS if penalised else PLAIN_SPACINGS)


def evaluate(places: Floats, centers: Floats, widths: Floats, cyclic: bool) -> Floats:
    """exp(−(u − c)²/2σ²), summed over whole turns for a cyclic smooth: places × centres."""
    turns = 1 + math.ceil(7 * min(widths.max(), 3)) if cyclic else 0
    distances = places[:, None] - centers

    def bump(turn: int) -> Floats:
        values = distances + turn
        values /= widths
        values *= -0.5 * values
        return np.exp(values.clip(-100.0, 0.0, out=values), out=values)

    return reduce(np.add, map(bump, range(-turns, turns + 1)))


def prior(columns: Floats, cyclic: bool) -> Floats:
    """Columns on whose coefficients the penalty is a plain ridge."""
    return columns
