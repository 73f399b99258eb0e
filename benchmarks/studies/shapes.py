"""Surfaces, interactions, cycles and monotone curves beside mgcv and scam."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy import cos, exp, pi, sin

import plm
from benchmarks import curves, peers, reference
from benchmarks.page import Section
from benchmarks.studies.models import contest

SIZES, DRAWS, TEST_ROWS, NOISE = (300, 1500), 20, 2000, 0.5
COVERAGE_DRAWS = 100
TURN = 2 * pi


@dataclass(frozen=True)
class Shape:
    name: str
    ours: str
    rivals: tuple[str, str]
    """With the usual k and a larger one. The better counts."""
    job: dict
    truths: dict[str, Callable] = field(default_factory=dict)

    def draw(self, truth, n, rng):
        x, a, b = rng.random((3, n))
        mean = x + truth(a, b)
        return {"y": mean + rng.normal(0, NOISE, n), "x": x, "a": a, "b": b}, mean


def rising(curve):
    return lambda a, b: curve(a)


SHAPES = (
    Shape(
        "Interaction",
        "s(a) + s(b) + s(a, b)",
        ("s(a) + s(b) + ti(a, b)", "s(a, bs='cr', k=20) + s(b, bs='cr', k=20) + ti(a, b, k=8)"),
        {"fitter": "bam"},
        {
            "additive": lambda a, b: exp(2 * a) / 2 + cos(5 * b),
            "saddle": lambda a, b: 6 * (a - 0.4) ** 2 * b - 3 * a * b**2,
            "travelling wave": lambda a, b: sin(7 * a + 3 * b),
            "corner": lambda a, b: 3 * exp(-5 * (a + b)) + np.sqrt(a + 0.05) * cos(4 * b),
        },
    ),
    Shape(
        "Cyclic surface",
        "s(a, b, period=[1, null])",
        ("te(a, b, bs=c('cc', 'cr'))", "te(a, b, bs=c('cc', 'cr'), k=c(12, 7))"),
        {"fitter": "bam", "cycle": ["a", 0, 1]},
        {
            "shifting peak": lambda a, b: 1.5 * cos(TURN * a - 2 * b) + b,
            "two peaks": lambda a, b: (cos(TURN * a) + sin(2 * TURN * a)) * 4 * b * (1 - b),
        },
    ),
    Shape(
        "Monotone",
        "s(a, monotone='increasing')",
        ("s(a, bs='mpi')", "s(a, bs='mpi', k=20)"),
        {"fitter": "scam"},
        {
            "2√z": rising(curves.STANDARD["2√z"]),
            "log(1 + z)": rising(curves.STANDARD["log(1 + z)"]),
            "Gompertz": rising(lambda z: 2 * exp(-8 * exp(-7 * z))),
            "cubic": rising(lambda z: 10 * (z - 0.45) ** 3),
            "ramp": rising(lambda z: np.clip(5 * z - 1, 0, 1.5)),
        },
    ),
    Shape(
        "Surface",
        "s(a, b)",
        ("s(a, b, xt=list(max.knots=400))", "s(a, b, k=80, xt=list(max.knots=400))"),
        {"fitter": "bam"},
        {
            "ripple": lambda a, b: cos(8 * np.hypot(a - 0.3, b - 0.4)),
            "two hills": lambda a, b: (
                2 * exp(-((a - 0.3) ** 2 + (b - 0.7) ** 2) / 0.06)
                + exp(-((a - 0.8) ** 2 + (b - 0.2) ** 2) / 0.03)
            ),
        },
    ),
)
"""None of these truths was looked at while the estimates were tuned, though the bands saw them."""


def simulated(shape, name, n):
    rng = np.random.default_rng([3, n, len(name)])
    test, mean = shape.draw(shape.truths[name], TEST_ROWS, rng)
    tables = [shape.draw(shape.truths[name], n, rng)[0] for _ in range(COVERAGE_DRAWS)]

    def loss(predictions):
        return NOISE**2 + np.mean((np.array(predictions) - mean) ** 2)

    def theirs(rival):
        jobs = [{"formula": f"y ~ x + {rival}", "train": t, "test": test} for t in tables[:DRAWS]]
        return loss([each["predictions"] for each in peers.mgcv([j | shape.job for j in jobs])])

    best, cells = min(map(theirs, shape.rivals)), []
    for method in ("select", "reml"):
        models = (plm.fit(table, f"y ~ x + {shape.ours}", method=method) for table in tables)
        found = [model.predict(test, "confidence") for model in models]
        covered = np.mean([(each.lower < mean) & (mean < each.upper) for each in found])
        cells += [loss([each.predictions for each in found[:DRAWS]]) / best, covered]
    return cells


def accuracy():
    rows = []
    for shape in SHAPES:
        found = np.array([simulated(shape, name, n) for name in shape.truths for n in SIZES])
        row = [shape.name]
        for losses, coverage in (found.T[:2], found.T[2:]):
            row.append(f"{losses.mean():.3f} (worst {losses.max():.3f})")
            row.append(f"{coverage.mean():.1%} ({coverage.min():.1%}–{coverage.max():.1%})")
        rows.append(row)
    method = (
        "Expected squared error on new rows, as a ratio to mgcv (`ti`, `te`, `s`) or scam with the "
        "better of two k, and the coverage of the mean's 95% interval. Means over 2 to 5 truths "
        f"not tuned to, n = 300 and 1,500, {DRAWS} draws each and {COVERAGE_DRAWS} for coverage. "
        "Monotone curves and interactions use `reml` by default."
    )
    header = ["Term", "`select`: error", "coverage", "`reml`: error", "coverage"]
    return Section("Accuracy of shapes", method, header, rows)


def real_contests():
    bikes = reference.case("bikeshare", ["workingday"], ["hr", "weekday", "temp"])
    mains = "s(hr, bs='cc', k={}) + s(weekday, k=7) + s(temp)"
    yield contest(
        bikes,
        "two cycles and temperature by hour",
        "s(hr, period=24) + s(weekday, period=7) + s(temp) + s(hr, temp, period=[24, null])",
        [
            f"{mains.format(k)} + ti(hr, temp, bs=c('cc', 'cr'), k=c({side}, 5))"
            for k, side in ((10, 5), (24, 12))
        ],
        options={"family": "poisson"},
        job={"family": "quasipoisson()", "fitter": "bam", "cycle": ["hr", 0, 24]},
    )
    rivals = [f"s(area) + s(yearc) + ti(area, yearc, k={k})" for k in (5, 8)]
    yield contest(
        reference.case("munich_rent"),
        "an interaction",
        "s(area) + s(yearc) + s(area, yearc)",
        rivals,
        job={"fitter": "bam"},
    )
    for name, direction, basis in (
        ("boston", "decreasing", "mpd"),
        ("onions", "decreasing", "mpd"),
        ("diamonds", "increasing", "mpi"),
    ):
        case = reference.case(name)
        yield contest(
            case,
            direction,
            f"s({case.z[0]}, monotone='{direction}')",
            [f"s({case.z[0]}, bs='{basis}', k={k})" for k in (10, 20)],
            job={"fitter": "scam"},
        )


def timed(shape, n, rivals, job):
    """Our default beside the fastest rival that is as accurate, or else the most accurate."""
    rng, truth = np.random.default_rng(n), list(shape.truths.values())[-1]
    (table, _), (test, mean) = shape.draw(truth, n, rng), shape.draw(truth, TEST_ROWS, rng)
    times = []
    for _ in range(2):
        start = time.perf_counter()
        model = plm.fit(table, f"y ~ x + {shape.ours}")
        times.append(time.perf_counter() - start)
    error = np.std(model.predict(test).predictions - mean)
    jobs = [{"formula": f"y ~ x + {rival}", "train": table, "test": test} for rival in rivals]
    found = peers.mgcv([each | shape.job | job for each in jobs])
    theirs = [(np.std(each["predictions"] - mean), each["seconds"]) for each in found]
    rival_error, seconds = min(theirs, key=lambda pair: (max(pair[0], 1.05 * error), pair[1]))
    return [shape.name, n, 1000 * min(times), seconds / min(times), float(error / rival_error)]


def speed():
    interaction, cyclic, monotone, surface = SHAPES
    discrete = {"fitter": "discrete", "repeats": 2}
    rows = [timed(shape, 100_000, shape.rivals, discrete) for shape in (interaction, cyclic)]
    rows.append(timed(monotone, 100_000, monotone.rivals, {}))
    rivals = ["s(a, b)", *(f"te(a, b, k={k})" for k in (5, 7, 10, 14))]
    rows += [timed(surface, n, rivals, discrete) for n in (1_000, 10_000, 100_000, 500_000)]
    method = (
        "The default fit beside `bam(discrete=TRUE)`, or scam for the monotone curve. The peer "
        "gets the fastest of its bases whose error is within 5% of ours, or else its most accurate."
    )
    header = ["Term", "Rows", "Our time, ms", "Speed, times the peer's", "Our error over its"]
    return Section("Speed of shapes", method, header, rows)


def run() -> list[Section]:
    header = ["Model", "The peer's error", "The peer, default k", "`reml`", "`select`"]
    method = "Held-out error as a ratio to mgcv or scam with the better of two k."
    real = Section("Shapes on real data", method, header, [c.row() for c in real_contests()])
    return [accuracy(), real, speed()]
