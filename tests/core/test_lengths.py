"""The short cut for a category of many levels gives what the plain product gives."""

import numpy as np
import pytest

import plm
from plm.noise import lengths


@pytest.mark.parametrize("formula", ["y ~ x + shop + s(z)", "y ~ x:shop + s(z)", "y ~ shop - 1"])
def test_intervals_and_leverages_are_unchanged(formula, monkeypatch):
    rng = np.random.default_rng(0)
    x, z, noise = rng.random((3, 1_000))
    shop = [f"s{number}" for number in rng.integers(0, 60, 1_000)]
    table = {"y": x + np.sin(6 * z) + noise, "x": 1e-8 * x, "z": z, "shop": shop}

    def margins():
        prediction = plm.fit(table, formula, cov="hc3").predict(table, "confidence")
        return prediction.upper - prediction.lower

    quick = margins()
    monkeypatch.setattr(lengths, "_MANY_LEVELS", np.inf)
    np.testing.assert_allclose(quick, margins(), rtol=1e-9)
