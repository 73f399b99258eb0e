"""The time of `import plm`'s fits beside the fastest peer's, for every kind of model."""

import re
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import (
    ElasticNetCV,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    RidgeCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from threadpoolctl import threadpool_limits

import plm
from benchmarks import curves
from benchmarks.page import Section
from benchmarks.rivals.fitters import Rival, bam, best_time, gamrs, ols, sklearn

REPEATS = {500: 30, 100_000: 3, 1_000_000: 2}
PATIENCE = 40.0
"""Seconds. A peer that would take longer than this on the next size is not run on it."""
X, ZS = ["x0", "x1", "x2"], ["z", "u", "v", "s"]
LINEAR = "x0 + x1 + x2"
ONE, FOUR = f"{LINEAR} + s(z)", " + ".join(f"s({z})" for z in ZS)


def table_of(n, names):
    """Every column has its own seed, so a table holds just what a job needs."""

    def draw(seed):
        return np.random.default_rng([5, seed])

    table = {name: draw(10 + i).normal(size=n) for i, name in enumerate(columns(3))}
    table |= {name: draw(1 + i).random(n) for i, name in enumerate(ZS)}
    signal = table["x0"] - table["x1"] / 2 + curves.UNSEEN["two bumps"](table["z"])
    rng = draw(0)
    table |= {
        "y": signal + rng.normal(size=n),
        "event": (signal + rng.logistic(size=n) > 0).astype(int),
        "count": rng.poisson(np.exp(signal / 3)),
        "grade": 1 + np.digitize(signal + rng.logistic(size=n), [-1, 1]),
        "firm": rng.integers(max(n // 100, 25), size=n),
        "w": rng.uniform(0.5, 2, n),
    }
    table["y4"] = table["y"] + np.sin(3 * table["u"]) + curves.wahba(table["v"]) / 4
    table["y2"] = table["y"] + np.sin(4 * table["z"]) * np.cos(5 * table["u"])
    for name, levels in (("kind", 4), ("town", min(1000, n // 5))):
        table[name] = plm.Text(rng.integers(levels, size=n), [f"level {i}" for i in range(levels)])
    extra = {name for name in names if re.fullmatch(r"x\d+", name)} - set(table)
    table |= {name: draw(10 + int(name[1:])).normal(size=n) + table["x0"] / 2 for name in extra}
    return {name: table[name] for name in names}


def columns(count):
    return [f"x{i}" for i in range(count)]


def wide(count):
    return " + ".join(columns(count))


@dataclass
class Job:
    name: str
    formula: str
    rivals: Sequence[Rival]
    options: dict = field(default_factory=dict)
    call: Callable = plm.fit

    def table(self, n):
        return table_of(n, list(plm.specify(self.formula, **self.options).needs))

    def seconds(self, table, repeats):
        return best_time(lambda: self.call(table, self.formula, **self.options), repeats + 1)

    def row(self):
        cells, rivals = [self.name], list(self.rivals)
        for n, repeats in REPEATS.items():
            table = self.table(n)
            ours = self.seconds(table, repeats)
            times = {rival: rival.seconds(table, repeats if ours < 0.5 else 1) for rival in rivals}
            cells.append(1000 * ours)
            best = min(times, key=times.get, default=None)
            cells.append(best and f"{times[best] / ours:.3g}× {best.name}")
            rivals = [rival for rival in rivals if n < 1000 or 10 * times[rival] < PATIENCE]
        print(cells, flush=True)
        return cells


def gam_rivals(y, family="gaussian"):
    return [gamrs(y, X, ["z"], family=family), bam(f"{y} ~ {ONE}", family=f"{family}()")]


def smooth_jobs():
    plain, formula = gam_rivals("y"), f"y ~ {ONE}"
    yield Job("Default (`select`)", formula, plain)
    yield Job("Default, beside `bam` alone", formula, plain[1:])
    yield Job("Default, with diagnostics", formula, plain[:1], call=plm.fit_and_diagnose)
    yield Job("`paper`", formula, plain[:1], {"method": "paper"})
    yield Job("B-splines", formula, plain[:1], {"basis": "bspline"})
    yield Job("`reml`", formula, [gamrs("y", X, ["z"], k=40)], {"method": "reml"})
    four = [gamrs("y4", [], ZS), bam(f"y4 ~ {FOUR}")]
    yield Job("Four smooths", f"y4 ~ {FOUR}", four)
    yield Job("Four smooths, `reml`", f"y4 ~ {FOUR}", four, {"method": "reml"})
    surface, by = f"y2 ~ {LINEAR} + s(z, u)", f"y ~ {LINEAR} + kind + s(z, by=kind)"
    yield Job("A surface", surface, [bam(surface)])
    yield Job("`by` 4 levels", by, [bam(by)])
    cyclic = bam(f'y ~ {LINEAR} + s(z, bs="cc")', cycle=["z", 0, 1])
    yield Job("Cyclic", f"y ~ {LINEAR} + s(z, period=1)", [cyclic])
    for name, terms in (("300 columns", wide(300)), ("1,000 levels", "x0 + x1 + town")):
        yield Job(name, f"y ~ {terms} + s(z)", [bam(f"y ~ {terms} + s(z)")])


def covariance_jobs():
    for cov, options, theirs in (
        ("hc1", {}, {"cov": "HC1"}),
        ("hc3", {}, {"cov": "HC3"}),
        ("cluster", {"cluster": "firm"}, {"cov": "cluster", "groups": "firm"}),
        ("hac", {"lags": 10}, {"cov": "HAC", "maxlags": 10}),
    ):
        yield Job(
            f"`cov={cov}`", f"y ~ {ONE}", [ols("y", X, "z", **theirs)], {"cov": cov, **options}
        )


def toolbox_jobs():
    for family, y in (("binomial", "event"), ("poisson", "count")):
        yield Job(
            f"`{family}`, a smooth", f"{y} ~ {ONE}", gam_rivals(y, family), {"family": family}
        )
    for family, rival in (
        ("ordinal", bam(f"grade ~ {ONE}", family="ocat(R=3)")),
        ("multinomial", sklearn(LogisticRegression(C=np.inf), "grade", X, "z")),
    ):
        yield Job(f"`{family}`, a smooth", f"grade ~ {ONE}", [rival], {"family": family})
    rival = sklearn(LinearDiscriminantAnalysis("lsqr"), "grade", columns(20))
    yield Job("`lda`, 20 columns", f"grade ~ {wide(20)}", [rival], {"family": "lda"})
    for name, options in (("OLS", {}), ("`solver=gd`", {"solver": "gd"})):
        yield Job(f"{name}, 20 columns", f"y ~ {wide(20)}", [ols("y", columns(20))], options)
    for penalty, peer in (("lasso", LassoCV), ("elasticnet", ElasticNetCV), ("ridge", RidgeCV)):
        rival = sklearn(peer(), "y", columns(50), scaled=True)
        yield Job(f"`{penalty}`, 50 columns", f"y ~ {wide(50)}", [rival], {"penalty": penalty})


def prediction_rows():
    steps = make_column_transformer((SplineTransformer(10), [3]), remainder="passthrough")
    for n, repeats in {1: 300, **REPEATS}.items():
        train, table = (table_of(rows, [*X, "z", "y"]) for rows in (5_000, max(n, 500)))
        new = {name: table[name][:n] for name in [*X, "z"]}
        model, matrix = plm.fit(train, f"y ~ {ONE}"), np.column_stack(list(new.values()))
        peer = make_pipeline(steps, LinearRegression())
        peer.fit(np.column_stack([train[name] for name in new]), train["y"])
        calls = [partial(model.predict, new), partial(model.predict, new, "prediction")]
        plain, bounded, theirs = (
            1000 * best_time(call, repeats + 1) for call in [*calls, partial(peer.predict, matrix)]
        )
        yield [n, plain, bounded, theirs, theirs / plain]


def costs():
    """Memory of the default fit, and a comparison beside the plain fits of its candidates."""
    job = Job("", f"y ~ {ONE}", [])
    table = job.table(1_000_000)
    tracemalloc.start()
    plm.fit(table, job.formula)
    extra = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    size = sum(values.nbytes for values in table.values())
    yield [
        "Extra memory of the default fit, MB",
        extra / 1e6,
        "the input",
        size / 1e6,
        extra / size,
    ]
    specs = plm.plan_comparison(job.formula).candidates.values()
    plain = best_time(lambda: [plm.fit(table, spec) for spec in specs], 3)
    compared = best_time(lambda: plm.compare(table, job.formula), 3)
    yield ["10-fold comparison, ms", 1e3 * compared, "its four fits", 1e3 * plain, compared / plain]


@threadpool_limits.wrap(1)
def run() -> list[Section]:
    header = ["Model", *(title for n in REPEATS for title in (f"{n:,} rows, ms", "Times faster"))]
    jobs = [*smooth_jobs(), *covariance_jobs(), *toolbox_jobs()]
    method = (
        "`plm.fit` on columns in memory, with its whole search; three linear columns and one "
        "smooth unless the line says otherwise. Each ratio is to the fastest of the peers tried: "
        "gamrs 0.24 and mgcv 1.9's `bam` (k = 10, their default), statsmodels and scikit-learn "
        "(a fixed spline with no search). Below 1 is a loss. Best of several runs, all on one "
        "thread, after one run that tabulates the candidate bases. Like the peers, the fit does "
        "not yet evaluate a grid. Penalties are cross-validated. A dash: the peer would take "
        f"over {PATIENCE:g} s."
    )
    return [
        Section("Fitting in Python", method, header, [job.row() for job in jobs]),
        Section(
            "Predicting in Python",
            "The default model, beside a scikit-learn spline pipeline, which has no intervals.",
            ["Rows", "ms", "With intervals, ms", "scikit-learn, ms", "Times faster"],
            list(prediction_rows()),
        ),
        Section(
            "Memory and comparisons",
            "At 1,000,000 rows. Memory is the peak that `tracemalloc` sees.",
            ["", "Measured", "Beside", "That is", "Ratio"],
            list(costs()),
        ),
    ]
