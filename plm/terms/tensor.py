"""Products of cubic splines, for a surface that is cyclic or that holds only an interaction."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from plm.arrays import Bools, Floats, Ints
from plm.errors import Checks
from plm.terms.axis import Axis
from plm.terms.blocks import Local, Steps, crossed, crossed_cells, products
from plm.terms.cubic import Cubic
from plm.terms.spline_grid import Spline, SplineGrid
from plm.terms.support import cell_of, places_of


@dataclass(frozen=True)
class Tensor(Spline):
    """A coefficient for each combination of the margins' B-splines. The last varies fastest."""

    margins: tuple[SplineGrid, ...]
    near_data: Ints
    """A coarse grid over the places: 1 in the cells with or next to training rows."""
    sloped: tuple[int, ...]
    """The variables whose lines are this surface's, and no other term's."""

    basis: ClassVar[str] = "tensor"

    @property
    def axes(self) -> tuple[Axis, ...]:
        return tuple(margin.axis for margin in self.margins)

    @property
    def divisions(self) -> list[tuple[int, bool]]:
        return [(margin.cells, margin.cyclic) for margin in self.margins]

    @property
    def size(self) -> int:
        return math.prod(margin.size for margin in self.margins)

    @cached_property
    def steps(self) -> Steps:
        return self.block([np.zeros(0)] * len(self.margins), None, 1).steps

    @property
    def lines(self) -> Floats:
        factors = [
            np.hstack([margin.constant[:, None], margin.lines])[
                :, [-int(i == j) for j in self.sloped]
            ]
            for i, margin in enumerate(self.margins)
        ]
        return products(factors)

    def block(
        self, points: list[Floats], slots: Ints | None, curves: int, slope: bool = False
    ) -> Local:
        pairs = zip(self.margins, points, strict=True)
        sides = [margin.block([z], None, 1) for margin, z in pairs]
        if len(sides) > 2:  # Their moments would outnumber the rows.
            return crossed(sides, slots, curves)
        index, size, steps = crossed_cells(sides, slots, curves)
        places = [side.places[0] for side in sides if isinstance(side, Cubic)]
        return Cubic(index, places, size, steps)

    def unsupported(self, points: list[Floats]) -> Bools:
        cells = cell_of(places_of(self.margins, points), len(self.near_data))
        return self.near_data.ravel()[cells] == 0  # type: ignore[no-any-return]

    def finer(self, count: int) -> Floats:
        """Products of the first waves along each axis, to look for detail that a fit missed."""
        side = math.ceil(count ** (1 / len(self.margins)))
        waves = [margin.finer(min(side, margin.cells)) for margin in self.margins]
        orders = np.array(sorted(np.ndindex(*(own.shape[1] for own in waves)), key=sum), np.intp)
        orders = orders.reshape(-1, len(waves))
        return products([own[:, order] for own, order in zip(waves, orders.T, strict=True)])

    def checks(self, extrapolation: str) -> Checks:
        count, near = len(self.margins), self.near_data
        yield "grids", 1 < count <= 3 and all(1 <= each.cells <= 64 for each in self.margins)
        yield "grids", all(i < count and not self.margins[i].cyclic for i in self.sloped)
        yield "rules", extrapolation in ("hold", "error")
        yield "supports", near.size and near.shape == (len(near),) * count
