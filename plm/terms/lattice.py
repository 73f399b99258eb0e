"""Gaussians at several resolutions, for a smooth of two or three variables."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import ClassVar

import numpy as np

from plm.arrays import Bools, Floats, Ints
from plm.errors import Checks
from plm.terms.axis import Axis, bin_of
from plm.terms.blocks import Block, Dense, Local, Steps, crossed, products
from plm.terms.spline_grid import MOST_CELLS
from plm.terms.support import cell_of


@dataclass(frozen=True)
class Lattice:
    """Its columns are 1, each variable scaled to [0, 1], and then the Gaussians.

    They are interpolated linearly on a lattice, so a row is a mix of the corners of its cell.
    """

    axes: tuple[Axis, ...]
    centers: Floats
    """Gaussians × variables, as places."""
    widths: Floats
    near_data: Ints
    """A coarse grid over the places: 1 in the cells with or next to training rows."""
    cells: int
    """Of the lattice, along each axis."""
    tabulated: bool
    """Blocks hold the corners' shares instead of the columns, which is quicker for many rows."""

    form: ClassVar[str] = "gaussians"
    basis: ClassVar[str] = "rbf"

    @property
    def divisions(self) -> list[tuple[int, bool]]:
        return [(self.cells, False)] * len(self.axes)

    @property
    def size(self) -> int:
        return 1 + len(self.axes) + len(self.widths)

    @property
    def constant(self) -> Floats:
        return np.eye(self.size, 1)[:, 0]

    @property
    def sloped(self) -> tuple[int, ...]:
        return tuple(range(len(self.axes)))

    @property
    def lines(self) -> Floats:
        return np.eye(self.size, len(self.axes), -1)

    @property
    def block_size(self) -> int:
        return int((self.cells + 1) ** len(self.axes)) if self.tabulated else self.size

    @property
    def _corners(self) -> Steps:
        """From the first corner of a cell of the lattice to each of its corners."""
        strides = (self.cells + 1) ** np.arange(len(self.axes))[::-1]
        return tuple(int(strides @ corner) for corner in np.ndindex((2,) * len(strides)))

    @cached_property
    def _profiles(self) -> Floats:
        """Variables × nodes × columns. Each column is the product of its profiles on the axes."""
        count, nodes = len(self.axes), np.linspace(0, 1, self.cells + 1)
        profiles = np.ones((count, len(nodes), self.size))
        for i, axis in enumerate(self.axes):
            profiles[i, :, 1 + i] = axis.unit(axis.value(nodes))
            distances = (nodes[:, None] - self.centers[:, i]) / self.widths
            # The floor keeps products of far tails from becoming slow subnormal numbers.
            profiles[i, :, 1 + count :] = np.exp(np.maximum(-(distances**2) / 2, -50.0))
        return profiles

    @property
    def steps(self) -> Steps | None:
        return self._corners if self.tabulated else None

    @property
    def interpolation(self) -> Floats | None:
        """Every column at every node of the lattice, if blocks hold the nodes' shares."""
        return products(list(self._profiles)) if self.tabulated else None

    @property
    def untabulated(self) -> "Lattice":
        return replace(self, tabulated=False)

    def on_block(self, coefficients: Floats) -> Floats:
        """Coefficients of the columns, as those of `block`."""
        if not self.tabulated:
            return coefficients
        used = np.flatnonzero(coefficients.reshape(self.size, -1).any(axis=1))
        *others, last = self._profiles[:, :, used]
        if coefficients.ndim == 1:
            return np.ravel((products(others) * coefficients[used]) @ last.T)
        return products([*others, last]) @ coefficients[used]

    def block(
        self, points: list[Floats], slots: Ints | None, curves: int, slope: bool = False
    ) -> Block:
        """The basis at points within range. `slots` says whose surface each row belongs to."""
        sides = [self._between(axis.place(z)) for axis, z in zip(self.axes, points, strict=True)]
        n = len(points[0])
        if self.tabulated:
            return crossed(sides, slots, curves)
        values = reduce(np.multiply, map(Local.times, sides, self._profiles)).T
        if slots is not None:
            values = values * (slots == np.arange(curves)[:, None, None])
        return Dense(values.reshape(curves * self.size, n))

    def _between(self, place: Floats) -> Local:
        index = bin_of(place, self.cells)
        share = place * self.cells - index
        return Local(index, np.array([1 - share, share]), self.cells + 1, (0, 1))

    def unsupported(self, points: list[Floats]) -> Bools:
        places = [axis.place(z) for axis, z in zip(self.axes, points, strict=True)]
        return self.near_data.ravel()[cell_of(places, len(self.near_data))] == 0  # type: ignore[no-any-return]

    def parts_of(self, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        """The coefficients that a document lists, and the centres and widths of their Gaussians."""
        used = np.flatnonzero(coefficients[1 + len(self.axes) :])
        listed = np.append(np.arange(1 + len(self.axes)), used + 1 + len(self.axes))
        return coefficients[listed], self.centers[used], self.widths[used]

    def finer(self, count: int) -> Floats:
        """The first Gaussians, to look for detail that a fit has missed."""
        return np.eye(self.size)[:, 1 : 1 + 2 * count]

    def checks(self, extrapolation: str) -> Checks:
        count, near = len(self.axes), self.near_data
        yield "grids", 1 <= self.cells <= MOST_CELLS
        yield "rules", extrapolation in ("hold", "error") and count > 1 and not self.tabulated
        yield "centres", self.widths.ndim == 1 and self.centers.shape == (len(self.widths), count)
        yield "centres", (self.widths > 1e-9).all() and (np.abs(self.centers) < 2).all()
        yield "supports", near.size and near.shape == (len(near),) * count
