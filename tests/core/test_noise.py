"""Default fits on noise that is correlated, clustered, overdispersed or unequal."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import plm
from benchmarks import noisy
from tests.core.support import METHODS, InParts, column, rich, rows

FORMULA = "y ~ x + s(z)"
DESIGNS = {
    "serial": (noisy.serial, {}),
    "by time": (noisy.serial, {"time": "z"}),
    "clustered": (noisy.clustered, {"cluster": "c"}),
    "unequal": (partial(noisy.unequal, shape=(1, 1), growth=3), {}),
    "overdispersed": (noisy.overdispersed, {"family": "poisson"}),
}


def draws(count):
    return (np.random.default_rng([3, number]) for number in range(count))


def covers(model):
    return model.coefficients[1].ci_low < 1 < model.coefficients[1].ci_high


def inside(model, table, level=0.95):
    found = model.predict(table, "prediction", level)
    return (found.lower <= table["y"]) & (table["y"] <= found.upper)


@METHODS
@pytest.mark.parametrize("name", DESIGNS)
def test_the_curve_does_not_draw_the_noise_however_the_rows_come(name, method):
    draw, options = DESIGNS[name]
    table = draw(np.random.default_rng(1))
    model = plm.fit(table, FORMULA, method=method, **options)
    assert 2.5 < model.smooths[0].edf < 9
    shuffled = rows(table, np.random.default_rng(2).permutation(len(table["y"])))
    again = plm.fit(InParts(shuffled, 330), FORMULA, method=method, **options)
    for interval in ("confidence", "prediction"):
        assert_allclose(
            again.predict(table, interval).upper, model.predict(table, interval).upper, 0, 1e-6
        )


def test_the_document_says_what_was_found():
    found = {
        name: plm.fit(draw(np.random.default_rng(1)), FORMULA, **options).document.noise
        for name, (draw, options) in DESIGNS.items()
    }
    assert [noise.cov for noise in found.values()] == ["hac", "hac", "cluster", "hc", "hc"]
    assert (found["serial"].along, found["serial"].icc) == ("z", None)
    assert found["serial"].rho == pytest.approx(0.6, abs=0.1)
    assert found["clustered"].icc == pytest.approx(0.3, abs=0.1)
    assert set(found["unequal"].variance_follows) == {"x", "z"}
    assert found["overdispersed"].dispersion == pytest.approx(1 + 27 / 3, rel=0.2)
    assert plm.fit(rich(), FORMULA).document.noise == plm.results.Noise("hc")


@pytest.mark.parametrize(("turns", "sd"), [(6, 0.5), (45, 0.5), (45, 0.0)])
@pytest.mark.parametrize("options", [{}, {"time": "z"}])
def test_a_fast_curve_is_not_taken_for_correlated_noise(turns, sd, options):
    z = np.linspace(0, 1, 1500)
    truth = noisy.turn(turns * z)
    table = {"z": z, "y": truth + np.random.default_rng(0).normal(0, sd, len(z))}
    errors = plm.fit(table, "y ~ s(z)", **options).predict(table).predictions - truth
    assert errors.std() < 0.001 + sd / 3


def test_unequal_weights_are_not_taken_for_correlation():
    for rng in draws(6):
        table = noisy.overdispersed(rng, n=1500, level=1)
        assert plm.fit(table, FORMULA, family="poisson", time="z").document.noise.rho is None


def test_a_mean_that_follows_the_variance_is_not_taken_for_correlation():
    rng = np.random.default_rng(0)
    table = {"x": rng.uniform(-1, 1, 600), "z": rng.random(600)}
    table["y"] = table["z"] + (0.2 + 2 * table["x"] ** 2) * (0.6 + rng.normal(size=600))
    assert plm.fit(table, FORMULA, time="z").document.noise.rho is None


def test_serial_correlation_widens_the_band_of_ordered_labels():
    table = noisy.serial(np.random.default_rng(0), n=1500, rho=0.9, curve=np.zeros_like)
    table["y"] = np.digitize(table["y"], [-0.3, 0.3])
    plain, serial = (
        plm.fit(table, "y ~ x + s(z, k=3)", family="ordinal", method="select", **options).curve()
        for options in ({"cov": "classical"}, {"time": "z"})
    )
    assert np.subtract(serial.upper, serial.g).mean() > 2 * np.subtract(plain.upper, plain.g).mean()


def test_slow_noise_in_more_rows_than_the_sample_holds():
    rng, z = np.random.default_rng(0), np.arange(40_000.0)
    table = {"z": z, "y": z / 4e4 + lfilter([0.2], [1, -0.98], rng.normal(size=len(z)))}
    assert plm.fit(table, "y ~ s(z)").smooths[0].edf < 6


@METHODS
@pytest.mark.parametrize("family", ["binomial", "poisson", "ordinal"])
def test_the_scale_of_the_weights_is_of_no_account(family, method):
    table, y = rich(), {"binomial": "event", "poisson": "count", "ordinal": "grade"}[family]
    small, large = (
        plm.fit(
            table | {"w": table["w"] * by},
            f"{y} ~ x + s(z)",
            family=family,
            weights="w",
            method=method,
        )
        for by in (1e-3, 1e4)
    )
    assert_allclose(small.smooths[0].grid.upper, large.smooths[0].grid.upper, atol=1e-6)
    assert_allclose(column(small, "std_error"), column(large, "std_error"), rtol=1e-6)


@pytest.mark.parametrize("name", DESIGNS)
def test_without_a_smooth_the_coefficients_are_the_plain_ones(name):
    draw, options = DESIGNS[name]
    table, family = draw(np.random.default_rng(1)), options.get("family")
    plain = plm.fit(table, "y ~ x + z", cov="classical", family=family)
    assert_allclose(
        column(plm.fit(table, "y ~ x + z", method="reml", **options)), column(plain), 1e-12
    )


def test_reml_reweights_only_where_the_mean_is_right():
    table = noisy.unequal(np.random.default_rng(1), shape=(1, 1), growth=3)
    assert plm.fit(table, FORMULA, method="reml").document.noise.reweighted
    # The slope is steep only in the noisy rows, which weights would all but ignore.
    table["y"] += 40 * table["x"] * table["z"] ** 2
    assert not plm.fit(table, FORMULA, method="reml").document.noise.reweighted


@METHODS
def test_beta_covers_when_x_follows_z(method):
    """Without protection, about one interval in ten covers."""
    tables = (noisy.x_follows_z(rng, 500, 4, 0.5, 0.3) for rng in draws(40))
    assert sum(covers(plm.fit(table, FORMULA, method=method)) for table in tables) >= 35


@METHODS
def test_a_jump_at_a_threshold_gets_no_control(method):
    for rng in draws(10):
        z = rng.uniform(-1, 1, 1000)
        table = {
            "x": 1.0 * (z > 0),
            "z": z,
            "y": (z > 0) + np.sin(2 * z) + rng.normal(0, 0.5, 1000),
        }
        assert plm.fit(table, FORMULA, method=method).coefficients[1].std_error < 0.2


def test_months_beside_a_trend_keep_their_effects():
    rng, t = np.random.default_rng(0), np.arange(360)
    noise = lfilter([0.2], [1, -0.8], rng.normal(size=360))
    table = {"t": t, "month": t % 12, "y": (t / 100) ** 2 + 3 * np.sin(np.pi * t / 6) + noise}
    effects = column(plm.fit(table, "y ~ C(month) + s(t)"))[1:]
    assert_allclose(effects, 3 * np.sin(np.pi * np.arange(1, 12) / 6), atol=0.25)


@pytest.mark.parametrize("cov", ["auto", "hc2", "hc3"])
def test_a_level_with_one_row_has_the_error_of_one_row(cov):
    table = {"x": 1.0 * (np.arange(200) == 0), "y": np.random.default_rng(0).normal(size=200)}
    assert plm.fit(table, "y ~ x", cov=cov).coefficients[1].std_error == pytest.approx(1, abs=0.1)


def test_prediction_intervals_follow_the_variance_and_the_skew():
    def draw(rng, n):
        z = rng.random(n)
        return {"z": z, "y": noisy.turn(z) + (0.2 + 2 * z**2) * (rng.exponential(size=n) - 1)}

    model, new = (
        plm.fit(draw(np.random.default_rng(0), 3000), "y ~ s(z)"),
        draw(np.random.default_rng(1), 20_000),
    )
    found = model.predict(new, "prediction", 0.8)
    for part in (new["z"] < 0.2, new["z"] > 0.8):
        assert np.mean((new["y"] < found.lower)[part]) == pytest.approx(0.1, abs=0.04)
        assert np.mean((new["y"] > found.upper)[part]) == pytest.approx(0.1, abs=0.03)


def test_prediction_intervals_follow_overdispersion():
    model = plm.fit(
        noisy.overdispersed(np.random.default_rng(0), n=3000), FORMULA, family="poisson"
    )
    new = noisy.overdispersed(np.random.default_rng(1), n=10_000)
    for part in (new["eta"] < 2.4, new["eta"] > 3.6):
        assert 0.76 < inside(model, new, 0.8)[part].mean() < 0.88


def test_a_level_in_the_noise_cannot_stand_in_for_a_curve_of_few_counts():
    rng, z = np.random.default_rng(0), np.linspace(0, 1, 60)
    eta, errors = 2 + np.sin(25 * z), []
    for _ in range(20):
        table = {"z": z, "y": rng.poisson(np.exp(eta))}
        found = plm.fit(table, "y ~ s(z)", family="poisson").predict(table).predictions
        errors.append(np.std(np.log(found) - eta))
    assert np.mean(np.array(errors) > 0.4) < 0.1
