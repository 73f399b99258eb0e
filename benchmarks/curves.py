"""True curves on [0, 1], and data simulated from them."""

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt


def wahba(z):
    """The third of Gu and Wahba's (1991) test functions."""
    return 0.2 * z**11 * (10 * (1 - z)) ** 6 + 10 * (10 * z) ** 3 * (1 - z) ** 10


STANDARD = {
    "z": lambda z: z,
    "z²": lambda z: z**2,
    "sin z": sin,
    "exp(−z²)": lambda z: exp(-(z**2)),
    "log(1 + z)": lambda z: log(1 + z),
    "sin 2πz": lambda z: sin(2 * pi * z),
    "sin 8πz": lambda z: sin(8 * pi * z),
    "bump": lambda z: z + 3 * exp(-(((z - 0.5) / 0.04) ** 2)),
    "Gu and Wahba's f₂": lambda z: wahba(z) / 3,
    "kink": lambda z: 4 * abs(z - 0.4),
    "step": lambda z: 2 / (1 + exp(-40 * (z - 0.6))),
    "decay": lambda z: 3 * exp(-12 * z),
    "Doppler": lambda z: 3 * sqrt(z * (1 - z)) * sin(2.5 * pi / (z + 0.25)),
    "2√z": lambda z: 2 * sqrt(z),
}

UNSEEN = {
    "flat": lambda z: 0 * z,
    "cubic": lambda z: 12 * (z - 0.2) * (z - 0.5) * (z - 0.9),
    "cos 5πz": lambda z: 0.8 * cos(5 * pi * z),
    "two bumps": lambda z: (
        2 * exp(-(((z - 0.25) / 0.07) ** 2)) - 1.5 * exp(-(((z - 0.7) / 0.12) ** 2))
    ),
    "Runge": lambda z: 2 / (1 + 100 * (z - 0.35) ** 2),
    "chirp": lambda z: sin(14 * z**2),
    "damped wave": lambda z: 2.5 * exp(-3 * z) * cos(15 * z),
    "saturation": lambda z: 3 * z / (0.08 + z),
    "hinge": lambda z: 5 * np.maximum(z - 0.7, 0),
    "growth": lambda z: exp(4 * z) / 20,
    "plateaus": lambda z: np.tanh(15 * (z - 0.25)) + 0.6 * np.tanh(25 * (z - 0.75)),
    "arch": lambda z: 3 * sqrt(z * (1 - z)),
}
"""Never looked at while the estimators were tuned."""


def article_design(curve, n, rng):
    """y = 2x + g(z) + ε, with x and z uniform and noise of standard deviation 0.5."""
    x, z = rng.random((2, n))
    return {"y": 2 * x + curve(z) + rng.normal(0, 0.5, n), "x": x, "z": z}


def four_terms(n, rng):
    """Gu and Wahba's additive model with noise of standard deviation 2, and its true mean."""
    z = rng.random((4, n))
    mean = 2 * sin(pi * z[0]) + exp(2 * z[1]) + wahba(z[2])
    return {"y": mean + rng.normal(0, 2, n), **{f"z{i}": z[i] for i in range(4)}}, mean
