"""Each family, shape, panel model and question, in Python and over HTTP, on few and many rows."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import plm
from benchmarks.page import Section
from benchmarks.studies.routes import Encoded, as_column, milliseconds, over_http
from benchmarks.traffic import Call, Table
from tests.servers import Service

SIZES = (500, 100_000)
PLAIN = "y ~ x + kind + s(z)"
MODELS = {
    "Gaussian": (PLAIN, {}),
    "Negative binomial": ("visits ~ x + kind + s(z)", {"family": "negbin"}),
    "Gamma": ("cost ~ x + kind + s(z)", {"family": "gamma"}),
    "Tweedie": ("claims ~ x + kind + s(z)", {"family": "tweedie"}),
    "Student's t": (PLAIN, {"family": "student"}),
    "Trials": ("wins ~ x + kind + s(z)", {"family": "binomial", "trials": "games"}),
    "A quantile": (PLAIN, {"family": "quantile", "quantile": 0.9}),
    "Three quantiles": (PLAIN, {"family": "quantile", "quantile": [0.1, 0.5, 0.9]}),
    "Monotone": ("y ~ x + s(z, monotone='increasing')", {}),
    "Interaction": ("y ~ x + s(z) + s(hour) + s(z, hour)", {}),
    "Cyclic surface": ("y ~ x + s(hour, z, period=[24, null])", {}),
    "Original scale": ("log(cost) ~ x + kind + s(z)", {}),
    "Absorbed effects": ("y ~ x + s(z) | firm + year", {}),
    "Absorbed, Poisson": ("visits ~ x + s(z) | firm + year", {"family": "poisson"}),
    "Random effects": ("y ~ x + s(z) + re(firm) + re(firm, by=x)", {}),
    "Instruments": ("y ~ kind + s(z) | x ~ grant", {}),
    "Multiway errors": (PLAIN, {"cluster": ["firm", "year"]}),
    "Conley's errors": (PLAIN, {"cov": "conley", "coordinates": ["lat", "lon"], "cutoff": 50}),
}
ASKED = ("Gaussian", "Negative binomial", "Interaction", "Absorbed effects", "Random effects")
"""The models that are also asked each question."""


def run() -> list[Section]:
    fits, questions = [], []
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder)) as ours,
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=plm.PlmWarning),
    ):
        # The first fit would wait for the pool, and in Python for the parser.
        _fit_and_predict(ours, _draw(600), {"formula": PLAIN})
        for rows in SIZES:
            table = _draw(rows)
            for name, (formula, options) in MODELS.items():
                model, times = _fit_and_predict(ours, table, {"formula": formula, **options})
                fits.append([name, rows, *times])
                if name in ASKED:
                    questions.append([name, rows, *_ask(ours, table, model)])
    return [
        Section(
            "Fitting and predicting with each feature",
            "Milliseconds, the best of a few, in Python on one thread and over HTTP with Arrow. "
            "Both fits make the document and the diagnostics, and HTTP also stores the model. "
            "Predictions are of as many rows as were fitted. There is a firm for each 20 rows.",
            ["Model", "Rows", *_both("Fit", "Predict", "With intervals")],
            fits,
        ),
        Section(
            "Questions to a model",
            "Likewise. Effects are of a linear and a smooth column. Drift is `/diagnostics` on "
            "rows with no response. The table has the model twice.",
            ["Model", "Rows", *_both("Effects", "Drift", "Test", "Covariance", "Table")],
            questions,
        ),
    ]


def _both(*jobs: str) -> list[str]:
    return [heading for job in jobs for heading in (job, "HTTP")]


def _draw(rows: int) -> Table:
    random = np.random.default_rng(rows)
    firm, year = np.divmod(random.permutation(rows), 20)
    grant, luck = random.normal(size=(2, rows))
    x, z, hour = grant + luck, random.gamma(4, 1, rows).round(3), random.integers(24, size=rows)
    signal = 0.2 * x + np.log1p(z) * (1 + np.sin(hour * np.pi / 12) / 4) + np.sin(firm) / 2
    mean, games = np.exp(signal - 1), random.integers(1, 30, rows)
    return {
        "x": x,
        "z": z,
        "hour": hour,
        "kind": random.choice(["north", "south", "east", "west"], rows),
        "firm": firm,
        "year": year,
        "grant": grant,
        "lat": random.uniform(36, 60, rows),
        "lon": random.uniform(-10, 30, rows),
        "games": games,
        "y": signal + luck / 2 + random.standard_t(5, rows),
        "visits": random.negative_binomial(3, 3 / (3 + mean)),
        "cost": random.gamma(2, mean / 2),
        "claims": random.gamma(2 * random.poisson(mean / 2), 1),
        "wins": random.binomial(games, mean / (1 + mean)),
    }


def _used(table: Table, names: dict[str, object]) -> tuple[dict[str, object], Encoded]:
    """Some columns, for Python and for HTTP."""
    columns = {name: table[name] for name in names}
    return {name: as_column(each) for name, each in columns.items()}, Encoded("Arrow", columns)


def _fit_and_predict(ours: Service, table: Table, options: dict) -> tuple[plm.Model, list[float]]:
    columns, body = _used(table, plm.specify(**options).needs)
    fit = partial(plm.fit_and_diagnose, columns, **options)
    times = [milliseconds(lambda: fit()[0].document)]
    times.append(over_http(ours, body.call("/fit", options | {"alias": "live"})))
    model = fit()[0]
    columns, body = _used(table, model.needs)
    plain = {} if model.spec.response.is_plain else {"original_scale": True}
    for asked in (plain, plain | {"interval": "confidence"}):
        times.append(milliseconds(partial(model.predict, columns, **asked)))
        times.append(over_http(ours, body.call("/predict", asked | {"model_id": "live"})))
    return model, times


def _ask(ours: Service, table: Table, model: plm.Model) -> list[float]:
    columns, body = _used(table, model.needs)
    pairs = [
        (
            partial(model.effects, columns, ["x", "z"]),
            body.call("/models/live/effects", {"variable": ["x", "z"]}),
        ),
        (partial(plm.diagnose, model, columns), body.call("/diagnostics", {"model_id": "live"})),
        (partial(model.test, "x = 0.2"), Call("/models/live/test", b'{"hypothesis": "x = 0.2"}')),
        (model.covariance, Call("/models/live/covariance", method="GET")),
        (partial(plm.table, [model, model]), Call("/models/table?id=live&id=live", method="GET")),
    ]
    return [each for work, call in pairs for each in (milliseconds(work), over_http(ours, call))]
