"""A smooth term's columns: its grid, each row's curve, and the rule past the range."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from plm.arrays import Bools, Floats, Ints
from plm.data.schema import LARGEST
from plm.errors import Checks
from plm.terms.axis import bin_of, turned
from plm.terms.blocks import Block, Dense, Local
from plm.terms.cubic import cubics
from plm.terms.lattice import Lattice
from plm.terms.linear import Values
from plm.terms.spline_grid import SplineGrid
from plm.terms.tensor import Tensor

SmoothGrid = SplineGrid | Lattice | Tensor


@dataclass(frozen=True)
class SmoothTerm:
    names: tuple[str, ...]
    """One for each curve: several where `by` is a category."""
    variables: tuple[str, ...]
    grid: SmoothGrid
    reach: Floats
    """2 × variables × curves: the lowest and the highest z at which each curve is estimated."""
    extrapolation: Literal["hold", "linear", "error", "wrap"]
    by: str | None = None
    slots: Ints | None = None
    """For a category `by`: each level's curve, or −1 where it has none."""
    unseen: tuple[tuple[int, float, float], ...] = ()
    """The parts of a cycle without rows: a curve, and the places between which it has none."""
    direction: int = 0
    """1 if its curves may not fall, −1 if they may not rise."""
    widens: bool = True
    """Its variance grows with the distance from the rows."""
    grid_side: int | None = None
    """Evenly spaced points on each side of the default grid. With `None` they follow the fit."""

    @property
    def size(self) -> int:
        return len(self.names) * self.grid.size

    @cached_property
    def cyclic(self) -> list[bool]:
        return [cyclic for _, cyclic in self.grid.divisions]

    @cached_property
    def has_one_reach(self) -> bool:
        """One curve, which extrapolates nowhere between the two ends of `reach`."""
        return isinstance(self.grid, SplineGrid) and self.slots is None and not self.unseen

    def block(self, values: Values) -> Block:
        points = [values[key] for key in self.variables]
        if self.by is None:
            return self.block_at(points, None)
        if self.slots is None:
            return _scaled(self.block_at(points, None), values[self.by])
        slots = self.slots[values[self.by]]
        block = self.block_at(points, np.maximum(slots, 0))
        return block if self.slots.min() >= 0 else _scaled(block, (slots >= 0).astype(float))

    def cubics(self, table: Floats) -> Floats | None:
        """For `times`, where the term is a single spline that is flat or wraps past its range."""
        if isinstance(self.grid, SplineGrid) and not self.by and self.extrapolation != "linear":
            return cubics(table)
        return None

    def times(self, values: Values, table: Floats, cubics: Floats | None) -> Floats:
        """The term's value on each row."""
        if cubics is None:
            return self.block(values).times(table)
        assert isinstance(self.grid, SplineGrid)
        return self.grid.along(self._held([values[self.variables[0]]], None)[0], cubics)

    def block_at(self, points: list[Floats], slots: Ints | None, slope: bool = False) -> Block:
        """The basis, or its derivative, with the rule for points past the range applied."""
        held = self._held(points, slots)
        block = self.grid.block(held, slots, len(self.names), slope)
        if self.extrapolation == "linear" and not slope:
            tangent = self.grid.block(held, slots, len(self.names), slope=True)
            assert isinstance(block, Local) and isinstance(tangent, Local)
            weights = block.weights + tangent.weights * (points[0] - held[0])
            return Local(block.index, weights, block.size, block.steps)
        if slope and self.extrapolation != "linear":
            return _scaled(block, (points[0] == held[0]).astype(float))
        return block

    def outside(self, values: Values) -> Bools:
        """The rows at which this term extrapolates."""
        points = [values[key] for key in self.variables]
        if (slots := self.slots_of(values)) is None:
            return self.outside_at(points, None)
        return self.outside_at(points, np.maximum(slots, 0)) & (slots >= 0)

    def outside_at(self, points: list[Floats], slots: Ints | None) -> Bools:
        found = self.grid.unsupported(points)
        curves = 0 if slots is None else slots
        for at, z in enumerate(points):
            if not self.cyclic[at]:
                found |= (z < self.reach[0, at, curves]) | (z > self.reach[1, at, curves])
        for curve, low, high in self.unseen:
            place = turned(self.grid.axes[0].place(points[0]))
            found |= (place >= low) & (place < high) & (slots is None or slots == curve)
        return found

    def rises(self, columns: Floats, slot: int) -> Floats:
        """The steps between neighbouring coefficients within a curve's reach, in its direction.

        A B-spline's slope is a weighted mean of these, so it is monotone if none is negative.
        """
        cells = len(columns) - 3
        first, last = bin_of(self.grid.axes[0].place(self.reach[:, 0, slot]), cells)
        return self.direction * np.diff(columns[first : last + 4], axis=0)

    def slots_of(self, values: Values) -> Ints | None:
        """Each row's curve, or −1. `None` where one curve has all the rows."""
        return None if self.by is None or self.slots is None else self.slots[values[self.by]]

    def checks(self, levels: tuple[str, ...] | None) -> Checks:
        """`levels` are those of `by`, if it is a category."""
        yield "ranges", self.reach.shape == (2, len(self.variables), len(self.names)) and self.names
        for axis, reach in zip(self.grid.axes, self.reach.transpose(1, 0, 2), strict=True):
            yield "ranges", -LARGEST < axis.low < axis.high - LARGEST**-2 < LARGEST
            yield "ranges", ((reach >= axis.low) & (reach <= axis.high)).all()
            if focus := axis.focus:
                yield "ranges", 1 <= focus.strength < LARGEST and -1 <= focus.at <= 2
        if self.slots is None or levels is None:
            yield "curves", self.slots is None and levels is None and len(self.names) == 1
        else:
            yield (
                "curves",
                self.slots.shape == (len(levels),) and self.slots.max() < len(self.names),
            )
        yield "grids", self.grid_side is None or self.grid_side ** len(self.variables) <= 1000
        yield from self.grid.checks(self.extrapolation)

    def _held(self, points: list[Floats], slots: Ints | None) -> list[Floats]:
        curves, reach = 0 if slots is None else slots, self.reach
        return [
            z
            if self.cyclic[at]
            else np.minimum(np.maximum(z, reach[0, at, curves]), reach[1, at, curves])
            for at, z in enumerate(points)
        ]


def _scaled(block: Block, multiplier: Floats) -> Block:
    if isinstance(block, Dense):
        return Dense(block.values * multiplier)
    return Local(block.index, block.weights * multiplier, block.size, block.steps)
