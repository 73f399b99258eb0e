"""Error of one smooth beside mgcv's, on synthetic curves and on real data."""

import numpy as np

import plm
from benchmarks import curves, peers, reference
from benchmarks.page import Section

SIZES, DRAWS = (100, 500, 3000), 25
METHODS = {
    "`paper`": {"method": "paper"},
    "`select`": {},
    "`reml`": {"method": "reml"},
    "`reml`, B-splines": {"method": "reml", "basis": "bspline"},
}
GRID = np.linspace(0, 1, 100)


def mgcv_errors(cases):
    """Cases × the two settings. A case is a list of (linear formula, z, train, test, truth)."""
    jobs = [
        {"formula": f"{linear} + {smooth}", "train": train, "test": test}
        for case in cases
        for linear, z, train, test, _ in case
        for smooth in (f"s({z})", f's({z}, bs="cr", k={min(40, len(np.unique(train[z])) - 1)})')
    ]
    results = iter(peers.mgcv(jobs))
    return np.array(
        [
            np.mean(
                [
                    [np.abs(next(results)["predictions"] - each[-1]).mean() for _ in range(2)]
                    for each in case
                ],
                axis=0,
            )
            for case in cases
        ]
    )


def own_errors(cases, options):
    def error(linear, z, train, test, truth):
        return np.abs(
            plm.fit(train, f"{linear} + s({z})", **options).predict(test).predictions - truth
        ).mean()

    return np.array([np.mean([error(*each) for each in case]) for case in cases])


def synthetic_cases(truths, seed):
    test, cases = {"x": GRID, "z": GRID}, {}
    for number, (name, curve) in enumerate(truths.items()):
        for n in SIZES:
            rng = np.random.default_rng([seed, number, n])
            draws = (curves.article_design(curve, n, rng) for _ in range(DRAWS))
            cases[f"{name}, n = {n}"] = [
                ("y ~ x", "z", train, test, 2 * GRID + curve(GRID)) for train in draws
            ]
    return cases


def folds_of(case):
    """Shuffled folds reward a curve in time for drawing its noise, so a series gets blocks."""
    if case.z != ["time"]:
        return case.folds(10, 3000)
    blocks = np.array_split(case.table.sort_values("time").index, 12)[1:-1]
    return [(case.table.drop(block), case.table.loc[block]) for block in blocks]


def real_cases():
    return {
        case.name: [
            (case.formula("1"), case.z[0], train, test, test[case.y].to_numpy())
            for train, test in folds_of(case)
        ]
        for case in reference.one_smooth_cases()
    }


def ratios(name, cases, options):
    theirs = mgcv_errors(list(cases.values()))
    ours = [own_errors(cases.values(), method | options) for method in METHODS.values()]
    table = np.array([theirs[:, 0], *ours]) / theirs.min(axis=1)
    worst = [f"{row.max():.2f} ({list(cases)[row.argmax()]})" for row in table]
    return [
        [name, *(f"{mean:.3f}" for mean in np.exp(np.log(table).mean(axis=1)))],
        ["worst case", *worst],
    ]


def run() -> list[Section]:
    whole_range = {"z_range": [0, 1]}
    rows = ratios("14 standard curves", synthetic_cases(curves.STANDARD, 1), whole_range)
    rows += ratios("12 curves not tuned to", synthetic_cases(curves.UNSEEN, 2), whole_range)
    rows += ratios("14 real models", real_cases(), {})
    method = (
        "Mean absolute error as a ratio to mgcv 1.9 (REML; in each case the better of its "
        "default and "
        '`bs="cr", k=40`), geometric mean over the cases. Lower is better. '
        "Synthetic: y = 2x + g(z) + "
        f"noise of sd 0.5, n = 100, 500 and 3,000, {DRAWS} draws each, against the true mean at "
        "100 points of [0, 1]. Real: 10-fold error on at most 3,000 rows, "
        "in blocks for a series."
    )
    return [Section("Accuracy of one smooth", method, ["Cases", "mgcv, default", *METHODS], rows)]
