"""A curve to be estimated, and what the search decided for it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from plm.arrays import Floats
from plm.cross_products.gram import Square
from plm.smoothing.bases.candidates import Candidate, Ladder
from plm.smoothing.bases.warps import Warp
from plm.smoothing.standings import Standings
from plm.terms.layout import Basis

_COARSE_ALLOWANCE = 2.0
"""An average of a few candidates shows less disagreement than many would. Set by simulation."""

Probe = Callable[[Floats], Floats]
"""From columns of coefficients to their values wherever the curve must be pinned down."""


@dataclass(frozen=True)
class Curve:
    name: str
    rows: int
    """How many rows it is estimated from."""
    constant: Floats
    """The coefficients of the function 1."""
    free: Floats
    """Columns that every candidate has and no penalty touches: the line, perhaps the constant."""
    centred: bool
    ladders: tuple[Ladder, ...]
    warped: Callable[[float], tuple[Ladder, ...]]
    """Candidates that crowd their centres at one end, up to a size."""
    reference: Floats
    """A basis fixed before the search, for tests that the search must not bias."""
    probe: Probe
    may_be_straight: bool
    climbs: bool
    """The caller set no top to the range of k."""
    may_grow: bool
    """Whether a finer grid would allow candidates that this one does not."""
    zooms: Callable[[Warp | None], list[Ladder]]
    """Candidates that crowd their centres round one place: anywhere, or near that of a warp."""
    gaps: tuple[tuple[float, float], ...] = ()
    is_coarse: bool = False
    """Its candidates double in size, so the next is implausible even where the best is biased."""

    @property
    def largest_k(self) -> int:
        return max((c.k for ladder in self.ladders for c in ladder.candidates[-1:]), default=0)

    def with_free(self, columns: Floats) -> Floats:
        return np.concatenate([self.free, columns], axis=1)

    def centre(self, columns: Floats, own: Square) -> Floats:
        """Columns that average zero over the curve's rows, if another term carries its level."""
        if not self.centred:
            return columns
        mass = own @ self.constant
        return columns - np.outer(self.constant, mass @ columns / (mass @ self.constant))


@dataclass(frozen=True)
class Choice:
    basis: Basis
    leader: Candidate
    candidates: list[Candidate]
    scores: Floats
    weights: Floats
    rejected: list[int]
    """Candidates that scored better than the leader, and were passed over."""
    rivals: Floats
    """Space × candidates with weight: how each one's curve differs from the fitted one."""
    needs_finer_grid: bool
    roughness: float = 0.0
    """Of the residuals along the curve, in standard deviations."""
    prior_variances: Floats | float = 0.0
    """Of the shrunk parameters."""
    unguarded: bool = False
    """No candidate passed the variance guard."""
    truncated: bool = False
    is_coarse: bool = False
    standings: Standings | None = None

    @property
    def disagreement(self) -> Floats:
        """The sum of these columns' squares is the variance that the search adds."""
        multiple = _COARSE_ALLOWANCE if self.is_coarse else 1.0
        return self.rivals * (multiple * np.sqrt(self.weights[self.weights > 0]))

    @property
    def charge(self) -> float:
        return 0.0 if self.basis.shrunk else self.leader.charge
