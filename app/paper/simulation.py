"""y = 2x + g(z) + ε, with x and z uniform on [0, 1], and ε of variance 0.25."""

import multiprocessing
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor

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

Errors = dict[str, Floats]
"""Each estimator's MAE: draws × curves × sizes."""

_POINTS = np.linspace(0, 1, 100)


def simulate(
    estimators: Estimators, draws: Mapping[str, int], seed: int, advance: Callable[[int], object]
) -> Errors:
    """An estimator with fewer draws gets the first ones. The number of cores has no effect."""
    specs = {
        name: plm.specify("y ~ x + s(z)", z_range=(0, 1), **options)
        for name, options in estimators.items()
    }
    seeds = np.random.SeedSequence(seed).spawn(max(draws.values()))
    tasks = [{name: specs[name] for name in specs if i < draws[name]} for i in range(len(seeds))]
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(min(cpu_count(), len(seeds)), context, _start_worker)
    try:
        results = []
        for result in pool.map(one_draw, tasks, seeds):
            results.append(result)
            advance(len(result))
    finally:
        pool.shutdown(cancel_futures=True)
    return {name: np.array([each[name] for each in results[: draws[name]]]) for name in specs}


def one_draw(specs: Mapping[str, plm.Spec], seed: np.random.SeedSequence) -> dict[str, Floats]:
    """A fresh sample for each curve and size, which all the estimators share."""
    chance = np.random.default_rng(seed)
    errors = {name: np.empty((len(CURVES), len(SIZES))) for name in specs}
    for row, g in enumerate(CURVES.values()):
        truth = 2 * _POINTS + g(_POINTS)
        for column, n in enumerate(SIZES):
            x, z = chance.random((2, n))
            sample = {"x": x, "z": z, "y": 2 * x + g(z) + chance.normal(0, 0.5, n)}
            for name, spec in specs.items():
                fitted = plm.fit(sample, spec).predict({"x": _POINTS, "z": _POINTS}).predictions
                errors[name][row, column] = np.abs(fitted - truth).mean()
    return errors


def _start_worker() -> None:
    # Called from this module, so that numpy's and scipy's BLAS are loaded before they are limited.
    threadpool_limits(1)
