"""Tests of whether two samples, counted in the same bins, come from one population."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc, xlogy

from plm.arrays import Floats, Ints


@dataclass(frozen=True)
class Changes:
    """Sets of bins, and the share of each sample in each. A p-value allows for all the sets."""

    bins: Callable[[int], Ints]
    """The members of a set."""
    before: Floats
    after: Floats
    p_values: Floats

    @property
    def sizes(self) -> Floats:
        return np.abs(self.after - self.before)


def share_test(a: Any, n: int, b: Any, m: int) -> Floats:
    """The p-value of a/n = b/m, by the likelihood ratio G = 2Σ O·log(O/E) on one df."""

    def entropy(count: Any, total: int) -> Any:
        return xlogy(count, count / total) + xlogy(total - count, 1 - count / total)

    g = 2 * (entropy(a, n) + entropy(b, m) - entropy(a + b, n + m))
    return np.asarray(chdtrc(1, np.maximum(g, 0)))


def over_ranges(before: Ints, after: Ints) -> Changes:
    """Every run of neighbouring bins. The largest change is Kuiper's statistic.

    Half the level goes to `share_test` with Bonferroni's correction. The other half goes to the
    runs from either end, by Smirnov's bound 2·exp(−2D²·nm/(n + m)), which sees a shift sooner.
    """
    count, n, m = len(before), int(before.sum()), int(after.sum())
    first, last = np.triu_indices(count)
    a, b = (each.cumsum()[last] - each.cumsum()[first] + each[first] for each in (before, after))
    # A run from one end is the complement of a run from the other.
    p_values = share_test(a, n, b, m) * max(1, count * (count - 1) // 2)
    smirnov = 2 * np.exp(-2 * (a / n - b / m) ** 2 * (n * m / (n + m)))
    p_values = np.where((first == 0) | (last == count - 1), np.minimum(p_values, smirnov), p_values)
    return Changes(
        lambda i: np.arange(first[i], last[i] + 1), a / n, b / m, np.minimum(2 * p_values, 1)
    )


def over_levels(before: Ints, after: Ints) -> Changes:
    """Each level alone, and all that gained together, whose change is the total variation.

    That last set is picked from 2^(levels − 1), and Bonferroni's correction counts them all.
    """
    count, n, m = len(before), int(before.sum()), int(after.sum())
    gained = after / m > before / n
    a, b = np.append(before, before @ gained), np.append(after, after @ gained)
    tried = np.append(np.full(count, count), 2.0 ** min(count - 1, 1000))
    p_values = np.minimum(2 * tried * share_test(a, n, b, m), 1)
    return Changes(
        lambda i: np.array([i]) if i < count else np.flatnonzero(gained), a / n, b / m, p_values
    )
