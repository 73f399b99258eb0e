"""A response with `trials`: counts of successes, or their shares."""

import numpy as np

from plm.arrays import Floats


def fractions(values: Floats) -> int:
    """A column with none counts successes, even if it holds only 0 and 1."""
    return int(np.count_nonzero(values % 1 > 0))


@np.errstate(all="ignore")
def shares(successes: Floats, trials: Floats) -> Floats:
    """No successes in no trials are a gap. Negative trials are refused in their own column."""
    return successes / np.abs(trials)
