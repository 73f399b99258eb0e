"""How often each test rejects a true hypothesis, under each kind of noise."""

from dataclasses import replace
from functools import partial

import numpy as np

import plm
from benchmarks import noisy
from benchmarks.page import Section

DRAWS, CORRELATED_DRAWS = 1_000, 400
LEVEL = 0.05
_CLUSTERS = {"cov": "cluster", "cluster": "c"}


def independent(rng, n, curve):
    return noisy.serial(rng, n, 0, curve)


def _designs():
    """Each kind of noise under the default `cov`, and under the one that a user would state."""
    for name, draw, given, stated in [
        ("Independent, 100 rows", partial(independent, n=100), {}, {"cov": "classical"}),
        ("Independent, 500 rows", partial(independent, n=500), {}, {"cov": "hc1"}),
        ("Overdispersed counts", noisy.overdispersed, {"family": "poisson"}, {"cov": "hc1"}),
        ("AR(1), ρ = 0.6", noisy.serial, {}, {"cov": "hac", "time": "z"}),
        ("AR(1), ρ = 0.45, 300 rows", partial(noisy.serial, n=300, rho=0.45), {}, {"time": "z"}),
        ("60 clusters that share z", noisy.clustered, {"cluster": "c"}, _CLUSTERS),
        (
            "90 unequal clusters",
            partial(noisy.clustered, sizes=(4, 10, 35) * 30, share=0.15),
            {"cluster": "c"},
            _CLUSTERS,
        ),
        ("Unequal variance", noisy.unequal, {}, {"cov": "hc3"}),
        ("Survey weights", noisy.survey, {"family": "binomial", "weights": "w"}, {"cov": "hc1"}),
    ]:
        design = noisy.Design(draw, given)
        yield name, "default", design
        label = ", ".join(f"`{key}={value}`" for key, value in list(stated.items())[:1])
        yield name, label, replace(design, options=given | stated)


def is_correlated(design):
    """Such fits take the longest."""
    return getattr(design.draw, "func", design.draw) in (noisy.serial, noisy.clustered)


def rejections(design, rng):
    """z has no effect. A straight line in z would leave `linearity` as it is."""
    table = design.draw(rng, curve=np.zeros_like)
    if "family" not in design.options:
        table["y"] = table["y"] - table["x"]
    model, report = plm.fit_and_diagnose(table, design.formula, **design.options)
    (smooth,) = report.smooths
    p_values = smooth.no_effect.p_value, smooth.linearity.p_value, model.metrics.f_p_value
    advised = any(note.code == "k_too_small" for note in report.findings)
    return [np.nan if p is None else p < LEVEL for p in p_values] + [advised]


def rates(design):
    draws = CORRELATED_DRAWS if is_correlated(design) else DRAWS
    found = [rejections(design, np.random.default_rng([14, i])) for i in range(draws)]
    return [draws, *(None if np.isnan(rate) else f"{rate:.1%}" for rate in np.mean(found, axis=0))]


def run() -> list[Section]:
    rows = [[name, label, *rates(design)] for name, label, design in _designs()]
    method = (
        "The share of draws in which a test at 5% rejects, for `y ~ x + s(z)` where z "
        "has no effect. For Gaussian y, x has none either. The last column counts false advice."
    )
    header = [
        "Noise",
        "Errors",
        "Draws",
        "`no_effect`",
        "`linearity`",
        "Overall F",
        "`k_too_small`",
    ]
    return [Section("The size of tests", method, header, rows)]
