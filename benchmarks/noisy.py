"""Designs whose noise is correlated, clustered, overdispersed or unequal, with their truths."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy import exp, pi, sin
from scipy.signal import lfilter
from scipy.special import expit

from benchmarks.curves import wahba

CURVE = 's(z, bs="cr", k=40)'


@dataclass(frozen=True)
class Design:
    draw: Callable
    """From a generator to a table, which holds the true linear predictor as `eta`."""
    options: dict = field(default_factory=dict)
    told: dict = field(default_factory=dict)
    """What mgcv is told: a job for scripts/mgcv.R."""
    formula: str = "y ~ x + s(z)"


def turn(z):
    return sin(2 * pi * z)


def _table(rng, z, curve):
    x = rng.normal(0, 0.3, len(z))
    return {"x": x, "z": z, "eta": x + curve(z)}


def overdispersed(rng, n=500, size=3, level=3, curve=turn):
    table = _table(rng, rng.random(n), lambda z: curve(z) + level)
    return table | {"y": rng.negative_binomial(size, size / (size + exp(table["eta"])))}


def serial(rng, n=500, rho=0.6, curve=turn):
    table = _table(rng, np.linspace(0, 1, n), curve)
    noise = lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(0, 0.5, n + 200))[200:]
    return table | {"y": table["eta"] + noise}


def clustered(rng, sizes=(20,) * 60, share=0.3, curve=turn):
    c = np.repeat(np.arange(len(sizes)), sizes)
    table = _table(rng, rng.random(len(sizes))[c], curve)
    noise = share**0.5 * rng.normal(size=len(sizes))[c] + (1 - share) ** 0.5 * rng.normal(
        size=len(c)
    )
    return table | {"y": table["eta"] + noise, "c": c.astype(str)}


def unequal(rng, n=2000, shape=(1.2, 4), growth=4, curve=turn):
    table = _table(rng, rng.beta(*shape, n), curve)
    spread = 0.2 * exp(growth * table["z"]) * (0.5 + 2 * np.abs(table["x"]))
    return table | {"y": table["eta"] + spread * rng.standard_t(5, n), "told": spread**-2.0}


def survey(rng, n=1000, level=7, spread=0.4, curve=turn):
    table, w = _table(rng, rng.random(n), curve), rng.lognormal(level, spread, n)
    return table | {"y": rng.binomial(1, expit(table["eta"])), "w": w, "told": w / w.mean()}


def crowded(rng, n=100, curve=turn):
    table, u = _table(rng, rng.random(n), curve), rng.random((5, n))
    table["eta"] += u[0] ** 2
    return table | {"y": table["eta"] + rng.normal(0, 0.5, n)} | {f"u{i}": u[i] for i in range(5)}


def office_hours(rng, n=500, hours=(8, 18), peak=12):
    table = _table(rng, rng.uniform(*hours, n), lambda h: exp(-((h - peak) ** 2) / 2))
    return table | {"y": table["eta"] + rng.normal(0, 0.2, n)}


def doses(rng, n=500, values=(0, 0.01, 0.1, 1, 10, 100, 1000)):
    ranks = rng.integers(len(values), size=n)
    table = _table(rng, ranks / (len(values) - 1), turn)
    noisy = table["eta"] + rng.normal(0, 0.5, n)
    return table | {"y": noisy, "rank": table["z"], "z": np.array(values, dtype=float)[ranks]}


def x_follows_z(rng, n, turns, spread, size):
    z = rng.random(n)
    x = turn(turns * z) + spread * rng.normal(size=n)
    eta = x + size * turn(turns * z)
    return {"x": x, "z": z, "eta": eta, "y": eta + rng.normal(size=n)}


def _bumps(z):
    return wahba(z) / 4


_IDLE = " + ".join(f"s(u{i})" for i in range(5))
_NB, _HAC = {"family": "nb()"}, {"cov": "hac", "time": "z"}
_RANDOM = {"formula": f'y ~ x + {CURVE} + s(c, bs="re")', "exclude": "s(c)"}
_SURVEY = {"family": "binomial", "weights": "w"}
_QUASI = {"family": "quasibinomial()", "weights": "told"}
_CYCLE = {"formula": 'y ~ x + s(z, bs="cc", k=40)', "cycle": ["z", 0, 24]}


def _ar(rho):
    return {"fitter": "bam", "rho": rho}


def _crowded(**settings):
    told = {"formula": f"y ~ x + s(z) + {_IDLE}"}
    return Design(partial(crowded, **settings), {}, told, told["formula"])


def _ranks(k):
    return {"formula": f'y ~ x + s(rank, bs="cr", k={k})'}


STANDARD = {
    "Overdispersed counts": Design(overdispersed, {"family": "poisson"}, _NB),
    "AR(1), `cov=hac`": Design(serial, _HAC, _ar(0.6)),
    "AR(1), untold": Design(serial, {}, _ar(0.6)),
    "Clusters that share z": Design(clustered, {"cov": "cluster", "cluster": "c"}, _RANDOM),
    "Unequal variance": Design(unequal, {}, {"weights": "told"}),
    "Survey weights": Design(survey, _SURVEY | {"cov": "hc1"}, _QUASI),
    "Six smooths, 100 rows": _crowded(),
    "Part of a cycle": Design(office_hours, {}, _CYCLE, "y ~ x + s(z, period=24)"),
    "Doses over six decades": Design(doses, {}, _ranks(7)),
    "A fast curve, independent noise": Design(
        partial(serial, rho=0, curve=lambda z: turn(6 * z)), _HAC
    ),
}

VARIANTS = {
    "Overdispersed counts": Design(
        partial(overdispersed, n=900, size=1.5, level=1, curve=_bumps), {"family": "poisson"}, _NB
    ),
    "AR(1), `time`": Design(
        partial(serial, n=1200, rho=0.8, curve=_bumps), {"time": "z"}, _ar(0.8)
    ),
    "AR(1), untold": Design(partial(serial, n=300, rho=0.45, curve=np.square), {}, _ar(0.45)),
    "Clusters that share z": Design(
        partial(clustered, sizes=(4, 10, 35) * 30, share=0.15, curve=_bumps),
        {"cluster": "c"},
        _RANDOM,
    ),
    "Unequal variance": Design(
        partial(unequal, n=800, shape=(1, 1), growth=2.5, curve=_bumps), {}, {"weights": "told"}
    ),
    "Survey weights": Design(
        partial(survey, n=2500, level=-4, spread=0.7, curve=_bumps), _SURVEY, _QUASI
    ),
    "Six smooths, 150 rows": _crowded(n=150, curve=_bumps),
    "Part of a cycle": Design(
        partial(office_hours, n=300, hours=(5, 13), peak=8), {}, _CYCLE, "y ~ x + s(z, period=24)"
    ),
    "Doses over five decades": Design(
        partial(doses, n=240, values=(0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)),
        {},
        _ranks(11),
    ),
    "A fast curve, independent noise": Design(
        partial(serial, n=1500, rho=0, curve=lambda z: turn(9 * z))
    ),
}

CONFOUNDED = {
    "x follows one turn of z": Design(partial(x_follows_z, n=200, turns=1, spread=0.3, size=0.6)),
    "x follows four turns": Design(partial(x_follows_z, n=500, turns=4, spread=0.5, size=0.3)),
}
