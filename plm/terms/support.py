"""Where the rows of a smooth of several variables lie, on coarse grids over their places."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from plm.arrays import Floats, Ints
from plm.data.rows import Frame, Rows
from plm.terms.axis import Axis, bin_of, turned


class Side(Protocol):
    @property
    def axis(self) -> Axis: ...
    @property
    def cyclic(self) -> bool: ...


def places_of(sides: Sequence[Side], points: list[Floats]) -> list[Floats]:
    places = (side.axis.place(z) for side, z in zip(sides, points, strict=True))
    return [turned(u) if side.cyclic else u for side, u in zip(sides, places, strict=True)]


def cell_of(places: list[Floats], bins: int) -> Ints:
    return np.ravel_multi_index([bin_of(place, bins) for place in places], (bins,) * len(places))


def occupied(
    rows: Rows, keys: tuple[str, ...], sides: Sequence[Side], bins: int
) -> tuple[Floats, Ints]:
    """The middles (cells × variables) and counts of the cells of a grid that hold rows."""

    def count(frame: Frame) -> Ints:
        cells = cell_of(places_of(sides, [frame.values[key] for key in keys]), bins)
        return np.bincount(cells, minlength=bins ** len(sides))

    axes = [(side.axis, side.cyclic) for side in sides]
    counts = rows.total(count, key=("occupied", keys, axes, bins))
    cells = np.flatnonzero(counts)
    middles = np.column_stack(np.unravel_index(cells, (bins,) * len(sides))) + 0.5
    return middles / bins, counts[cells]


def near(places: Floats, n: int, sides: Sequence[Side]) -> Ints:
    """1 in the cells with or next to `places`. Fewer rows get fewer cells, so that chance holes
    do not count. Nor do the steps between a variable's values.
    """
    count = places.shape[1]
    bins = int(np.clip((n / 4) ** (1 / count), 4, 100 if count == 2 else 24))
    grid = np.zeros((bins,) * count, dtype=np.intp)
    grid[tuple(bin_of(places, bins).T)] = 1
    for i, side in enumerate(sides):
        steps = np.sort(np.diff(np.unique(places[:, i]), prepend=places[:, i].min()))
        radius = 1 + int(steps[3 * len(steps) // 4] * bins / 2)
        within = np.arange(bins) + np.arange(-radius, radius + 1)[:, None]
        grid = grid.take(within, axis=i, mode="wrap" if side.cyclic else "clip").max(axis=i)
    return grid
