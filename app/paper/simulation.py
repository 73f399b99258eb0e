"""y = 2x + g(z) + ε, with x and z uniform on [0, 1], and ε of variance 0.25."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits

import plm
from app.paper.estimators import Estimators
from plm.arrays import Floats

CURVES: dict[str, Callable[[Floats], Floats]] = {
    "z": lambda z: z,
    "z²": np.square,
    "sin z": np.sin,
    "exp(−z²)": lambda z: np.exp(-(z**2)),
    "log(1 + z)": np.log1p,
}
SIZES = (100, 200, 300, 400, 500)

_POINTS = np.linspace(0, 1, 100)


def simulate(
    estimators: Estimators, draws: int, seed: int, advance: Callable[[], object]
) -> Floats:
    """Each fit's MAE: draws × curves × sizes × estimators. The number of cores has no effect."""
    specs = [plm.specify("y ~ x + s(z)", z_range=(0, 1), **each) for each in estimators.values()]
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(min(cpu_count(), draws), context, _start_worker)
    try:
        results = []
        for result in pool.map(partial(one_draw, specs), np.random.SeedSequence(seed).spawn(draws)):
            results.append(result)
            advance()
    finally:
        pool.shutdown(cancel_futures=True)
    return np.array(results)


def one_draw(specs: list[plm.Spec], seed: np.random.SeedSequence) -> Floats:
    """A fresh sample for each curve and size, which all the estimators share."""
    chance = np.random.default_rng(seed)
    errors = np.empty((len(CURVES), len(SIZES), len(specs)))
    for row, g in enumerate(CURVES.values()):
        truth = 2 * _POINTS + g(_POINTS)
        for column, n in enumerate(SIZES):
            x, z = chance.random((2, n))
            sample = {"x": x, "z": z, "y": 2 * x + g(z) + chance.normal(0, 0.5, n)}
            for index, spec in enumerate(specs):
                fitted = plm.fit(sample, spec).predict({"x": _POINTS, "z": _POINTS}).predictions
                errors[row, column, index] = np.abs(fitted - truth).mean()
    return errors


def _start_worker() -> None:
    plm.warm_up()
    threadpool_limits(1)
