"""Prediction intervals, against the known distribution of a new row."""

import numpy as np
import pytest
from scipy.special import ndtr

import plm


@pytest.mark.parametrize("icc", [0, 0.5])
def test_few_clusters_widen_only_what_they_leave_uncertain(icc):
    generator, cluster, covered = np.random.default_rng(0), np.arange(200) % 4, []
    for _ in range(40):
        x, own, shared = generator.normal(size=(3, 200))
        y = x + shared[cluster] * icc**0.5 + own * (1 - icc) ** 0.5
        model = plm.fit({"x": x, "y": y, "c": cluster}, "y ~ x", cluster="c")
        found = plm.Model.from_state(model.to_state()).predict({"x": x}, "prediction")
        covered.append(ndtr(found.upper - x) - ndtr(found.lower - x))
    assert 0.935 < np.mean(covered) < 0.975
