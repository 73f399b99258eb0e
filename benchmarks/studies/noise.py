"""Accuracy and coverage where the noise is not plain, beside mgcv told the truth."""

from collections.abc import Iterator

import numpy as np
from scipy.special import logit

import plm
from benchmarks import noisy, peers
from benchmarks.page import Section

PEER_DRAWS, DRAWS = 100, 400
METHODS = ("select", "reml")
LINKS = {"poisson": np.log, "binomial": logit}


def tables(design, count, seed=0):
    return [design.draw(np.random.default_rng([seed, number])) for number in range(count)]


def rmse(found, table):
    return float(np.sqrt(np.mean((found - table["eta"]) ** 2)))


def mgcv_error(design, drawn):
    job = {"formula": f"y ~ x + {noisy.CURVE}", "scale": "link"} | design.told
    results = peers.mgcv([job | {"train": table, "test": table} for table in drawn])
    return np.mean([rmse(r["predictions"], table) for r, table in zip(results, drawn, strict=True)])


def judge(design, table, method):
    """The error of η, the share of rows whose interval covers it, and whether β's interval does."""
    model = plm.fit(table, design.formula, method=method, **design.options)
    found, link = model.predict(table, "confidence"), LINKS.get(model.document.family, np.asarray)
    eta = link(found.probabilities["1"] if found.probabilities else found.predictions)
    inside = (link(found.lower) <= table["eta"]) & (table["eta"] <= link(found.upper))
    beta = model.coefficients[1]
    return rmse(eta, table), inside.mean(), beta.ci_low < 1 < beta.ci_high


def section(title, designs, seed):
    rows, ratios = [], []
    for name, design in designs.items():
        drawn = tables(design, DRAWS, seed)
        theirs = mgcv_error(design, drawn[:PEER_DRAWS])
        found = np.array([[judge(design, table, m) for table in drawn] for m in METHODS])
        ratios.append(found[:, :PEER_DRAWS, 0].mean(axis=1) / theirs)
        shares = found[:, :, 1:].mean(axis=1).T.ravel()
        rows.append([name, *(f"{r:.2f}" for r in ratios[-1]), *(f"{s:.1%}" for s in shares)])
    rows.append(
        ["Geometric mean", *(f"{r:.2f}" for r in np.exp(np.log(ratios).mean(axis=0))), *[None] * 4]
    )
    method = (
        f"RMSE of η as a ratio to mgcv told the truth, over {PEER_DRAWS} draws; coverage of the "
        f"95% intervals for the mean and for β, over {DRAWS}. The designs are in "
        "`benchmarks/noisy.py`."
    )
    header = [f"{what}, `{m}`" for what in ("Error", "Band", "β") for m in METHODS]
    return Section(title, method, ["Design", *header], rows)


def run() -> Iterator[Section]:
    yield section("Noise that is not plain", noisy.STANDARD, 1)
    yield section("β where x follows z", noisy.CONFOUNDED, 3)
    yield section("Other curves, sizes and strengths", noisy.VARIANTS, 2)
