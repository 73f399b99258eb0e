"""Cutting sorted values into bins of several rows each."""

import numpy as np

from plm.arrays import Floats, Ints

LEAST_ROWS = 5
"""No stored figure describes fewer rows than this."""


def bin_starts(ordered: Floats, most: int, least: int = LEAST_ROWS, evenness: float = 0.0) -> Ints:
    """Where each bin starts. There are at most `most`, and equal values stay together.

    `evenness` moves from bins of equal counts (0) to bins of equal widths (1).
    """
    n, span = len(ordered), ordered[-1] - ordered[0]
    # Equal rows may get fitted values that differ in the last digit.
    noise = 1e-12 * max(abs(ordered[0]), abs(ordered[-1]))
    cuts = np.flatnonzero(np.diff(ordered) > noise) + 1
    if len(cuts) >= most:
        places = (1 - evenness) / n * cuts
        if evenness:
            places += evenness / span * (ordered[cuts] - ordered[0])
        middles = (places[1:] + places[:-1]) / 2
        cuts = cuts[middles.searchsorted((np.arange(1, most) + 1e-6) / most)]
    starts = [0]
    for cut in cuts.tolist():
        if starts[-1] + least <= cut <= n - least:
            starts.append(cut)
    return np.array(starts)
