"""How a search left the candidates, so that the next need not score those that cannot win."""

import math
from dataclasses import dataclass

import numpy as np

from plm.arrays import Floats
from plm.smoothing.bases.candidates import Candidate
from plm.smoothing.partial_residuals import ErrorScale, PartialResidualProblem

OUT_OF_REACH = 25.0
"""In −2·log-likelihood behind the best. A candidate has no weight from about 9."""
_QUIETER = 0.9
_UNMOVED = 0.02
"""The change in the residuals' scores, as a share of their variance, that upsets no ranking."""


@dataclass(frozen=True)
class Standings:
    candidates: list[Candidate]
    gaps: Floats
    """How far each is behind the best."""
    fitted: Floats
    pull: Floats
    """The slope of the log-likelihood at `fitted`, along each of the grid's coefficients."""
    variance: float

    @classmethod
    def of(
        cls,
        candidates: list[Candidate],
        deviances: Floats,
        fitted: Floats,
        rest: PartialResidualProblem,
        noise: ErrorScale,
    ) -> "Standings":
        return cls(candidates, deviances - deviances.min(), fitted, *_pull(fitted, rest, noise))

    @property
    def contenders(self) -> list[Candidate]:
        return [self.candidates[i] for i in np.flatnonzero(self.gaps < OUT_OF_REACH)]

    def reach(self, rest: PartialResidualProblem, noise: ErrorScale) -> float:
        """The largest k in contention. Any may be, once noise that could hide a curve has gone."""
        if _pull(self.fitted, rest, noise)[1] < _QUIETER * self.variance:
            return math.inf
        return max((each.k for each in self.contenders), default=math.inf)

    def hold_in(self, rest: PartialResidualProblem, noise: ErrorScale) -> bool:
        """Whether this problem leaves nearly the same residuals, with nearly the same weights."""
        pull, variance = _pull(self.fitted, rest, noise)
        diagonal = rest.plain.diagonal()
        seen = diagonal > 1e-6 * diagonal.mean()
        return bool(np.mean((pull - self.pull)[seen] ** 2 / diagonal[seen]) * variance < _UNMOVED)


def _pull(fitted: Floats, rest: PartialResidualProblem, noise: ErrorScale) -> tuple[Floats, float]:
    scores = rest.score - rest.times(fitted)
    variance = noise.variance(max(rest.rss - float((rest.score + scores) @ fitted), noise.floor))
    return scores / variance, variance
