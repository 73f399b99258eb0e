"""Absorbed and random effects together, in a family that takes several steps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import plm


def test_absorbing_a_factor_beside_random_effects_is_listing_it():
    generator = np.random.default_rng(0)
    x, group, day = generator.random(400), np.arange(400) % 12, np.arange(400) % 7
    counts = generator.poisson(np.exp(2 + x + generator.normal(size=12)[group] + day / 5))
    data = {"y": counts, "x": x, "group": group, "day": day}
    absorbed, listed = (
        plm.fit(data, f"y ~ x + re(group) {rest}", family="poisson", cov="classical")
        for rest in ("| day", "+ C(day)")
    )
    assert_allclose(absorbed.coefficients[0].estimate, listed.coefficients[1].estimate, rtol=1e-4)
    ours, theirs = (model.predict(data, "confidence") for model in (absorbed, listed))
    assert_allclose(ours.predictions, theirs.predictions, rtol=1e-4)
    assert_allclose(ours.upper, theirs.upper, rtol=0.02)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_the_scale_of_the_weights_does_not_change_how_far_the_effects_shrink(family):
    rng, groups = np.random.default_rng(0), np.arange(400) % 20
    x, weights = rng.normal(size=400), rng.uniform(0.5, 2, 400)
    y = 1.0 * (x + rng.normal(size=20)[groups] + rng.logistic(size=400) > 0)
    table = {"x": x, "g": groups, "y": y}
    small, large = (
        plm.fit(table | {"w": weights * scale}, "y ~ x + re(g)", family=family, weights="w")
        for scale in (1, 1000)
    )
    sd = small.document.random_effects[0].sd
    assert large.document.random_effects[0].sd == pytest.approx(sd, abs=1e-3)
    ends = [each.predict(table, "confidence").upper for each in (small, large)]
    assert_allclose(*ends, rtol=1e-3)
