"""The grid and the candidates of a smooth of two or three variables."""

import math
from dataclasses import dataclass, replace

import numpy as np

from plm.arrays import Floats
from plm.data.rows import Rows
from plm.smoothing.bases.candidates import Candidate, Ladder, stated_width
from plm.smoothing.bases.placement import (
    kmeans,
    local_spacings,
    pooled,
    random_points,
)
from plm.smoothing.bases.warps import Gaps
from plm.smoothing.curve import Probe
from plm.smoothing.methods import Method
from plm.smoothing.plan_axis import Margin
from plm.smoothing.plan_curve import widths_tried
from plm.smoothing.sizes import Rungs
from plm.spec.options import ShapeOptions
from plm.terms.design import slices
from plm.terms.lattice import Lattice
from plm.terms.support import near, occupied
from plm.terms.tensor import Tensor

_RUNGS = Rungs((3, 6, 12, 25, 50), 2.0, (50, 200, 400))
_MANY_ROWS, _MANY_ROWS_RUNGS = 5_000, replace(_RUNGS, tops=(100, 200, 400))
"""From so many rows on, a search that stopped at 50 centres would mostly have to start again."""
_SPACINGS = 1.0
_DECAYS = (0.9, 0.5)
"""Under `reml`, how the prior's amplitude may fall from one resolution to the next."""
_BINS = {2: 160, 3: 32}
"""On each axis, of the grid on which the rows are counted to place the centres."""
_CELLS_PER_WIDTH = 3
_LEAST_CELLS, _FINE = {2: 40, 3: 16}, 512
"""Cells on each axis of the lattice, where the rows outnumber its nodes and where they do not."""
_PROBES = 400
_REFERENCE_CENTERS = 12


class JointPlan:
    """What the plans for several variables have in common."""

    grid: Lattice | Tensor
    places: Floats
    """The middles of the cells that hold rows."""

    @property
    def gaps(self) -> Gaps:
        return ()

    def warped(self, most: int, wanted: float) -> tuple[Ladder, ...]:
        return ()

    def zooms(self, most: int, near: object) -> list[Ladder]:
        return []

    def probe(self, low: Floats, high: Floats) -> Probe:
        places = self.places[:: math.ceil(len(self.places) / _PROBES)]
        points = [axis.value(place) for axis, place in zip(self.grid.axes, places.T, strict=True)]
        return self.grid.untabulated.block(points, None, 1).times


@dataclass(frozen=True)
class SurfacePlan(JointPlan):
    grid: Lattice
    levels: list[slice]
    """The Gaussians of each resolution."""
    method: Method
    placement: str
    ks: tuple[int, ...]
    places: Floats

    @classmethod
    def of(
        cls,
        rows: Rows,
        keys: tuple[str, ...],
        margins: list[Margin],
        n: int,
        shape: ShapeOptions,
        method: Method,
        resolution: int,
        seed: int,
    ) -> "SurfacePlan":
        ks = (_RUNGS if n < _MANY_ROWS else _MANY_ROWS_RUNGS).sizes(shape, resolution)
        axes = tuple(margin.axis for margin in margins)
        bins = _BINS[len(axes)]
        # An order that the data decide, so that the formula's cannot move the centres.
        order = sorted(range(len(axes)), key=lambda i: (margins[i].mean_square, keys[i]))
        back = np.argsort(order)
        places, counts = occupied(
            rows, tuple(keys[i] for i in order), [margins[i] for i in order], bins
        )
        most = max(1, min(len(places) - len(axes) - 1, n if shape.k else n // 2))
        centers, widths = [], []
        for k in [k for k in ks if k <= most] or [most]:
            if shape.centers == "random":
                points = random_points(places, counts, k, seed)
            else:
                points = kmeans(*pooled(places, counts, k), k, seed)
            for m0, sigma in widths_tried(shape, method):
                stated = stated_width(m0, sigma, k)
                centers.append(points[:, back])
                widths.append(np.full(k, stated) if stated else _SPACINGS * local_spacings(points))
        places = places[:, back]
        gaussians = np.concatenate(centers), np.concatenate(widths)
        cells = _cells(len(axes), n, gaussians[1])
        tabulated = n > cells ** len(axes)
        grid = Lattice(
            axes, *gaussians, near(places, n, margins), cells if tabulated else _FINE, tabulated
        )
        levels = slices([len(each) for each in widths])
        return cls(
            grid, levels, method, "random" if shape.centers == "random" else "kmeans", ks, places
        )

    @property
    def most_centers(self) -> int:
        return max(len(self.places) - len(self.grid.axes) - 1, 0)

    def _columns(self, gaussians: slice) -> Floats:
        first = 1 + len(self.grid.axes) + gaussians.start
        return np.eye(self.grid.size, gaussians.stop - gaussians.start, -first)

    def _candidate(
        self, k: int, gaussians: slice, amplitudes: Floats | float, name: str
    ) -> Candidate:
        raw, grid = self._columns(gaussians), self.grid
        return Candidate(
            k, name, grid.centers[gaussians], grid.widths[gaussians], raw, raw * amplitudes
        )

    def ladders(self, most: int) -> tuple[Ladder, ...]:
        """Each resolution alone and, under `reml`, each together with all the coarser ones."""
        found = []
        counts = [level.stop - level.start for level in self.levels]
        for number, (level, k) in enumerate(zip(self.levels, counts, strict=True)):
            if k > most and (number or not most):
                break
            found.append(self._candidate(k, level, 1.0, self.placement))
            for decay in _DECAYS if self.method.shrinks and k > counts[0] else ():
                amplitudes = decay ** np.log2(
                    np.repeat(counts[: number + 1], counts[: number + 1]) / counts[0]
                )
                name = f"{self.placement}, nested({decay:g})"
                found.append(self._candidate(k, slice(0, level.stop), amplitudes, name))
        return (Ladder.of(found, self.grid.size),)

    def reference(self, most_parameters: int) -> Floats:
        wanted = min(_REFERENCE_CENTERS, most_parameters)
        level = min(self.levels, key=lambda level: abs(level.stop - level.start - wanted))
        return self._columns(level)[:, : max(0, most_parameters)]


def _cells(variables: int, n: int, widths: Floats) -> int:
    """Linear interpolation errs by 1/cells², which must stay below the sampling error, 1/√n."""
    least = _LEAST_CELLS[variables]
    needed = max(least * (n / 15_000) ** 0.25, _CELLS_PER_WIDTH / np.quantile(widths, 0.1))
    return int(np.clip(8 * math.ceil(needed / 8), least, _BINS[variables]))
