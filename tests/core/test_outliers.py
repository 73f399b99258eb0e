"""One wild row must not choose a curve's basis."""

import numpy as np
import pytest

import plm


@pytest.mark.parametrize("family", ["gaussian", "poisson", "negbin"])
def test_a_wild_row_where_rows_are_few_does_not_raise_a_peak(family):
    rng = np.random.default_rng(0)
    z = np.r_[rng.uniform(0, 84, 1200), 85, 85.5, 86, 88, 88, 89.5]
    y = rng.poisson(110, len(z))
    y[-4] = 411
    model = plm.fit({"y": y, "z": z}, "y ~ s(z)", family=family, method="reml")
    assert model.predict({"z": [86.5, 87]}).predictions.max() < 150
