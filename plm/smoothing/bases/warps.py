"""Maps of [0, 1] onto itself. Centres equispaced after a warp crowd where the warp is steep."""

from dataclasses import dataclass

import numpy as np

from plm.arrays import Floats, Ints
from plm.terms.axis import Focus

_GAP = 0.1
"""A stretch without rows counts as a gap from this share of the axis on."""


@dataclass(frozen=True)
class Even:
    def __call__(self, places: Floats) -> Floats:
        return places

    def __str__(self) -> str:
        return "equispaced"


@dataclass(frozen=True)
class Log:
    """log(1 + a·z)/log(1 + a), or its mirror image."""

    strength: float
    mirrored: bool

    def __call__(self, places: Floats) -> Floats:
        warped: Floats = np.log1p(self.strength * (1 - places if self.mirrored else places))
        warped /= np.log1p(self.strength)
        return 1 - warped if self.mirrored else warped

    def __str__(self) -> str:
        return f"{'mirrored ' * self.mirrored}log({self.strength:g})"


@dataclass(frozen=True)
class Zoom:
    """Crowds the centres round one place inside the range, for a spike, a step or a kink.

    The prior's amplitude grows with the distance from that place, to the power `taper`: 0 for a
    step, which is as large close up as from afar, and 1 for a kink.
    """

    at: float
    width: float
    taper: float

    def __call__(self, places: Floats) -> Floats:
        return Focus(1 / self.width, self.at)(places)

    def amplitude(self, places: Floats) -> Floats:
        return np.hypot(self.width, places - self.at) ** self.taper

    def __str__(self) -> str:
        return f"zoom({self.at:.3g}, {self.taper:g})"


@dataclass(frozen=True)
class Squeeze:
    """Nearly closes the gaps in the data, so that no centre is left without rows."""

    gaps: tuple[tuple[float, float], ...]

    def __call__(self, places: Floats) -> Floats:
        start, end = self._raw(np.array([0.0, 1.0]))
        return (self._raw(places) - start) / (end - start)  # type: ignore[no-any-return]

    def _raw(self, places: Floats) -> Floats:
        filled = 1 - sum(high - low for low, high in self.gaps)
        result = places.copy()
        for low, high in self.gaps:
            softness = min(filled, high - low) / 50
            ramp = np.logaddexp(0, (places - low) / softness - 1) - np.logaddexp(
                0, (places - high) / softness + 1
            )
            result -= max(0.0, 1 - 0.05 * filled / (high - low)) * softness * ramp
        return result

    def __str__(self) -> str:
        return "gaps closed"


Warp = Even | Log | Zoom | Squeeze


def find_gaps(counts: Ints) -> tuple[tuple[float, float], ...]:
    """Long empty stretches of a histogram. Steps between a few distinct values are not gaps."""
    filled = np.flatnonzero(counts)
    steps = np.diff(filled)
    wide = np.flatnonzero(steps > max(_GAP, 8 / len(filled)) * len(counts))
    return tuple(
        ((filled[i] + 1) / len(counts), filled[i + 1] / len(counts)) for i in wide.tolist()
    )
