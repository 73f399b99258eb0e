"""What a model keeps of its rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import plm
from plm.diagnostics.sample import without_rows
from tests.core.support import InParts, base, numbers_in, refusal, rows
from tests.reports.models import MODELS, table

FORMULA = "y ~ x + s(z)"


def sizes_in(value):
    """The length of every list, and each side of every array."""
    if hasattr(value, "__dataclass_fields__"):
        value = vars(value)
    if isinstance(value, dict):
        return set(value.get("shape", ())).union(*map(sizes_in, value.values()))
    if isinstance(value, list | tuple):
        return {len(value)}.union(*map(sizes_in, value))
    return set()


@pytest.mark.parametrize("name", ["reml", "by", "map", "lasso", "binomial", "dates and times"])
def test_nothing_is_kept_row_by_row(name):
    formula, options = MODELS[name]
    model, report = plm.fit_and_diagnose(table(397), formula, **options)
    assert 397 not in sizes_in([model.to_state(), report])
    for bins in (report.bins.fitted, report.bins.normal, *report.bins.partial.values()):
        assert min(bins.rows) >= 5


def test_bins_equal_a_plain_computation():
    data = base(600)
    model, report = plm.fit_and_diagnose(data, FORMULA)
    bins, order = report.bins.partial["s(z)"], np.argsort(data["z"])
    residuals = data["y"] - model.predict(data).predictions
    groups = np.split(order, np.cumsum(bins.rows)[:-1])
    errors = [residuals[group].std(ddof=1) / len(group) ** 0.5 for group in groups]
    assert_allclose(bins.at, [data["z"][group].mean() for group in groups], atol=1e-4)
    means = np.array([residuals[group].mean() for group in groups]) + model.curve(at=bins.at).g
    assert (np.abs(bins.means - means) < 0.2 * np.array(errors) + 0.002).all()
    assert_allclose(bins.deviations / np.sqrt(bins.rows), errors, rtol=0.06)


def test_a_wild_response_cannot_be_read_off_its_bin():
    data = base(200)
    data["y"][7] = 1_000
    report = plm.fit_and_diagnose(data, "y ~ x + s(z, k=1)")[1]
    for bins in (report.bins.fitted, report.bins.partial["s(z)"]):
        assert max(bins.deviations) < 60


def test_bins_depend_on_neither_order_nor_parts():
    data = base(25_000)
    shuffled = InParts(rows(data, np.random.default_rng(1).permutation(25_000)), 6_000)
    (one, first), (other, second) = (plm.fit_and_diagnose(t, FORMULA) for t in (data, shuffled))
    assert first.bins.n == 10_000
    assert_allclose(numbers_in(first.bins), numbers_in(second.bins), atol=1e-9)
    assert repr(one.fitted.histograms) == repr(other.fitted.histograms)


def test_a_sample_becomes_bins_for_those_who_may_not_see_it():
    report = plm.fit_and_diagnose(table(397), "y ~ x + s(day)", keep_sample=True)[1]
    shown = without_rows(type(report)(**vars(report) | {"bins": None}))
    assert 397 in sizes_in(report)
    assert 397 not in sizes_in(shown)
    assert sum(shown.bins.partial["s(day)"].rows) == 397
    assert shown.bins.partial["s(day)"].at[0].startswith("2021-")


def test_a_family_without_residuals_refuses_a_sample():
    error = refusal(plm.fit, table(), "grade ~ x", family="multinomial", keep_sample=True)
    assert "keep_sample" in str(error)
