"""The grid and the candidates of a smooth of one variable."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from plm.arrays import Floats, Ints
from plm.smoothing.bases import BASES
from plm.smoothing.bases.candidates import (
    NESTED_SIZES,
    BasisSettings,
    Candidate,
    Ladder,
    adapted,
    ladder,
    nested,
    stated_width,
)
from plm.smoothing.bases.placement import kmeans, random_points
from plm.smoothing.bases.warps import (
    FEW_VALUES,
    Even,
    Gaps,
    Log,
    Warp,
    Zoom,
    find_cyclic_gaps,
    find_gaps,
    gaps_closed,
    uneven_ranks,
)
from plm.smoothing.curve import Probe
from plm.smoothing.methods import Method
from plm.smoothing.plan_axis import Margin
from plm.spec.options import ShapeOptions
from plm.terms.axis import quantiles
from plm.terms.spline_grid import MOST_CELLS, SplineGrid

_LARGEST_WARPED = 50
_ZOOM_SHAPES = ((0.04, -0.5), (0.04, 0.0), (0.02, 1.0))
"""The width and taper for a spike, a step and a kink."""
_ZOOM_SIZES, _ZOOM_CHARGE = (4, 8, 16), 2.5
_SCOUT_SIZE, _SCOUT_PLACES = 8, 14
_REFERENCE_KNOTS = 5


def widths_tried(shape: ShapeOptions, method: Method) -> list[tuple[float | None, float | None]]:
    """Pairs of m0 and sigma. With neither, the width follows the spacing."""
    if shape.basis == "bspline":
        return [(None, None)]
    if shape.m0 is not None:
        return [(m0, None) for m0 in (shape.m0 if isinstance(shape.m0, tuple) else (shape.m0,))]
    return [(None if method.adapts or shape.sigma else 1.0, shape.sigma)]


def may_bend_axis(shape: ShapeOptions, method: Method) -> bool:
    """A stated width, range or even spacing refers to z itself, which must then stay as it is."""
    stated = shape.m0 or shape.sigma or shape.z_range or shape.centers == "equispaced"
    return not stated and method.adapts


@dataclass(frozen=True)
class CurvePlan:
    grid: SplineGrid
    shape: ShapeOptions
    method: Method
    ks: tuple[int, ...]
    counts: Ints
    seed: int
    is_monotone: bool = False

    @classmethod
    def of(
        cls,
        margin: Margin,
        shape: ShapeOptions,
        method: Method,
        resolution: int,
        least_cells: int,
        seed: int,
    ) -> "CurvePlan":
        counts, cyclic = margin.counts, margin.cyclic
        ks = method.sizes(shape, resolution, cyclic)
        needed: list[float] = [least_cells, (32 if len(ks) == 1 else 4) * ks[-1]]
        for m0, sigma in widths_tried(shape, method):
            if width := stated_width(m0, sigma, ks[-1]):
                needed.append(8 / width)
        if not cyclic and may_bend_axis(shape, method) and (ranks := uneven_ranks(counts)):
            needed.append(min(2048, 8 / np.diff(ranks.values).min()))
        if gaps := find_cyclic_gaps(counts) if cyclic else find_gaps(counts):
            needed.append(min(2048, 128 / (1 - sum(high - low for low, high in gaps))))
        cells = min(MOST_CELLS, 2 ** math.ceil(math.log2(max(needed))))
        return cls(SplineGrid(margin.axis, cells, cyclic), shape, method, ks, counts, seed)

    @property
    def most_centers(self) -> int:
        """The most centres that the distinct values of z can determine."""
        count = int(np.count_nonzero(self.counts))
        if self.grid.cyclic or (self.method.shrinks and count > 2):
            # To be flat between two values and steep between the next takes centres in between.
            return max(count, FEW_VALUES * self.is_monotone)
        return count - (4 if self.shape.basis == "bspline" else 2 * self.method.adapts)

    @cached_property
    def gaps(self) -> Gaps:
        """On a cycle, a gap that passes the end of the axis is listed again for its start."""
        if not self.grid.cyclic:
            return find_gaps(self.counts)
        found = find_cyclic_gaps(self.counts)
        return (*found, *((low - 1, high - 1) for low, high in found if high > 1))

    @property
    def _gaps_closed(self) -> Warp:
        return gaps_closed(self.counts, self.grid.cyclic, self.grid.cells)

    @property
    def _settings(self) -> BasisSettings:
        grid = self.grid
        return BasisSettings(
            self.shape.basis or "rbf",
            self.method.shrinks,
            self.method.adapts,
            grid.cells,
            grid.cyclic,
            grid.axis.focus,
        )

    @property
    def _is_free(self) -> bool:
        """The caller left the centres and their widths to the search."""
        free = self.shape.centers in (None, "auto") and not (self.shape.m0 or self.shape.sigma)
        return free and self.method.adapts

    @property
    def _warps_allowed(self) -> bool:
        return self._is_free and not self.grid.cyclic

    def ladders(self, most: int) -> tuple[Ladder, ...]:
        ks = self._within(most)
        variants = [
            replace(self._settings, m0=m0, sigma=sigma)
            for m0, sigma in widths_tried(self.shape, self.method)
        ]
        if self.shape.centers in ("quantile", "kmeans", "random"):
            return tuple(self._placed(settings, ks) for settings in variants)
        if self._is_free and self.gaps:
            variants.append(replace(self._settings, warp=self._gaps_closed, charge=1.0))
        if self._warps_allowed and (ranks := uneven_ranks(self.counts)):
            variants.append(replace(self._settings, warp=ranks, charge=1.0))
        return tuple(self._ladder(settings, ks) for settings in variants)

    def warped(self, most: int, wanted: float) -> tuple[Ladder, ...]:
        """Up to the size that a search wants, which is often far below `most`."""
        if not self._warps_allowed:
            return ()
        ks = tuple(k for k in self._within(most) if k <= min(wanted, _LARGEST_WARPED))
        warps = [Log(a, mirrored) for a in self.method.log_warps for mirrored in (False, True)]
        found = [
            self._ladder(replace(self._settings, warp=warp, charge=1.0), ks, _LARGEST_WARPED)
            for warp in warps
        ]
        if self.method.shrinks and self._settings.basis == "rbf" and NESTED_SIZES[-1] in ks:
            found.append(nested(self._settings))
        return tuple(found)

    def zooms(self, most: int, near: Warp | None) -> list[Ladder]:
        """First scouts along the whole axis, and then more sizes and places `near` the best."""
        ks = tuple(k for k in _ZOOM_SIZES if self.ks[0] <= k <= min(most, self.ks[-1]))
        if not self._warps_allowed or _SCOUT_SIZE not in ks:
            return []
        settings = replace(self._settings, charge=_ZOOM_CHARGE)
        if not isinstance(near, Zoom):
            return [_scouts(replace(settings, focus=None))]
        warps = [replace(near, at=near.at + step / (5 * _SCOUT_PLACES)) for step in range(-2, 3)]
        return [adapted(replace(settings, warp=warp), ks, ks) for warp in warps]

    def _ladder(self, settings: BasisSettings, ks: tuple[int, ...], top: int = 64) -> Ladder:
        is_common = self.ks[-1] <= 64 and settings.cells <= 512
        if not (is_common and isinstance(settings.warp, Even | Log)):
            return ladder(settings, ks)
        return adapted(settings, tuple(k for k in self.ks if k <= top), ks)

    def _within(self, most: int) -> tuple[int, ...]:
        """The sizes to try. Where few values cut them short, the last has a centre for each."""
        ks = tuple(k for k in self.ks if k <= most)
        is_cut = not ks or most == self.most_centers < self.ks[-1]
        return (*ks, most) if is_cut and most not in ks and most > 0 else ks

    def _placed(self, settings: BasisSettings, ks: tuple[int, ...]) -> Ladder:
        filled = np.flatnonzero(self.counts)
        points, counts = (filled[:, None] + 0.5) / len(self.counts), self.counts[filled]
        found: dict[int, Candidate] = {}
        for k in ks:
            if self.shape.centers == "quantile":
                centers = quantiles(self.counts, BASES[settings.basis].shares(k))
            else:
                place = kmeans if self.shape.centers == "kmeans" else random_points
                centers = place(points, counts, k, self.seed)[:, 0]
            centers = _merged(centers, 2 / settings.cells)
            found.setdefault(
                len(centers), settings.candidate(len(centers), centers, self.shape.centers)
            )
        return Ladder.of([found[k] for k in sorted(found)], self.grid.size)

    def reference(self, most_parameters: int) -> Floats:
        """A cubic spline on knots fixed by the number of rows and the spread of z alone."""
        if self.grid.cyclic and not self.gaps:
            return _reference(
                replace(self._settings, basis="bspline", penalised=False, has_line=True),
                max(1, min(_REFERENCE_KNOTS + 3, most_parameters + 1)),
            )
        warp = self._gaps_closed
        settings = replace(
            self._settings, basis="bspline", penalised=False, has_line=True, warp=warp
        )
        return _reference(settings, min(_REFERENCE_KNOTS, max(0, most_parameters - 2)))[
            :, : max(0, most_parameters)
        ]

    def probe(self, low: Floats, high: Floats) -> Probe:
        """A spline's coefficients are close to its values at the knots."""
        grid = self.grid
        first, last = (0.0, 1.0) if grid.cyclic else grid.axis.place(np.concatenate([low, high]))
        knots = 1 + np.linspace(
            first * grid.cells, last * grid.cells, grid.cells // 4 + 1
        ).round().astype(np.intp)
        return lambda columns: columns[knots]


@lru_cache(maxsize=4)
def _scouts(settings: BasisSettings) -> Ladder:
    places = (np.arange(1, _SCOUT_PLACES) / _SCOUT_PLACES).tolist()
    warps = [Zoom(at, *shape) for at in places for shape in _ZOOM_SHAPES]
    found = [replace(settings, warp=warp).candidate(_SCOUT_SIZE) for warp in warps]
    return Ladder.of(found, settings.cells + 3)


@lru_cache(maxsize=32)
def _reference(settings: BasisSettings, knots: int) -> Floats:
    return settings.candidate(knots).columns


def _merged(centers: Floats, nearest: float) -> Floats:
    """Sorted, and without those that tie with, or nearly touch, the one before."""
    kept: list[float] = []
    for center in np.sort(centers).tolist():
        if not kept or center - kept[-1] >= nearest:
            kept.append(center)
    return np.array(kept)
