"""Which numbers of centres are tried."""

from functools import cache

from plm import limits
from plm.spec.options import ShapeOptions

RESOLUTIONS = 3
"""A search starts at resolution 0, and moves up while a curve asks for more centres."""
_TOPS = {"select": (50, 150, 430), "reml": (64, 180, 510), "joint": (50, 200, 400)}
_RUNGS = {
    "select": ((1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 29, 35, 42, 50), 1.2),
    "reml": ((2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64), 1.41),
    "joint": ((3, 6, 12, 25, 50), 2.0),
}
_PAPER = (2, 10)
_EVERY_K = 30
"""A stated range of at most this many values is searched in full."""


def is_open_ended(shape: ShapeOptions, method: str) -> bool:
    return method != "paper" and shape.k is None and shape.k_max is None


@cache
def _rungs(kind: str) -> tuple[int, ...]:
    start, growth = _RUNGS[kind]
    rungs = list(start)
    while rungs[-1] < limits.CENTERS:
        rungs.append(round(rungs[-1] * growth))
    return tuple(rungs)


def sizes(
    shape: ShapeOptions, kind: str, resolution: int, is_cyclic: bool = False
) -> tuple[int, ...]:
    """`kind` is the method, or "joint" for a smooth of several variables."""
    if shape.k is not None:
        return (shape.k,)
    if kind == "paper":
        low = min(_PAPER[0], shape.k_max or _PAPER[0]) if shape.k_min is None else shape.k_min
        high, kind = shape.k_max or max(_PAPER[1], low), "select"
    else:
        low = 1 if shape.k_min is None else shape.k_min
        high = shape.k_max or max(low, _TOPS[kind][resolution])
    # A spline with no interior knot is a cubic, but no Gaussians at all are nothing.
    low = max(low, int(shape.basis != "bspline" or is_cyclic))
    if kind == "select" and high - low < _EVERY_K:
        return tuple(range(low, high + 1))
    stated = {k for k in (shape.k_min, shape.k_max) if k}
    return tuple(sorted(stated | {k for k in _rungs(kind) if low <= k <= high}))
