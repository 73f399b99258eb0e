"""Gaussians at several resolutions, for a smooth of two or three variables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plm.arrays import Bools, Floats, Ints
from plm.data.rows import Frame, Rows
from plm.design.axis import Axis, bin_of
from plm.design.blocks import Dense


@dataclass(frozen=True)
class Cloud:
    """Its columns are 1, each variable scaled to [0, 1], and then the Gaussians."""

    axes: tuple[Axis, ...]
    centers: Floats
    """Gaussians × variables, as places."""
    widths: Floats
    near_data: Ints
    """A coarse grid over the places: 1 in the cells with or next to training rows."""

    @property
    def size(self) -> int:
        return 1 + len(self.axes) + len(self.widths)

    @property
    def constant(self) -> Floats:
        return np.eye(self.size, 1)[:, 0]

    @property
    def lines(self) -> Floats:
        return np.eye(self.size, len(self.axes), -1)

    @cached_property
    def _exponents(self) -> Floats:
        """−‖v − c‖²/2σ² is linear in (v, ‖v‖², 1), so one product gives all the exponents."""
        squares = (self.centers**2).sum(axis=1)
        terms = np.column_stack([-2 * self.centers, np.ones(len(squares)), squares])
        return terms / (-2 * self.widths[:, None] ** 2)

    def block(
        self, points: list[Floats], slots: Ints | None, curves: int, slope: bool = False
    ) -> Dense:
        """The basis at points within range. `slots` says whose surface each row belongs to."""
        places = np.array([axis.place(z) for axis, z in zip(self.axes, points, strict=True)])
        count, n = places.shape
        values = np.empty((self.size, n))
        values[0] = 1.0
        values[1 : 1 + count] = [axis.unit(z) for axis, z in zip(self.axes, points, strict=True)]
        bumps = values[1 + count :]
        np.matmul(
            self._exponents, np.vstack([places, (places**2).sum(axis=0), values[0]]), out=bumps
        )
        # The floor keeps products of far tails from becoming slow subnormal numbers.
        np.exp(np.maximum(bumps, -100.0, out=bumps), out=bumps)
        if slots is not None:
            values = (values * (slots == np.arange(curves)[:, None, None])).reshape(
                curves * self.size, n
            )
        return Dense(values)

    def unsupported(self, points: list[Floats]) -> Bools | None:
        return self.near_data.ravel()[_cells(self.axes, points, len(self.near_data))] == 0  # type: ignore[no-any-return]


def _cells(axes: tuple[Axis, ...], points: list[Floats], bins: int) -> Ints:
    index = [bin_of(axis.place(z), bins) for axis, z in zip(axes, points, strict=True)]
    return np.ravel_multi_index(index, (bins,) * len(axes))


def occupied(
    rows: Rows, keys: tuple[str, ...], axes: tuple[Axis, ...], bins: int
) -> tuple[Floats, Ints]:
    """The middles (cells × variables) and counts of the cells of a grid that hold rows."""

    def count(frame: Frame) -> Ints:
        cells = _cells(axes, [frame.values[key] for key in keys], bins)
        return np.bincount(cells, minlength=bins ** len(axes))

    counts = rows.total(count, key=("occupied", keys, axes, bins))
    cells = np.flatnonzero(counts)
    return (np.column_stack(np.unravel_index(cells, (bins,) * len(axes))) + 0.5) / bins, counts[
        cells
    ]


def near(places: Floats, n: int) -> Ints:
    """`Cloud.near_data`. Fewer rows get a coarser grid, so that chance holes do not count."""
    count = places.shape[1]
    bins = int(np.clip((n / 4) ** (1 / count), 4, 40 if count == 2 else 16))
    grid = np.zeros((bins,) * count, dtype=np.intp)
    for shift in np.ndindex((3,) * count):
        grid[tuple(bin_of(places + (np.array(shift) - 1) / bins, bins).T)] = 1
    return grid
