"""A small panel with a known truth."""

import numpy as np


def panel(firms=40, years=8, seed=0):
    """y = 2x + d + sin 6z + effects + noise. d is endogenous, and i is its instrument."""
    rng, n = np.random.default_rng(seed), firms * years
    firm, year = np.divmod(np.arange(n), years)
    own, z, noise = rng.normal(size=firms)[firm], rng.random(n), rng.normal(0, 0.5, n)
    x, i = rng.normal(size=n) / 2 + own / 4, rng.normal(size=n) + np.cos(5 * z)
    d = i + noise + rng.normal(0, 0.5, n)
    signal = 2 * x + np.sin(6 * z) + own + rng.normal(0, 0.3, years)[year]
    mean = np.exp(1.5 + signal / 3)
    return {
        "y": signal + noise,
        "outcome": signal + d + noise,
        "count": rng.poisson(mean * rng.gamma(5, 0.2, n)),
        "cost": mean * rng.gamma(5, 0.2, n),
        "x": x,
        "z": z,
        "d": d,
        "i": i,
        "w": rng.uniform(0.5, 2, n),
        "firm": firm,
        "year": year,
        "state": firm // 4,
        "treated": firm % 2,
        "kind": rng.choice(["p", "q", "r"], n),
        "shift": rng.integers(2, size=n),
        "lat": rng.uniform(47, 55, firms)[firm],
        "lon": rng.uniform(5, 15, firms)[firm],
    }
