"""Responses of each family, simulated and real, and the losses that judge their fits."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import xlogy

from benchmarks import reference


@dataclass(frozen=True)
class Response:
    options: dict
    peer: dict
    """What scripts/responses.R needs in order to fit it."""
    draw: Callable
    """From a generator, η and z to y."""
    truth: Callable
    """From η and z to what the model predicts."""
    loss: Callable
    """The mean, from y, the predictions and the peer's estimate of θ or the power."""


def _tweedie(rng, eta, z):
    """Power 1.5 and dispersion 2."""
    root = np.exp(eta / 2)
    return rng.gamma(rng.poisson(root), root)


def _negbin_deviance(y, mean, theta):
    return 2 * np.mean(xlogy(y, y / mean) - (y + theta) * np.log((y + theta) / (mean + theta)))


def _tweedie_deviance(y, mean, p):
    own = y ** (2 - p)
    return 2 * np.mean((y * mean ** (1 - p) - own) / (p - 1) + (mean ** (2 - p) - own) / (2 - p))


def quantile(level, noise=None, spread=lambda z: 0.5 + 0 * z):
    noise = noise or stats.norm()
    return Response(
        {"family": "quantile", "quantile": level},
        {"quantile": level},
        lambda rng, eta, z: eta + spread(z) * noise.rvs(len(z), random_state=rng),
        lambda eta, z: eta + spread(z) * noise.ppf(level),
        lambda y, found, _: np.mean((y - found) * (level - (y < found))),
    )


MEANS = {
    "negbin": Response(
        {"family": "negbin"},
        {"family": "nb()"},
        lambda rng, eta, z: rng.negative_binomial(3, 3 / (3 + np.exp(eta + 1))),
        lambda eta, z: np.exp(eta + 1),
        _negbin_deviance,
    ),
    "gamma": Response(
        {"family": "gamma"},
        {"family": 'Gamma("log")'},
        lambda rng, eta, z: rng.gamma(2, np.exp(eta) / 2),
        lambda eta, z: np.exp(eta),
        lambda y, mean, _: 2 * np.mean(y / mean - 1 - np.log(y / mean)),
    ),
    "tweedie": Response(
        {"family": "tweedie"},
        {"family": "tw()"},
        _tweedie,
        lambda eta, z: np.exp(eta),
        _tweedie_deviance,
    ),
    "student": Response(
        {"family": "student"},
        {"family": "scat()"},
        lambda rng, eta, z: eta + 0.4 * rng.standard_t(3, len(z)),
        lambda eta, z: eta,
        lambda y, found, _: np.abs(y - found).mean(),
    ),
}
QUANTILES = {
    "quantile 0.5, t₃ noise": quantile(0.5, stats.t(3)),
    "quantile 0.9, spreading noise": quantile(0.9, stats.norm(), lambda z: 0.2 + 0.6 * z),
    "quantile 0.1, skewed noise": quantile(0.1, stats.gamma(2)),
    "quantile 0.95, skewed noise": quantile(0.95, stats.gamma(2)),
}
RESPONSES = MEANS | QUANTILES


def simulated(response, curve, n, rng):
    """η = x + g(z), for uniform x and z. The column `truth` is what the model should predict."""
    x, z = rng.random((2, n))
    eta = x + curve(z)
    y = response.draw(rng, eta, z).astype(float)
    return {"y": y, "x": x, "z": z, "truth": response.truth(eta, z)}


_MODELS = {
    "bikeshare": ("bikers", ["workingday", "temp", "mnth"], ["hr"]),
    "bikeshare, casual": ("casual", ["workingday"], ["hr", "temp"]),
    "chicago": ("death", ["o3median"], ["time", "tmpd"]),
    "cps1988": ("wage", ["education", "ethnicity", "region", "parttime"], ["experience"]),
    "munich_rent": ("rent", ["bath", "kitchen"], ["area", "yearc"]),
    "diamonds": ("price", ["cut", "color"], ["carat"]),
    "boston": ("medv", ["rm", "ptratio"], ["lstat", "dis"]),
    "airquality": ("ozone", ["solar_r", "temp"], ["wind"]),
    "engel95, alcohol": ("alcohol", ["nkids"], ["logexp"]),
    "engel95, fares": ("fares", ["nkids"], ["logexp"]),
    "k401k": ("nettfa", ["marr", "e401k"], ["inc", "age"]),
    "islr_wage": ("wage", ["year", "education"], ["age"]),
    "mcycle": ("accel", [], ["times"]),
    "elecdaily": ("demand", ["workday"], ["temperature"]),
}
_REAL = {
    "negbin": ["bikeshare", "bikeshare, casual", "chicago", "airquality"],
    "gamma": ["cps1988", "munich_rent", "diamonds", "boston", "airquality"],
    "tweedie": ["engel95, alcohol", "engel95, fares", "bikeshare, casual"],
    "student": ["boston", "k401k", "islr_wage", "mcycle", "elecdaily"],
}
_REAL_QUANTILES = ["boston", "islr_wage", "mcycle", "diamonds", "munich_rent", "elecdaily"]


def real_cases():
    """For each row of the study's table: the cases, as (response, case)."""
    found = {
        name: [(MEANS[name], _case(each)) for each in tables] for name, tables in _REAL.items()
    }
    for level in (0.1, 0.5, 0.9):
        found[f"quantile {level}"] = [(quantile(level), _case(each)) for each in _REAL_QUANTILES]
    return found


def _case(name):
    y, x, z = _MODELS[name]
    table = pd.read_csv(reference.folder() / f"{name.split(',')[0]}.csv")[[y, *x, *z]].dropna()
    return reference.Case(name, table, y, x, z)
