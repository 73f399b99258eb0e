"""Maps of [0, 1] onto itself. Centres equispaced after a warp crowd where the warp is steep."""

from dataclasses import dataclass

import numpy as np

from plm.arrays import Floats, Ints
from plm.terms.axis import Focus

_GAP = 0.1
"""A stretch without rows counts as a gap from this share of the axis on."""
FEW_VALUES = 32
_UNEVEN = 3.0
"""A few values are uneven if their longest step is this many times their shortest."""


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


@dataclass(frozen=True)
class Ranks:
    """Takes each of a few distinct values to its rank, by a monotone cubic."""

    values: tuple[float, ...]

    def __call__(self, places: Floats) -> Floats:
        from scipy.interpolate import PchipInterpolator  # Slow to import, and seldom needed.

        values = np.array(self.values)
        ranks = np.arange(-1, len(values) + 1) / (len(values) - 1)
        padded = np.pad(values, 1, "reflect", reflect_type="odd")
        return PchipInterpolator(padded, ranks)(np.clip(places, padded[0], padded[-1]))

    def __str__(self) -> str:
        return "ranks"


@dataclass(frozen=True)
class Arc:
    """The part of a cycle that has rows, as an axis with two ends. A ramp joins them."""

    start: float
    length: float
    inner: Even | Squeeze

    def _along(self, places: Floats) -> Floats:
        return (places - self.start) % 1 / self.length

    def __call__(self, places: Floats) -> Floats:
        return self.inner(np.minimum(self._along(places), 1))

    def ramp(self, places: Floats) -> Floats:
        """0 on the arc. It rises to 1 on the way from the arc's end back to its start."""
        across = np.maximum(self._along(places) - 1, 0) * self.length / (1 - self.length)
        return np.sin(np.pi / 2 * across) ** 2

    def inverse(self, warped: Floats) -> Floats:
        along = np.linspace(0, 1, 257)
        return (self.start + self.length * np.interp(warped, self.inner(along), along)) % 1

    def __str__(self) -> str:
        return "part of the cycle"


Warp = Even | Log | Zoom | Squeeze | Ranks | Arc
Gaps = tuple[tuple[float, float], ...]


def find_gaps(counts: Ints) -> Gaps:
    """Long empty stretches of a histogram. Steps between a few distinct values are not gaps."""
    filled = np.flatnonzero(counts)
    steps = np.diff(filled)
    wide = np.flatnonzero(steps > max(_GAP, 8 / len(filled)) * len(counts))
    return tuple(
        ((filled[i] + 1) / len(counts), filled[i + 1] / len(counts)) for i in wide.tolist()
    )


def find_cyclic_gaps(counts: Ints) -> Gaps:
    """Empty parts of a cycle, far longer than the usual step. One may end past 1."""
    filled = np.flatnonzero(counts)
    steps = np.diff(filled, append=filled[0] + len(counts))
    usual = np.sort(steps)[3 * (len(steps) - 1) // 4]
    wide = np.flatnonzero(steps > max(_GAP * len(counts), 2.5 * usual))
    ends = np.array([filled + 1, filled + steps])[:, wide] / len(counts)
    return tuple(zip(*ends.tolist(), strict=True))


def gaps_closed(counts: Ints, cyclic: bool, cells: int) -> Even | Squeeze | Arc:
    """A cycle is opened at its longest gap, and keeps a margin of a few cells at each end."""
    if not (gaps := find_cyclic_gaps(counts) if cyclic else find_gaps(counts)):
        return Even()
    if not cyclic:
        return Squeeze(gaps)
    low, high = max(gaps, key=lambda gap: gap[1] - gap[0])
    margin = min(2 / cells, (high - low) / 4)
    start, length = high - margin, 1 - (high - low) + 2 * margin
    others = tuple(
        ((a - start) % 1 / length, (b - start) % 1 / length) for a, b in gaps if a != low
    )
    return Arc(start, length, Squeeze(others) if others else Even())


def uneven_ranks(counts: Ints) -> Ranks | None:
    """The warp to ranks, where a few values, each of several rows, are unevenly spaced."""
    filled = np.flatnonzero(counts)
    if not 3 < len(filled) <= min(FEW_VALUES, counts.sum() / 2):
        return None
    steps = np.diff(filled)
    uneven = steps.max() > _UNEVEN * steps.min()
    return Ranks(tuple(((filled + 0.5) / len(counts)).tolist())) if uneven else None
