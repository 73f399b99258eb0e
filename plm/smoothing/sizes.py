"""Which numbers of centres are tried."""

from dataclasses import dataclass
from functools import cached_property

from plm import limits
from plm.spec.options import ShapeOptions

RESOLUTIONS = 3
"""A search starts at resolution 0, and moves up while a curve asks for more centres."""


@dataclass(frozen=True)
class Rungs:
    first: tuple[int, ...]
    growth: float
    """From each later k to the next."""
    tops: tuple[int, int, int]
    """The largest k at each resolution."""
    every_k: int = 0
    """A stated range of at most this many values is searched in full."""

    @cached_property
    def _all(self) -> tuple[int, ...]:
        rungs = list(self.first)
        while rungs[-1] < limits.CENTERS:
            rungs.append(round(rungs[-1] * self.growth))
        return tuple(rungs)

    def sizes(self, shape: ShapeOptions, resolution: int, cyclic: bool = False) -> tuple[int, ...]:
        low = 1 if shape.k_min is None else shape.k_min
        return self.between(shape, low, shape.k_max or max(low, self.tops[resolution]), cyclic)

    def between(self, shape: ShapeOptions, low: int, high: int, cyclic: bool) -> tuple[int, ...]:
        if shape.k is not None:
            return (shape.k,)
        # A spline with no interior knot is a cubic, but no Gaussians at all are nothing.
        low = max(low, int(shape.basis != "bspline" or cyclic))
        if high - low < self.every_k:
            return tuple(range(low, high + 1))
        stated = {k for k in (shape.k_min, shape.k_max) if k}
        return tuple(sorted(stated | {k for k in self._all if low <= k <= high}))
