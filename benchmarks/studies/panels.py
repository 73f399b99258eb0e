"""Panels: coverage and the curve's error beside mgcv, and speed beside fixest, pyfixest and bam."""

import time
from dataclasses import dataclass

import numpy as np
from scipy import signal, stats
from scipy.interpolate import BSpline

import plm
from benchmarks import peers
from benchmarks.page import Section

DRAWS, MGCV_DRAWS = 400, 40
GRID = np.linspace(0.03, 0.97, 60)
METHODS = ("select", "reml")


def curve(z):
    return np.sin(6 * z)


@dataclass(frozen=True)
class Panel:
    """x, z, the instrument and the errors each follow an AR(1) within units."""

    units: int
    periods: int
    rho: float
    endogenous: bool = False
    random: bool = False

    @property
    def formula(self):
        if self.random:
            return "y ~ x + s(z) + re(firm)"
        return "y ~ s(z) | firm + year | x ~ i" if self.endogenous else "y ~ x + s(z) | firm + year"

    def draw(self, rng):
        def series():
            shocks = rng.normal(size=(self.units, self.periods))
            shocks[:, 1:] *= np.sqrt(1 - self.rho**2)
            return signal.lfilter([1], [1, -self.rho], shocks).ravel()

        firm, year = np.divmod(np.arange(self.units * self.periods), self.periods)
        own, shared = rng.normal(size=self.units)[firm], rng.normal(size=self.periods)[year]
        confounder = 0 * own if self.random else own
        z, errors = stats.norm.cdf(0.9 * series() + 0.4 * confounder), series()
        instrument = series() + np.cos(3 * z)
        x = instrument + series() / 2 + confounder + 0.7 * errors * self.endogenous
        y = 2 * x + curve(z) + own + shared * (not self.random) + 0.7 * errors
        return {"y": y, "x": x, "z": z, "i": instrument, "firm": firm, "year": year}


PANELS = {
    "100 units × 10, ρ = 0.7": Panel(100, 10, 0.7),
    "100 units × 10, ρ = 0.7, endogenous x": Panel(100, 10, 0.7, endogenous=True),
    "30 units × 40, ρ = 0.9": Panel(30, 40, 0.9),
    "30 units × 40, ρ = 0.9, endogenous x": Panel(30, 40, 0.9, endogenous=True),
    "10 units × 100, ρ = 0.8": Panel(10, 100, 0.8),
    "200 units × 3, ρ = 0.3": Panel(200, 3, 0.3),
    "60 random units × 10, ρ = 0.7": Panel(60, 10, 0.7, random=True),
}


def curve_error(fitted):
    return np.var(np.asarray(fitted) - curve(GRID))


def mgcv_errors(panel, tables):
    """mgcv has no instruments, so with an endogenous x it is given our estimate of β."""
    groups = 's(firm, bs="re")' if panel.random else "firm + year"
    formula = f"y ~ {'offset(known)' if panel.endogenous else 'x'} + {groups} + s(z)"
    jobs = []
    for table in tables:
        train = table | {name: table[name].astype(str) for name in ("firm", "year")}
        if panel.endogenous:
            train["known"] = plm.fit(table, panel.formula).coefficients[-1].estimate * table["x"]
        test = {name: np.repeat(values[:1], len(GRID)) for name, values in train.items()}
        jobs.append({"train": train, "test": test | {"z": GRID}, "formula": formula})
    return [curve_error(each["predictions"]) for each in peers.mgcv(jobs)]


def accuracy_rows(name, panel, draws=DRAWS):
    rng = np.random.default_rng(18)
    tables = [panel.draw(rng) for _ in range(draws)]
    theirs = np.mean(mgcv_errors(panel, tables[:MGCV_DRAWS]))
    for method in METHODS:
        slopes, bands, errors = [], [], []
        for table in tables:
            model = plm.fit(table, panel.formula, method=method)
            slope, grid = model.coefficients[-1], model.curve(at=GRID)
            truth = curve(GRID) - curve(table["z"]).mean()
            slopes.append(slope.ci_low <= 2 <= slope.ci_high)
            bands.append(np.mean((grid.lower <= truth) & (truth <= grid.upper)))
            errors.append(curve_error(grid.g))
        ratio = float(np.sqrt(np.mean(errors[:MGCV_DRAWS]) / theirs))
        yield [name, method, f"{np.mean(slopes):.1%}", f"{np.mean(bands):.1%}", ratio]


def seconds(table, formula, **options):
    times = []
    for _ in range(3):
        start = time.process_time()
        assert plm.fit(table, formula, **options).coefficients
        times.append(time.process_time() - start)
    return min(times)


def absorbed_speed():
    panel = Panel(20_000, 45, 0.7)
    table = panel.draw(np.random.default_rng(0))
    knots = np.pad(np.linspace(0, 1, 9), 3, "edge")
    spline = BSpline.design_matrix(table["z"], knots, 3).toarray()[:, 1:]
    columns = {f"b{j}": column for j, column in enumerate(spline.T)}
    job = {"train": table | columns, "ids": ["firm", "year"], "cluster": "firm", "repeats": 3}
    job["formula"] = f"y ~ x + {' + '.join(columns)} | firm + year"
    theirs = [peer([job])[0]["seconds"] for peer in (peers.fixest, peers.pyfixest)]
    for cov in ("cluster", "auto"):
        ours = seconds(table, panel.formula, cov=cov, cluster="firm")
        yield [f"`cov={cov}`", ours, *theirs, *(each / ours for each in theirs)]


def random_speed():
    panel = Panel(2_000, 10, 0.0, random=True)
    table = panel.draw(np.random.default_rng(0))
    job = {"train": table | {"firm": table["firm"].astype(str)}, "fitter": "discrete"}
    theirs = peers.mgcv([job | {"formula": 'y ~ x + s(z) + s(firm, bs="re")'}])[0]["cpu"]
    for method in METHODS:
        ours = seconds(table, panel.formula, method=method)
        yield [method, ours, theirs, theirs / ours]


def run():
    return [
        Section(
            "Panels with serial correlation",
            f"{DRAWS:,} draws with default options. x, z and the errors each follow an AR(1) "
            "within units, x follows z, and absorbed effects confound both. The last column is the "
            f"curve's RMSE over mgcv's on the first {MGCV_DRAWS} draws, with units and years as "
            'dummies, or `bs="re"`. Where x is endogenous, mgcv is given our estimate of β.',
            ["Panel", "Method", "β covered", "Band covers", "Error / mgcv's"],
            [row for name, panel in PANELS.items() for row in accuracy_rows(name, panel)],
        ),
        Section(
            "Speed with absorbed effects",
            "`y ~ x + s(z) | firm + year` on 900,000 rows, 20,000 firms and 45 years, clustered by "
            "firm. Processor seconds on one thread. We choose the curve; the peers are handed ten "
            "ready columns of a B-spline.",
            ["Errors", "plm", "fixest", "pyfixest", "fixest / plm", "pyfixest / plm"],
            list(absorbed_speed()),
        ),
        Section(
            "Speed with random effects",
            "`y ~ x + s(z) + re(firm)` on 2,000 groups of 10 rows, beside `bam(discrete=TRUE)`. "
            "Processor seconds on one thread.",
            ["Method", "plm", "bam", "bam / plm"],
            list(random_speed()),
        ),
    ]
