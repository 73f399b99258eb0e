"""How little is known of a smooth where there were no rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from plm.arrays import Bools, Floats
from plm.linalg import row_squares

_STEPS = 10


def mesh(sides: list[Floats]) -> list[Floats]:
    """Every combination of the sides' values. The last varies fastest."""
    return [axis.ravel() for axis in np.meshgrid(*sides, indexing="ij")]


@dataclass(frozen=True)
class Beyond:
    """At a distance d past an end, ĝ's variance grows by d² times a squared slope."""

    reach: Floats
    """2 × variables: the low and the high ends."""
    squared_slopes: Floats
    """For each of those ends."""
    spread: float
    """The variance added within the range, where a surface is far from every row."""

    @classmethod
    def of(
        cls,
        reach: Floats,
        cyclic: list[bool],
        rows_at: Callable[[list[Floats]], Floats],
        outside_at: Callable[[list[Floats]], Bools],
        follows_tangent: bool,
    ) -> "Beyond":
        """`rows_at` gives ĝ, and then columns whose squares sum to its variance.

        A curve that is held flat errs by its slope at that end and by the slopes that it shows
        anywhere. One that follows its tangent errs by as much as those slopes vary.
        """
        count = reach.shape[1]
        points = mesh([np.linspace(low, high, _STEPS + 1) for low, high in reach.T])
        rows, seen = rows_at(points), ~outside_at(points)
        shape, squares = (_STEPS + 1,) * count, np.zeros_like(reach)
        for i, width in enumerate(reach[1] - reach[0]):
            slopes = np.diff(np.moveaxis(rows.reshape(*shape, -1), i, 0), axis=0)
            slopes = (slopes - follows_tangent * slopes.mean(axis=0)) * (_STEPS / (width or 1))
            by_step = (slopes**2).sum(axis=-1).reshape(_STEPS, -1).mean(axis=1)
            squares[:, i] = by_step.mean() + by_step[[0, -1]] * (not follows_tangent)
        spread = row_squares(rows[seen]).mean() if count > 1 and seen.any() else 0.0
        return cls(reach, np.where(cyclic, 0, squares / 2), float(spread))

    def variance(self, points: list[Floats], outside: Bools, slope: bool = False) -> Floats:
        """What is added for ĝ, or for its derivative."""
        z = np.array(points)
        past = np.maximum([self.reach[0, :, None] - z, z - self.reach[1, :, None]], 0)
        added: Floats = np.tensordot(self.squared_slopes, past > 0 if slope else past**2)
        return added + self.spread * outside
