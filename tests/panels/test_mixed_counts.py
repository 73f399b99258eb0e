"""Absorbed and random effects together, in a family that takes several steps."""

import numpy as np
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
