"""Each function's derivatives, beside central differences."""

import numpy as np
import pytest

from plm.model.effects.dual import _PARTIALS, Dual


@pytest.mark.parametrize("function", _PARTIALS, ids=lambda function: function.__name__)
def test_a_slope_is_that_of_the_function(function):
    values, slopes = np.random.default_rng(0).uniform(0.5, 3, (2, function.nin, 5))
    above, below = (function(*(values + step * slopes)) for step in (1e-6, -1e-6))
    found = function(*map(Dual, values, slopes))
    assert found.slope == pytest.approx((above - below) / 2e-6, rel=1e-6)
