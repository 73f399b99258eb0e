"""A fine cubic spline on one axis. Every candidate curve is tabulated on it.

A row touches only four of its coefficients, so one cheap pass serves the whole search, and a
prediction costs the same whatever the number of centres.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np

from plm.arrays import Bools, Floats, Ints
from plm.errors import Checks
from plm.terms.axis import Axis, Focus
from plm.terms.blocks import Local, Steps
from plm.terms.cubic import PIECES, STEPS, Cubic, horner, powers

MOST_CELLS = 4096
_PIECE_ROWS = PIECES.tolist()
_SLOPES = np.pad(PIECES[:, 1:] * [1, 2, 3], ((0, 0), (0, 1)))


def nodes(cells: int) -> Floats:
    """The places at which `tabulate` needs a function's values."""
    return np.arange(-3, cells + 4) / cells


def tabulate(values: Floats) -> Floats:
    """Spline coefficients from values at the nodes: f − δ²f/6 + δ⁴f/36, exact for cubics."""
    second = np.diff(values, 2, axis=0)
    return values[2:-2] - second[1:-1] / 6 + np.diff(second, 2, axis=0) / 36


def straight_line(cells: int, focus: Focus | None) -> Floats:
    """z scaled to [0, 1], as a column of coefficients."""
    return tabulate(focus.inverse(nodes(cells)) if focus else nodes(cells))[:, None]


@lru_cache(maxsize=16)
def _waves(cells: int, cyclic: bool, count: int) -> Floats:
    order = np.arange(2, 2 + count)
    turns, phases = (2 * (order // 2), order % 2 / 2) if cyclic else (order - 1, 0.0)
    waves = np.cos(np.pi * (nodes(cells)[2:-2, None] * turns - phases))
    waves.flags.writeable = False
    return waves


class Spline(ABC):
    """A grid whose coefficients are those of cubic B-splines, and so are the columns of `block`."""

    form: ClassVar[str] = "spline"
    basis: ClassVar[str] = "rbf"
    """Of its candidates, unless the caller names another."""

    @property
    @abstractmethod
    def size(self) -> int: ...

    @property
    def block_size(self) -> int:
        return self.size

    def on_block(self, coefficients: Floats) -> Floats:
        return coefficients

    @property
    def interpolation(self) -> Floats | None:
        """The columns at each of `block`'s, where the two differ."""
        return None

    @property
    def untabulated(self) -> Self:
        return self

    @property
    def constant(self) -> Floats:
        return np.ones(self.size)

    def parts_of(self, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        return coefficients, coefficients[:0], coefficients[:0]


@dataclass(frozen=True)
class SplineGrid(Spline):
    axis: Axis
    cells: int
    cyclic: bool

    @property
    def axes(self) -> tuple[Axis, ...]:
        return (self.axis,)

    @property
    def divisions(self) -> list[tuple[int, bool]]:
        """Each axis's number of cells, and whether it is cyclic."""
        return [(self.cells, self.cyclic)]

    @property
    def size(self) -> int:
        return self.cells + 3

    @property
    def steps(self) -> Steps | None:
        """From a row's first column in `block` to each of its others. `None` if rows are dense."""
        return STEPS

    @property
    def sloped(self) -> tuple[int, ...]:
        """The variables of `lines`."""
        return () if self.cyclic else (0,)

    @property
    def lines(self) -> Floats:
        line = straight_line(self.cells, self.axis.focus)
        return line[:, :0] if self.cyclic else line

    def block(
        self, points: list[Floats], slots: Ints | None, curves: int, slope: bool = False
    ) -> Local:
        """The basis, or its derivative in z, at points within range. `slots` says whose curve."""
        (z,) = points
        index, t = self._locate(z)
        if slots is not None:
            index += slots * self.size
        if not slope:
            return Cubic(index, [t], curves * self.size)
        weights = _SLOPES @ powers(t) * (self.cells * self.axis.slope(z))
        return Local(index, weights, curves * self.size, STEPS)

    def along(self, z: Floats, cubics: Floats) -> Floats:
        """One curve at points within range, from its `cubics`."""
        return horner(cubics, *self._locate(z))

    def _locate(self, z: Floats) -> tuple[Ints, Floats]:
        """Each point's cell, and how far along it the point lies."""
        place = self.axis.place(z)
        if self.cyclic:
            place -= np.floor(place)
        place *= self.cells
        cell = np.floor(place)
        cell.clip(0.0, self.cells - 1.0, out=cell)
        place -= cell
        return cell.astype(np.intp), place

    def at_point(self, z: Any) -> tuple[int, list[float]]:
        """`block` for one z, in plain floats: the first of four columns, and their values."""
        place = float(self.axis.place(z))
        place = (place % 1 if self.cyclic else place) * self.cells
        index = int(min(place, self.cells - 1))
        t = place - index
        return index, [a + t * (b + t * (c + t * d)) for a, b, c, d in _PIECE_ROWS]

    def unsupported(self, points: list[Floats]) -> Bools:
        return np.zeros(len(points[0]), dtype=bool)

    def finer(self, count: int) -> Floats:
        """The first waves along the axis, to look for detail that a fit has missed."""
        return _waves(self.cells, self.cyclic, count)

    def checks(self, extrapolation: str) -> Checks:
        yield "grids", 1 <= self.cells <= MOST_CELLS
        yield "rules", self.cyclic == (extrapolation == "wrap")
