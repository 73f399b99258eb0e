"""A model of every kind that has something of its own to show."""

import numpy as np

ODD_FORMULA = "`房价` ~ `<script>alert(1)</script>` + `=1+1` + `城市` + s(`$x^2$ <b>距离</b>`)"

MODELS = {
    "curve": ("y ~ x + kind + s(z)", {"cv": 3}),
    "sample": ("y ~ x + s(z)", {"keep_sample": True}),
    "reml": ("y ~ x + s(z) + s(w, basis='bspline')", {"method": "reml", "cov": "hc3"}),
    "paper": ("y ~ x + s(z)", {"method": "paper"}),
    "dates and times": ("y ~ s(day) + s(clock, period=24)", {}),
    "by": ("y ~ kind + s(z, by=kind) + s(w, by=x)", {}),
    "map": ("y ~ s(z, w)", {}),
    "shapes": ("y ~ s(z, monotone='increasing') + s(clock, w, period=[24, null])", {}),
    "interaction and cycles": ("y ~ s(day) + s(day, period=7) + s(z) + s(day, z)", {}),
    "three variables": ("y ~ s(z, day, x, k=12)", {}),
    "ols": ("y ~ x + z", {}),
    "lasso": ("y ~ x + z + w + kind + x:w", {"penalty": "lasso"}),
    "descent": ("y ~ x + z", {"solver": "gd"}),
    "binomial": ("won ~ x + s(z)", {"family": "binomial"}),
    "poisson": ("count ~ x + s(z)", {"family": "poisson"}),
    "quantile": ("y ~ x + s(z, k=4)", {"family": "quantile", "quantile": 0.9}),
    "ordinal": ("grade ~ x + s(z)", {"family": "ordinal", "levels": ["low", "mid", "high"]}),
    "multinomial": ("grade ~ x + s(z)", {"family": "multinomial"}),
    "lda": ("grade ~ x + z", {"family": "lda"}),
    "constant": ("one ~ x + s(z)", {}),
    "large figures": ("I(1000000 * y) ~ s(z)", {}),
    "odd names": (ODD_FORMULA, {}),
}


def table(rows=400):
    chance = np.random.default_rng(0)
    x, z, w = chance.random((3, rows))
    kind = chance.integers(0, 2, rows)
    signal = 2 * x + np.sin(6 * z) + w**2 + 0.5 * kind
    y = signal + chance.normal(0, 0.5, rows)
    latent = 2 * signal + chance.logistic(size=rows)
    minutes = (w * 1439).astype(int).tolist()
    return {
        "y": y.tolist(),
        "x": x.tolist(),
        "z": z.tolist(),
        "w": w.tolist(),
        "one": [1.0] * rows,
        "kind": np.array(["old", "new"])[kind].tolist(),
        "day": (np.datetime64("2021-01-01") + (z * 500 + x * 200).astype(int)).astype(str).tolist(),
        "clock": [f"{minute // 60:02}:{minute % 60:02}" for minute in minutes],
        "won": (latent > 3).tolist(),
        "count": chance.poisson(np.exp(signal / 2)).tolist(),
        "grade": np.array(["low", "mid", "high"])[np.digitize(latent, [2, 4.5])].tolist(),
        "房价": (signal + chance.normal(0, 0.1 + x)).tolist(),
        "<script>alert(1)</script>": x.tolist(),
        "=1+1": w.tolist(),
        "城市": np.array(["北京", "<img src=x onerror=alert(1)>\x1b[31m"])[kind].tolist(),
        "$x^2$ <b>距离</b>": z.tolist(),
    }
