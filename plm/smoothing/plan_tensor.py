"""The grid and the candidates of a surface that is cyclic, or that holds only an interaction.

Each variable has waves φ₁, φ₂ … of rising frequency ω, which average zero over the rows. The basis
is their products, in order of roughness Σ(sω)⁴. The search chooses how many are used, and the
scales s, so the surface can be detailed in one variable and plain in another. Under `reml` a
product's prior variance is one over its roughness, as in a tensor-product smoothing spline.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plm.arrays import Floats, Ints
from plm.data.rows import Rows
from plm.smoothing.bases.candidates import Candidate, Ladder
from plm.smoothing.bases.warps import Arc, gaps_closed
from plm.smoothing.methods import Method
from plm.smoothing.plan_axis import Margin
from plm.smoothing.plan_overlaps import Components
from plm.smoothing.plan_surface import JointPlan
from plm.smoothing.sizes import Rungs
from plm.spec.options import ShapeOptions
from plm.terms.blocks import products
from plm.terms.spline_grid import SplineGrid, nodes, tabulate
from plm.terms.support import near, occupied
from plm.terms.tensor import Tensor

_PLAIN = Rungs((1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 36, 48, 64), 1.33, (64, 151, 356))
_SHRUNK = Rungs((1, 4, 13, 30, 66), 2.25, (66, 148, 333))
_CELLS = {2: (24, 30, 40), 3: (6, 8, 10)}
"""On each axis, at each resolution."""
_STRETCHES = {2: (3.0, 9.0), 3: (3.0, 1 / 3)}
"""How many times as smooth the surface may be in one variable as in the others."""
_STRETCH_CHARGE = 0.5
_LINE = 2.0
"""The ω by which a line is ranked among the waves. The first bend's is 3π/2."""
_BINS = {2: 60, 3: 16}
_REFERENCE_SIZE = 9


@dataclass(frozen=True)
class TensorPlan(JointPlan):
    grid: Tensor
    margins: list[Margin]
    components: Components
    method: Method
    ks: tuple[int, ...]
    places: Floats

    @classmethod
    def of(
        cls,
        rows: Rows,
        keys: tuple[str, ...],
        margins: list[Margin],
        components: Components,
        n: int,
        shape: ShapeOptions,
        method: Method,
        resolution: int,
    ) -> "TensorPlan":
        rungs, count = _SHRUNK if method.shrinks else _PLAIN, len(margins)
        ks = rungs.sizes(shape, resolution)
        cells = _CELLS[count][sum(ks[-1] > top for top in rungs.tops[:2])]
        places = occupied(rows, keys, margins, _BINS[count])[0]
        grid = Tensor(
            tuple(SplineGrid(margin.axis, cells, margin.cyclic) for margin in margins),
            near(places, n, margins),
            tuple(i for i in range(count) if (i,) in components and not margins[i].cyclic),
        )
        return cls(grid, margins, components, method, ks, places)

    @cached_property
    def _waves(self) -> list[tuple[Floats, Floats]]:
        return list(map(_waves, self.grid.margins, (margin.counts for margin in self.margins)))

    @cached_property
    def _orders(self) -> Ints:
        """Products × variables: the wave of each variable, or 0 for none."""
        count = len(self.margins)
        orders = np.indices([len(frequencies) for frequencies, _ in self._waves]).reshape(count, -1)
        masks = [sum(1 << i for i in used) for used in self.components]
        is_own = np.isin((1 << np.arange(count)) @ (orders > 0), masks)
        is_line = (orders.sum(axis=0) == 1) & np.isin(orders.argmax(axis=0), self.grid.sloped)
        return np.asarray(orders.T[is_own & ~is_line])

    @property
    def most_centers(self) -> int:
        return min(len(self._orders), len(self.places) - len(self.grid.sloped) - 1)

    def _smoothest(self, k: int, scales: Floats) -> tuple[Ints, Floats]:
        """The k smoothest products and their roughness. Those that tie with the last come too."""
        pairs = zip(self._waves, self._orders.T, strict=True)
        frequencies = np.column_stack([own[order] for (own, _), order in pairs])
        roughness = ((frequencies * scales) ** 4).sum(axis=1)
        chosen = np.flatnonzero(roughness <= np.sort(roughness)[k - 1] * (1 + 1e-9))
        return chosen, roughness[chosen]

    def _columns(self, chosen: Ints) -> Floats:
        pairs = zip(self._waves, self._orders[chosen].T, strict=True)
        return products([waves[:, order] for (_, waves), order in pairs])

    def ladders(self, most: int) -> tuple[Ladder, ...]:
        count, found = len(self.margins), {}
        stretched = [np.where(own, s, 1) for s in _STRETCHES[count] for own in np.eye(count)]
        nothing = np.zeros((self.grid.size, 0))
        for k in sorted({min(k, most) for k in self.ks} - {0}):
            for scales in (np.ones(count), *stretched):
                chosen, roughness = self._smoothest(k, scales)
                amplitudes = np.sqrt(1 / roughness / (1 / roughness).sum())
                key = chosen.tobytes(), amplitudes.round(9).tobytes() * self.method.shrinks
                if key not in found:
                    found[key] = Candidate(
                        k,
                        f"tensor({', '.join(f'{scale:.2g}' for scale in scales)})",
                        np.zeros((0, count)),
                        np.zeros(0),
                        nothing,
                        self._columns(chosen) * (amplitudes if self.method.shrinks else 1),
                        _STRETCH_CHARGE * bool(np.ptp(scales)),
                    )
        return (Ladder.of(list(found.values()), self.grid.size),)

    def reference(self, most_parameters: int) -> Floats:
        if (count := min(_REFERENCE_SIZE, most_parameters)) < 1:
            return np.zeros((self.grid.size, 0))
        return self._columns(self._smoothest(count, np.ones(len(self.margins)))[0])


def _waves(grid: SplineGrid, counts: Ints) -> tuple[Floats, Floats]:
    """Frequencies, and columns on the grid: 1, and then waves of mean 0 and variance about 1."""
    warp, places = gaps_closed(counts, grid.cyclic, grid.cells), nodes(grid.cells)
    # A warp that closes gaps is steeper elsewhere, so the grid follows fewer of its waves.
    slopes = np.abs(np.diff(warp(places[3:-3]))) * grid.cells
    most = int((grid.cells - 1) / np.median(slopes[slopes > 0.5]) + 1e-9)
    order = np.arange(1.0, min(int(np.count_nonzero(counts)) - 1, most) + 1)
    frequencies: Floats
    if grid.cyclic and not isinstance(warp, Arc):
        frequencies = 2 * np.pi * ((order + 1) // 2)
        values = math.sqrt(2) * np.cos(places[:, None] * frequencies - np.pi / 2 * (1 - order % 2))
    else:
        frequencies = np.where(order > 1, np.pi * (order - 0.5), _LINE)
        values = _bends(warp(places), frequencies)
        if isinstance(warp, Arc):
            values -= np.outer(
                warp.ramp(places), np.diff(_bends(np.arange(2.0), frequencies), axis=0)
            )
    columns, filled = tabulate(values), np.flatnonzero(counts)
    at_rows = grid.block([grid.axis.value((filled + 0.5) / len(counts))], None, 1).times(columns)
    columns -= counts[filled] @ at_rows / counts.sum()
    return np.append(0.0, frequencies), np.column_stack([grid.constant, columns])


def _bends(places: Floats, frequencies: Floats) -> Floats:
    """A line, and then the eigenfunctions of ∫g″² on [0, 1]: the modes of a free beam."""
    angles = places[:, None] * frequencies
    signs = (-1.0) ** np.arange(1, len(frequencies) + 1)
    # Past the ends the exponentials would outgrow what the grid can follow.
    ends = np.exp(np.minimum(-angles, 2)) + signs * np.exp(np.minimum(angles - frequencies, 2))
    values: Floats = np.cos(angles) - np.sin(angles) + ends
    values[:, 0] = math.sqrt(12) * (places - 0.5)
    return values
