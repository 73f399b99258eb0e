"""The time of a first fit on real and awkward rows, beside the peers."""

import gc
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import geometric_mean

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import plm
from benchmarks import peers, reference
from benchmarks.page import Section
from benchmarks.studies.fitting import ZS, X, table_of
from plm.api import warm_up

FAMILIES = ("gaussian", "poisson", "binomial")
SIZES, AS_ACCURATE = (10, 20, 40, 80, 160), 1.01
_CACHE = type(lru_cache(int))
_METHOD = (
    "CPU time on one thread, with default options and `.coefficients` read. Before each of our "
    "fits every cache is emptied and the service's warm-up is run, so the fit is a first call on "
    "its rows. Each side has the best of a few fits. Below 1 is a loss."
)


@dataclass(frozen=True)
class Job:
    name: str
    table: dict
    y: str
    x: list[str]
    z: list[str]
    family: str = "gaussian"
    call: Callable = plm.fit

    @property
    def n(self) -> int:
        return len(self.table[self.y])

    def formula(self, own: Callable[[str], str] = lambda z: "") -> str:
        return f"{self.y} ~ {' + '.join([*self.x, *(f's({z}{own(z)})' for z in self.z)])}"

    def fit(self):
        found = self.call(self.table, self.formula(), family=self.family)
        return (found[0] if isinstance(found, tuple) else found).coefficients

    def seconds(self, repeats: int = 3) -> float:
        times, caches = [], [each for each in gc.get_objects() if type(each) is _CACHE]
        for _ in range(repeats):
            for cache in caches:
                if (cache.__module__ or "").startswith("plm."):
                    cache.cache_clear()
            warm_up()
            start = time.process_time()
            self.fit()
            times.append(time.process_time() - start)
        return min(times)

    def take(self, rows) -> "Job":
        return replace(self, table={name: values[rows] for name, values in self.table.items()})

    def for_gamrs(self) -> dict:
        """It takes only numbers, so categories are coded for it beforehand."""
        frame = pd.DataFrame(self.table)
        x = pd.get_dummies(frame[self.x], drop_first=True, dtype=float) if self.x else frame[[]]
        train = pd.concat([x, frame[[self.y, *self.z]]], axis=1)
        repeats = 10 if self.n < 10_000 else 2
        job = {"train": train, "y": self.y, "x": list(x), "z": self.z, "family": self.family}
        return job | {"k": 10, "repeats": repeats}

    def for_bam(self, k: int, **more) -> dict:
        formula = self.formula(lambda z: f", k={min(k, len(np.unique(self.table[z])) - 1)}")
        job = {"train": self.table, "formula": formula, "family": f"{self.family}()"}
        return job | {"fitter": "discrete"} | more


def _arrays(frame: pd.DataFrame) -> dict:
    return {name: values.to_numpy() for name, values in frame.items()}


def catalog_jobs() -> list[Job]:
    """Those that both peers can fit. Surfaces have a study of their own."""
    jobs = []
    for name, entry in reference.catalog().items():
        if entry["model"]["family"] in FAMILIES and not entry["model"].get("smooth_joint"):
            case = reference.case(name)
            family = entry["model"]["family"]
            jobs.append(Job(name, _arrays(case.table), case.y, case.x, case.z, family))
    return jobs


def small_jobs() -> list[Job]:
    """Larger tables give their share of 4,000 rows at random."""
    rng = np.random.default_rng(0)
    return [
        job.take(np.sort(rng.permutation(job.n)[:4_000])) for job in catalog_jobs() if job.n >= 200
    ]


def synthetic(name: str, n: int, y: str, x=X, z=("z",), reshape=None, **more) -> Job:
    table = table_of(n, [y, *x, *z])
    if reshape:
        table["z"] = reshape(table["z"])
    return Job(name, table, y, list(x), list(z), **more)


def awkward_jobs() -> list[Job]:
    shapes = {"skewed": lambda z: np.exp(8 * z), "tied": lambda z: np.floor(60 * z)}
    return [
        synthetic(f"{shape} z, {family}", 200_000, y, reshape=reshape, family=family)
        for family, y in zip(FAMILIES, ("y", "count", "event"), strict=True)
        for shape, reshape in shapes.items()
    ]


def large_jobs() -> list[Job]:
    return [
        synthetic("default", 1_000_000, "y"),
        synthetic("poisson", 100_000, "count", family="poisson"),
        synthetic("binomial", 100_000, "event", family="binomial"),
        synthetic("four smooths", 100_000, "y4", [], ZS),
        synthetic("with diagnostics", 100_000, "y", call=plm.fit_and_diagnose),
    ]


def matching_k(job: Job) -> int:
    """The least k at which `bam` predicts a fifth of the rows as well as we do, or its best."""
    pair = reference.case(job.name).folds(5)[0]
    train, test = replace(job, table=_arrays(pair[0])), _arrays(pair[1])
    found = plm.fit(train.table, job.formula(), family=job.family).predict(test)
    ours = found.probabilities["1"] if job.family == "binomial" else found.predictions
    errors = {}
    for k in (k for k in SIZES if k < train.n / 2):
        theirs = peers.mgcv([train.for_bam(k, test=test)])[0]["predictions"]
        errors[k] = np.mean((test[job.y] - theirs) ** 2) / np.mean((test[job.y] - ours) ** 2)
        if errors[k] <= AS_ACCURATE:
            return k
    return min(k for k, error in errors.items() if error <= AS_ACCURATE * min(errors.values()))


def section(title: str, method: str, jobs: list[Job], theirs: list[dict], labels=()) -> Section:
    rows = []
    for job, peer, label in zip(jobs, theirs, labels or [""] * len(jobs), strict=True):
        ours = job.seconds()
        rows.append([job.name + label, job.n, 1e3 * ours, 1e3 * peer["cpu"], peer["cpu"] / ours])
    rows.append(["Geometric mean", None, None, None, geometric_mean(row[-1] for row in rows)])
    return Section(title, method, ["Model", "Rows", "ms", "Peer, ms", "Times faster"], rows)


def beside_bam() -> Section:
    jobs = catalog_jobs()
    ks = [matching_k(job) for job in jobs]
    theirs = peers.mgcv([job.for_bam(k, repeats=3) for job, k in zip(jobs, ks, strict=True)])
    method = (
        f"{_METHOD} `bam(discrete=TRUE)` has the least k at which its held-out squared error is "
        "within 1% of ours, or else of its own best."
    )
    return section("Real tables beside mgcv", method, jobs, theirs, [f", k = {k}" for k in ks])


def beside_gamrs(title: str, jobs: list[Job]) -> Section:
    theirs = peers.gamrs([job.for_gamrs() for job in jobs])
    return section(title, "The same method. gamrs has k = 10, and no search for k.", jobs, theirs)


@threadpool_limits.wrap(1)
def run() -> list[Section]:
    with warnings.catch_warnings(action="ignore"):
        return [
            beside_bam(),
            beside_gamrs("Small real tables beside gamrs", small_jobs()),
            beside_gamrs("Skewed and tied z beside gamrs", awkward_jobs()),
            beside_gamrs("Large tables beside gamrs", large_jobs()),
        ]
