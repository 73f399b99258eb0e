"""What each peer needs to fit one job. A rival gives its name and its best time on a table."""

import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import statsmodels.api as sm
from sklearn.preprocessing import SplineTransformer, scale

from benchmarks import peers


@dataclass(frozen=True)
class Rival:
    name: str
    seconds: Callable[[Mapping, int], float]
    """From a table and a number of repeats."""


def best_time(call: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def gamrs(y: str, x: Sequence[str], z: Sequence[str], k: int = 10, **job) -> Rival:
    def seconds(table, repeats):
        stated = {"train": table, "y": y, "x": x, "z": z, "k": k, "repeats": repeats, **job}
        return peers.gamrs([stated])[0]["seconds"]

    return Rival("gamrs" if k == 10 else f"gamrs, k = {k}", seconds)


def bam(formula: str, **job) -> Rival:
    """The faster of plain and discrete. On large tables that is always discrete."""

    def seconds(table, repeats):
        small = len(next(iter(table.values()))) <= 100_000 and repeats > 1
        jobs = [
            {"train": table, "formula": formula, "fitter": fitter, "repeats": repeats, **job}
            for fitter in ("discrete", "bam")[: 1 + small]
        ]
        return min(result["seconds"] for result in peers.mgcv(jobs))

    return Rival("bam", seconds)


def in_python(name: str, fit: Callable, y: str, x: Sequence[str], z: str | None = None) -> Rival:
    """`fit(design, response, table)`. Making the basis of a smooth is timed; stacking x is not."""

    def seconds(table, repeats):
        linear = np.column_stack([table[column] for column in x])

        def call():
            basis = SplineTransformer(8, include_bias=False)
            design = np.hstack([linear, basis.fit_transform(table[z][:, None])]) if z else linear
            return fit(design, table[y], table)

        with warnings.catch_warnings(action="ignore"):
            return best_time(call, repeats)

    return Rival(name, seconds)


def ols(y: str, x: Sequence[str], z: str | None = None, cov: str = "nonrobust", **how) -> Rival:
    def fit(design, response, table):
        stated = {key: table.get(value, value) for key, value in how.items()}
        model = sm.OLS(response, sm.add_constant(design, has_constant="add"))
        return model.fit(cov_type=cov, cov_kwds=stated or None).bse

    return in_python("statsmodels", fit, y, x, z)


def sklearn(estimator, y: str, x: Sequence[str], z: str | None = None, scaled=False) -> Rival:
    def fit(design, response, table):
        return estimator.fit(scale(design) if scaled else design, response)

    return in_python(type(estimator).__name__, fit, y, x, z)
