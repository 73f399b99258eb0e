"""Counts, amounts, heavy tails and quantiles, beside mgcv, qgam and gamrs."""

import time

import numpy as np
from scipy import stats

import plm
from benchmarks import curves, peers, reference, responses
from benchmarks.page import Section

SIZES, TEST_ROWS, FOLDS, MOST_ROWS = (300, 2000), 5000, 5, 2000
COVERAGE_DRAWS, TIMED_DRAWS, TIMED_ROWS = 200, 5, 100_000
SPREADING = responses.MEANS["student"], responses.quantile(0.5), responses.quantile(0.95)


def peer_jobs(response, case, train, test):
    """mgcv with its default basis and with a large one. qgam is slow, so has one in between."""
    distinct = {z: len(np.unique(train[z])) for z in case.z}
    bases = ['s({z}, bs="cr", k={k})']
    bases += ["s({z})"] * ("family" in response.peer)
    most = 30 if "family" in response.peer else 20
    formulas = (
        case.formula(*(basis.format(z=z, k=min(most, distinct[z] - 1)) for z in case.z))
        for basis in bases
    )
    return [response.peer | {"formula": each, "train": train, "test": test} for each in formulas]


def held_out(cases):
    """For each (response, case, splits): our loss over the peer's better one, and how far the
    share of test rows below our predictions, and below the peer's, is from a quantile's level."""
    jobs = [[peer_jobs(r, case, *split) for split in splits] for r, case, splits in cases]
    answers = iter(peers.responses([job for own in jobs for split in own for job in split]))
    results = []
    for (response, case, splits), own in zip(cases, jobs, strict=True):
        formula, losses, shares = case.formula(*(f"s({z})" for z in case.z)), [], []
        for (train, test), split in zip(splits, own, strict=True):
            theirs, y = [next(answers) for _ in split], np.asarray(test[case.y])
            ours = plm.fit(train, formula, **response.options).predict(test).predictions
            found = [ours, *(np.array(each["predictions"]) for each in theirs)]
            losses.append([response.loss(y, each, theirs[0].get("theta")) for each in found])
            shares.append([np.mean(y <= each) for each in found[:2]])
        loss, level = np.mean(losses, axis=0), response.options.get("quantile", np.nan)
        results.append([loss[0] / loss[1:].min(), *np.abs(np.mean(shares, axis=0) - level)])
    return np.array(results)


def loss_row(name, cases):
    ratios, *misses = held_out(cases).T
    worst = f"{ratios.max():.3f} ({cases[ratios.argmax()][1].name})"
    calibration = [None if np.isnan(each).any() else f"{100 * each.max():.1f}" for each in misses]
    return [name, len(cases), f"{np.exp(np.log(ratios).mean()):.3f}", worst, *calibration]


def simulated_cases(response, truths, seed):
    cases = []
    for number, (name, curve) in enumerate(truths.items()):
        n, rng = SIZES[number % 2], np.random.default_rng([seed, number])
        test = responses.simulated(response, curve, TEST_ROWS, rng)
        draws = [responses.simulated(response, curve, n, rng) for _ in range(6 if n < 1000 else 2)]
        case = reference.Case(f"{name}, n = {n}", None, "y", ["x"], ["z"])
        cases.append((response, case, [(train, test) for train in draws]))
    return cases


def losses():
    rows = [
        loss_row(f"Simulated: {name}", simulated_cases(response, curves.UNSEEN, 2))
        for name, response in responses.RESPONSES.items()
    ]
    for name, found in responses.real_cases().items():
        cases = [(response, case, case.folds(FOLDS, MOST_ROWS)) for response, case in found]
        rows.append(loss_row(f"Real: {name}", cases))
    method = (
        "Held-out loss as a ratio to mgcv 1.9 (`nb`, `Gamma`, `tw`, `scat` by REML; in each case "
        'the better of its default and `bs="cr", k=30`) or to qgam (`bs="cr", k=20`). The loss is '
        "the deviance at mgcv's θ or power, the absolute error for `student`, and the pinball "
        "loss for quantiles. Simulated: η = x + g(z) for 12 curves, with "
        f"n = 300 or 2,000. Real: {FOLDS} folds of at most {MOST_ROWS:,} rows. The last columns "
        "give the worst case's distance, in points, of the held-out share below from the level. "
        "On mcycle's 133 rows, the choice of folds alone gives that a standard deviation of 2. "
        "The quantiles' bandwidth was tuned on the real cases, and on other curves with this noise."
    )
    header = ["Response", "Cases", "Mean ratio", "Worst", "Calibration", "qgam's"]
    return Section("Held-out loss of other responses", method, header, rows)


def coverage_row(name, response, n, draws=COVERAGE_DRAWS):
    truths, found = list(curves.UNSEEN.values()), []
    for draw in range(draws):
        rng, curve = np.random.default_rng([3, n, draw]), truths[draw % len(truths)]
        train, new = (responses.simulated(response, curve, size, rng) for size in (n, 300))
        model = plm.fit(train, "y ~ x + s(z)", **response.options)
        slope, band = model.coefficients[1], model.predict(new, "confidence")
        shares = [slope.ci_low <= 1 <= slope.ci_high, _inside(new["truth"], band), np.nan]
        if "prediction" in model.fitted.family.intervals:
            shares[2] = _inside(new["y"], model.predict(new, "prediction"))
        found.append(shares)
    return [name, n, *(None if np.isnan(x) else f"{x:.1%}" for x in np.mean(found, axis=0))]


def _inside(values, found):
    return np.mean((found.lower <= values) & (values <= found.upper))


def coverage():
    rows = [coverage_row(*each, n) for each in responses.RESPONSES.items() for n in SIZES]
    method = (
        f"95% intervals under the default options, from {COVERAGE_DRAWS} draws, so a figure for β "
        "has a standard error of 1.5 points. An interval for a count or for an amount that may "
        "be 0 includes its ends, so covers more."
    )
    header = ["Response", "n", "β", "Mean or quantile", "New row"]
    return Section("Coverage for other responses", method, header, rows)


def slope_row(formula, spread, draws=2 * COVERAGE_DRAWS):
    """y = x + g(z) + (0.1 + x²)·noise. The 0.95 quantile is not linear in x, so its slope is
    that of the best line, which a fit to very many rows gives."""

    def table(n, rng, curve=curves.UNSEEN["flat"]):
        x, z = getattr(rng, spread)(size=n), rng.random(n)
        return {"y": rng.normal(x + curve(z) * ("z" in formula), 0.1 + x * x), "x": x, "z": z}

    row, truths = [f"`{formula}`", spread], list(curves.UNSEEN.values())
    for options in (each.options for each in SPREADING):
        rng, truth = np.random.default_rng(8), 1.0
        if options.get("quantile", 0.5) != 0.5:
            truth = plm.fit(table(500_000, rng), "y ~ x", **options).coefficients[1].estimate
        tables = (table(400, rng, truths[draw % len(truths)]) for draw in range(draws))
        slopes = (plm.fit(each, formula, **options).coefficients[1] for each in tables)
        row.append(f"{np.mean([each.ci_low <= truth <= each.ci_high for each in slopes]):.1%}")
    return row


def slope_coverage():
    spreads = ("uniform", "normal", "exponential")
    rows = [slope_row(formula, each) for formula in ("y ~ x", "y ~ x + s(z)") for each in spreads]
    method = (
        "95% intervals for β under the default options, where the noise's standard deviation is "
        f"0.1 + x², from {2 * COVERAGE_DRAWS} draws of 400 rows."
    )
    header = ["Model", "x", "`student`", "Median", "Quantile 0.95"]
    return Section("Coverage where the noise grows with x", method, header, rows)


def original_scale_row(name, noise, spread, n):
    """log y = x + sin 2πz + spread(z)·noise, for noise of mean 0 and variance 1."""
    errors, found = noise.ppf((np.arange(2000) + 0.5) / 2000), []
    x, z = np.random.default_rng(5).random((2, 200))
    eta = x + np.sin(2 * np.pi * z)
    new, truth = {"x": x, "z": z}, np.exp(eta[:, None] + np.outer(spread(z), errors)).mean(axis=1)
    response = responses.quantile(0.5, noise, spread)
    for draw in range(COVERAGE_DRAWS // 2):
        rng = np.random.default_rng([6, n, draw])
        train = responses.simulated(response, curves.STANDARD["sin 2πz"], n, rng)
        model = plm.fit(train | {"y": np.exp(train["y"])}, "log(y) ~ x + s(z)")
        mean = model.predict(new, "confidence", original_scale=True)
        naive = np.exp(model.predict(new).predictions + model.metrics.sigma**2 / 2)
        found.append((mean.predictions / truth, naive / truth, _inside(truth, mean)))
    ours, lognormal, inside = (np.mean(each, axis=0) for each in zip(*found, strict=True))
    return [
        name,
        n,
        *(f"{np.abs(each - 1).mean():.1%}" for each in (ours, lognormal)),
        f"{inside:.1%}",
    ]


def original_scale():
    noises = {
        "Normal, sd 0.7": (stats.norm(), lambda z: 0.7 + 0 * z),
        "Normal, sd from 0.2 to 1": (stats.norm(), lambda z: 0.2 + 0.8 * z),
        "Skewed, sd from 0.2 to 0.6": (stats.gamma(8, -(8**0.5), 8**-0.5), lambda z: 0.2 + 0.4 * z),
    }
    rows = [original_scale_row(name, *each, n) for name, each in noises.items() for n in SIZES]
    method = (
        "`original_scale` for `log(y) ~ x + s(z)`: the mean absolute bias of the predicted mean of "
        f"y over {COVERAGE_DRAWS // 2} draws, beside that of exp(η + σ²/2), and the coverage of "
        "its 95% interval."
    )
    header = ["Noise of log y", "n", "Bias", "Bias of exp(η + σ²/2)", "Coverage"]
    return Section("The mean of y from a model of log y", method, header, rows)


def own_seconds(table, formula, options):
    times = []
    for _ in range(3):
        start = time.process_time()
        _ = plm.fit(table, formula, **options).document
        times.append(time.process_time() - start)
    return min(times)


def speed_row(name, response):
    ours, rust = [], []
    for draw in range(TIMED_DRAWS):
        rng = np.random.default_rng(draw)
        table = responses.simulated(response, curves.STANDARD["sin 2πz"], TIMED_ROWS, rng)
        (found,) = peers.gamrs_responses([response.options | {"train": table, "z": ["z"]}])
        rust.append(found["seconds"])
        ours.append(own_seconds(table, "y ~ x + s(z)", response.options))
    job = {"formula": 'y ~ x + s(z, bs="cr", k=20)', "train": table, "fitter": "discrete"}
    r, mean = peers.responses([response.peer | job])[0]["seconds"], np.mean(ours)
    return [
        name,
        mean,
        max(ours),
        r,
        np.mean(rust),
        f"{r / mean:.1f}×",
        f"{np.mean(rust) / mean:.1f}×",
    ]


def speed():
    timed = responses.MEANS | {"quantile 0.9": responses.quantile(0.9)}
    method = (
        f"CPU seconds on one thread for `y ~ x + s(z)` at {TIMED_ROWS:,} rows, with the document. "
        "R is `bam(discrete=TRUE)` or qgam; gamrs 0.24 uses `fREML`, or for the quantile its "
        "`fast_oos` preset. Both have a basis of 20. Ours and gamrs's are the mean over "
        f"{TIMED_DRAWS} draws, and R's is for the last of them."
    )
    header = ["Response", "Ours", "Our slowest", "R", "gamrs", "R over ours", "gamrs over ours"]
    rows = [speed_row(*each) for each in timed.items()]
    return Section("Speed for other responses", method, header, rows)


def run() -> list[Section]:
    return [losses(), coverage(), slope_coverage(), original_scale(), speed()]
