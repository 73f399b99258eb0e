"""A smooth term's columns: its space, each row's curve, and the rule past the range."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from plm.arrays import Bools, Floats, Ints
from plm.terms.blocks import Block, Dense, Local
from plm.terms.lattice import Lattice
from plm.terms.linear import Values
from plm.terms.spline_grid import SplineGrid


@dataclass(frozen=True)
class SmoothTerm:
    names: tuple[str, ...]
    """One for each curve: several where `by` is a category."""
    variables: tuple[str, ...]
    space: SplineGrid | Lattice
    reach: Floats
    """2 × variables × curves: the lowest and the highest z at which each curve is estimated."""
    extrapolation: Literal["hold", "linear", "error", "wrap"]
    by: str | None = None
    slots: Ints | None = None
    """For a category `by`: each level's curve, or −1 where it has none."""

    @property
    def size(self) -> int:
        return len(self.names) * self.space.size

    def block(self, values: Values) -> Block:
        points = [values[key] for key in self.variables]
        if self.by is None:
            return self.block_at(points, None)
        if self.slots is None:
            return _scaled(self.block_at(points, None), values[self.by])
        slots = self.slots[values[self.by]]
        block = self.block_at(points, np.maximum(slots, 0))
        return block if self.slots.min() >= 0 else _scaled(block, (slots >= 0).astype(float))

    def block_at(self, points: list[Floats], slots: Ints | None, slope: bool = False) -> Block:
        """The basis, or its derivative, with the rule for points past the range applied."""
        held = self._held(points, slots)
        block = self.space.block(held, slots, len(self.names), slope)
        if self.extrapolation == "linear" and not slope:
            tangent = self.space.block(held, slots, len(self.names), slope=True)
            assert isinstance(block, Local) and isinstance(tangent, Local)
            block.weights += tangent.weights * (points[0] - held[0])
        elif slope and self.extrapolation != "linear":
            return _scaled(block, (points[0] == held[0]).astype(float))
        return block

    def outside(self, values: Values) -> Bools:
        """The rows at which this term extrapolates."""
        points = [values[key] for key in self.variables]
        if self.by is None or self.slots is None:
            return self.outside_at(points, None)
        slots = self.slots[values[self.by]]
        return self.outside_at(points, np.maximum(slots, 0)) & (slots >= 0)

    def outside_at(self, points: list[Floats], slots: Ints | None) -> Bools:
        found = self.space.unsupported(points)
        for z, held in zip(points, self._held(points, slots), strict=True):
            found = z != held if found is None else found | (z != held)
        return found  # type: ignore[return-value]

    def _held(self, points: list[Floats], slots: Ints | None) -> list[Floats]:
        if self.extrapolation == "wrap":
            return points
        curve = 0 if slots is None else slots
        return [
            np.minimum(np.maximum(z, self.reach[0, i, curve]), self.reach[1, i, curve])
            for i, z in enumerate(points)
        ]


def _scaled(block: Block, multiplier: Floats) -> Block:
    if isinstance(block, Dense):
        return Dense(block.values * multiplier)
    return replace(block, weights=block.weights * multiplier)
