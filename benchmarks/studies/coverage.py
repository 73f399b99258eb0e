"""How often intervals cover and tests reject, beside mgcv, where x depends on z."""

from dataclasses import dataclass

import numpy as np
from scipy import signal, stats

import plm
from benchmarks import peers
from benchmarks.page import Section

N, DRAWS, MORE_DRAWS, CLUSTERS = 500, 1000, 5000, 50
METHODS = ("select", "reml")
GRID = np.linspace(0.02, 0.98, 100)
NOISES = {
    "constant": {},
    "unequal": {"cov": "hc3"},
    "clustered": {"cov": "cluster", "cluster": "firm"},
    "AR(1)": {"cov": "hac"},
}
FORMULA = "y ~ x + s(z)"


def curve(z):
    return np.sin(6 * z)


def correlated(noise, rng):
    """N values of variance 1 that move together as the kind of noise says."""
    values = rng.normal(size=N)
    if noise == "clustered":
        return (values + rng.normal(size=CLUSTERS)[np.arange(N) % CLUSTERS]) / np.sqrt(2)
    return signal.lfilter([np.sqrt(0.75)], [1, -0.5], values) if noise == "AR(1)" else values


def sample(noise, rng):
    """x and z share the errors' dependence, which is when the classical errors fail."""
    z, own = stats.norm.cdf(correlated(noise, rng)), correlated(noise, rng)
    errors = 0.5 * correlated(noise, rng)
    if noise == "unequal":
        errors *= (0.3 + np.abs(own)) * (0.4 + z)
    return {"x": np.cos(3 * z) + own / 2, "z": z, "firm": np.arange(N) % CLUSTERS}, errors


@dataclass
class Draw:
    train: dict
    null: dict
    """The same rows with g = 0."""
    new: dict
    """Fresh rows, for prediction intervals."""
    truth: np.ndarray

    @classmethod
    def of(cls, noise, rng):
        (table, errors), (fresh, fresh_errors) = sample(noise, rng), sample(noise, rng)
        plain = 2 * table["x"] + errors
        new = {"x": fresh["x"], "z": fresh["z"]}
        new["y"] = 2 * new["x"] + curve(new["z"]) + fresh_errors
        truth = curve(GRID) - curve(table["z"]).mean()
        return cls(table | {"y": plain + curve(table["z"])}, table | {"y": plain}, new, truth)


def inside(lower, values, upper):
    return (np.asarray(lower) <= values) & (values <= np.asarray(upper))


def covers_slope(model):
    slope = model.coefficients[1]
    return inside(slope.ci_low, 2, slope.ci_high)


def ours(draw, options):
    model, report = plm.fit_and_diagnose(draw.train, FORMULA, **options)
    checks = plm.fit_and_diagnose(draw.null, FORMULA, **options)[1].smooths[0]
    band = model.curve(at=GRID)
    predicted = model.predict(draw.new, "prediction")
    return [
        covers_slope(model),
        inside(band.lower, draw.truth, band.upper).mean(),
        inside(band.simultaneous_lower, draw.truth, band.simultaneous_upper).all(),
        inside(band.derivative_lower, 6 * np.cos(6 * GRID), band.derivative_upper).mean(),
        inside(predicted.lower, draw.new["y"], predicted.upper).mean(),
        checks.no_effect.p_value < 0.05,
        checks.linearity.p_value < 0.05,
        bool(report.findings),
    ]


def theirs(draws):
    grid = {"x": GRID, "z": GRID}
    jobs = [
        {"formula": FORMULA, "train": train, "test": test, "inference": True}
        for draw in draws
        for train, test in [
            (draw.train, {name: np.append(grid[name], draw.new[name]) for name in grid}),
            (draw.null, grid),
        ]
    ]
    results, on_grid, new = iter(peers.mgcv(jobs)), slice(len(GRID)), slice(len(GRID), None)
    for draw, fit, null in zip(draws, results, results, strict=True):
        spread = np.sqrt(np.square(fit["se"][new]) + fit["variance"])
        yield [
            abs(fit["beta"][0] - 2) < 1.96 * fit["beta"][1],
            np.mean(np.abs(fit["g"][on_grid] - draw.truth) < 1.96 * np.array(fit["g_se"][on_grid])),
            np.nan,
            np.nan,
            np.mean(np.abs(fit["predictions"][new] - draw.new["y"]) < 1.96 * spread),
            null["p_value"] < 0.05,
            np.nan,
            np.nan,
        ]


def rates(outcomes):
    return [None if np.isnan(rate) else f"{rate:.1%}" for rate in np.mean(list(outcomes), axis=0)]


def slope_rates(noise):
    rng = np.random.default_rng([2, list(NOISES).index(noise)])
    tables = (Draw.of(noise, rng).train for _ in range(MORE_DRAWS))
    return rates(
        [
            covers_slope(plm.fit(train, FORMULA, method=method, **NOISES[noise]))
            for method in METHODS
        ]
        for train in tables
    )


def closer_look() -> Section:
    return Section(
        "Coverage of β under dependence",
        f"These two cases are nearest to the edge, so they get {MORE_DRAWS:,} further draws, and a "
        "rate is good to about ±0.7. Sandwich errors run a few percent low in small samples.",
        ["Noise", *(f"`{method}`" for method in METHODS)],
        [[noise, *slope_rates(noise)] for noise in ("clustered", "AR(1)")],
    )


def run() -> list[Section]:
    rows = []
    for number, (noise, options) in enumerate(NOISES.items()):
        rng = np.random.default_rng([1, number])
        draws = [Draw.of(noise, rng) for _ in range(DRAWS)]
        for method in METHODS:
            found = rates(ours(draw, {"method": method, **options}) for draw in draws)
            rows.append([noise, f"`{method}`, `{options.get('cov', 'classical')}`", *found])
        rows.append([noise, "mgcv", *rates(theirs(draws))])
    header = ["Noise", "Fit", "β", "Band", "Simultaneous band", "Derivative", "Prediction"]
    header += ["Test of no effect", "Test of linearity", "Any finding"]
    method = (
        f"y = 2x + sin 6z + noise, with x = cos 3z + noise; n = {N}, {DRAWS:,} draws, so a rate "
        "near 95% is good to about ±1.4. x, z and the errors all share the dependence: "
        f"{CLUSTERS} clusters with a correlation of 0.5, or AR(1) with 0.5. Intervals are at 95% "
        "and bands are judged on 100 points. Tests are at 5%, on the same rows with g = 0. mgcv "
        "1.9 (REML) has only its classical errors."
    )
    return [Section("Coverage and size", method, header, rows), closer_look()]
