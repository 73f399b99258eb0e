"""How far a fit has come, judged by its passes over the rows."""

import math
from collections.abc import Callable
from time import monotonic

import plm

_INTERVAL = 0.25
"""Seconds between two reports."""


class Progress:
    """A fit settles its number of passes as it goes, so the fraction is an estimate.

    It is tanh(1.5 · passes made / passes expected): 0.9 when all that were expected are made,
    and always rising, but short of 1.
    """

    def __init__(self, report: Callable[[float], None] | None = None) -> None:
        self._report = report
        self.formulas: list[str] = []
        """Those of the fits that are expected."""
        self._passes = 0.0
        self._expected = 0.0
        self._reported_at = -math.inf

    def expect(self, spec: plm.Spec, folds: int = 0) -> None:
        """Allow for a fit of `spec` with its diagnostics, or else for its fits to some folds."""
        self.formulas.append(str(spec.formula))
        # Gaussian folds share most of their passes, where the other families iterate in each.
        whole, per_fold = (12, 0.5) if spec.family.is_least_squares else (16, 8)
        self._expected += (2 if folds else whole) + per_fold * (folds or spec.options.cv or 0)

    def advance(self, passes: float) -> None:
        self._passes += passes
        if self._report and monotonic() - self._reported_at > _INTERVAL:
            self._report(min(0.99, math.tanh(1.5 * self._passes / self._expected)))
            self._reported_at = monotonic()
