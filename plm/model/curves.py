"""A smooth's values, bands and derivative, on its grid or at the caller's points."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from plm import limits
from plm.arrays import Floats, Ints
from plm.columns import as_column
from plm.data.schema import LARGEST
from plm.errors import DataError, LimitError, quoted
from plm.inference.fitted import Fitted
from plm.linalg import row_squares, square_root
from plm.model.beyond import Beyond, mesh
from plm.results import Figure, Grid
from plm.spec.spec import Spec
from plm.spec.terms import Smooth
from plm.terms.smooths import SmoothTerm

_GRID_SIDES = {1: (100, 200, 400, 800), 2: (30, 60, 100), 3: (10, 15)}
_FOLLOWS = 0.05
"""Between the default grid's points, interpolation errs by at most this share of ĝ's range."""
_BAND_POINTS = 1_000
_CHUNK = 2_000


@dataclass(frozen=True)
class FittedCurve:
    spec: Spec
    fitted: Fitted
    name: str
    number: int
    """Of its linear predictor."""
    index: int

    @property
    def smooth(self) -> Smooth:
        return self.spec.formula.smooths[self.fitted.predictor.design.curves[self.index][0]]

    @property
    def term(self) -> SmoothTerm:
        design = self.fitted.predictor.design
        return design.smooths[design.curves[self.index][0]]

    @property
    def slot(self) -> int:
        """Its number among its term's curves."""
        return int(self.fitted.predictor.design.curves[self.index][1].start // self.term.grid.size)

    def share_of(self, values: Floats) -> Floats:
        """Of an array with a row for each of the model's parameters, the rows of this curve."""
        predictor = self.fitted.predictor
        return values[predictor.spans[self.number]][
            predictor.layouts[self.number].spans[self.index]
        ]

    @cached_property
    def coefficients(self) -> Floats:
        predictor = self.fitted.predictor
        return predictor.layouts[self.number].curve(
            self.index, predictor.theta[predictor.spans[self.number]]
        )

    @cached_property
    def _columns(self) -> Floats:
        """The curve, then columns whose squares sum to its variance, on its term's grid."""
        predictor, uncertainty = self.fitted.predictor, self.fitted.uncertainty
        parts = [self.coefficients[:, None]]
        if uncertainty:
            layout = predictor.layouts[self.number]
            own = self.share_of(uncertainty.root)
            parts += [
                layout.bases[self.index].columns @ square_root(own @ own.T),
                uncertainty.allowances[self.number][self.index],
            ]
        columns = np.zeros((self.term.size, sum(part.shape[1] for part in parts)))
        columns[predictor.design.curves[self.index][1]] = np.concatenate(parts, axis=1)
        return columns

    def in_caller_units(self, points: Sequence[Floats]) -> Any:
        columns = list(map(self.fitted.schema.in_units, self.smooth.variables, points))
        return (
            columns[0]
            if len(columns) == 1
            else [list(point) for point in zip(*columns, strict=True)]
        )

    @property
    def reach(self) -> Floats:
        return self.term.reach[:, :, self.slot]

    def grid_points(self, side: int | None = None) -> list[Floats]:
        """A stated number of points are evenly spaced."""
        if side := side or self.term.grid_side:
            return mesh([np.linspace(low, high, side) for low, high in self.reach.T])
        return self._default_grid

    @cached_property
    def _default_grid(self) -> list[Floats]:
        """The coarsest whose picture follows ĝ."""
        *coarser, finest = _GRID_SIDES[len(self.term.variables)]
        return mesh(next(filter(self._follows, map(self._sides, coarser)), self._sides(finest)))

    def _sides(self, count: int) -> list[Floats]:
        pairs = zip(self.term.grid.axes, self.reach.T, strict=True)
        return [axis.points(low, high, count) for axis, (low, high) in pairs]

    def _follows(self, sides: list[Floats]) -> bool:
        middles = mesh([(side[1:] + side[:-1]) / 2 for side in sides])
        g, exact = (
            self.term.block_at(points, self._slots(points)).times(self._columns[:, 0])
            for points in (mesh(sides), middles)
        )
        between = g.reshape([len(side) for side in sides])
        for axis in range(len(sides)):
            between = (np.delete(between, 0, axis) + np.delete(between, -1, axis)) / 2
        seen = ~self._outside(middles)
        errors = np.abs(between.ravel() - exact)[seen]
        return not seen.any() or bool(errors.max() <= _FOLLOWS * np.ptp(exact[seen]) + 1e-12)

    def read_points(self, at: Sequence[Any]) -> list[Floats]:
        variables = self.smooth.variables
        if not 0 < len(at) <= limits.CURVE_POINTS:
            raise LimitError("too_many_points", f"`at` takes 1 to {limits.CURVE_POINTS:,} points.")
        rows = [point if isinstance(point, list | tuple | np.ndarray) else [point] for point in at]
        if {len(row) for row in rows} != {len(variables)}:
            raise DataError(
                "invalid_points",
                f"Each point of {quoted(self.name)} needs {len(variables)} value(s).",
            )
        points = [
            self.fitted.schema.read_points(variable, as_column("at", cells))
            for variable, cells in zip(variables, zip(*rows, strict=True), strict=True)
        ]
        if not (usable := (np.abs(points) < LARGEST).all(axis=0)).all():
            raise DataError(
                "not_finite", f"Point {usable.argmin()} of `at` is missing or not finite."
            )
        if self.term.extrapolation == "error" and (outside := self._outside(points)).any():
            raise DataError(
                "extrapolation", f"Point {outside.argmax()} of `at` is outside the fitted range."
            )
        return points

    def _slots(self, points: list[Floats]) -> Ints | None:
        return None if self.term.slots is None else np.full(len(points[0]), self.slot)

    def _outside(self, points: list[Floats]) -> Any:
        return self.term.outside_at(points, self._slots(points))

    def _rows(self, points: list[Floats], slope: bool = False) -> Floats:
        return self.term.block_at(points, self._slots(points), slope).times(self._columns)

    def values(self, points: list[Floats], slope: bool = False) -> tuple[Floats, Floats]:
        """ĝ, or its derivative, and the standard error."""
        found = []
        for start in range(0, len(points[0]), _CHUNK):
            rows = self._rows([z[start : start + _CHUNK] for z in points], slope)
            found.append([rows[:, 0], row_squares(rows[:, 1:])])
        values, variances = np.concatenate(found, axis=1)
        return values, np.sqrt(variances + self.variance_beyond(points, slope))

    def variance_beyond(self, points: list[Floats], slope: bool = False) -> Floats:
        """What extrapolation adds to the variance of ĝ, or of its derivative."""
        outside = self._outside(points)
        if self.term.widens and outside.any():
            return self._beyond.variance(points, outside, slope)
        return np.zeros(len(outside))

    @cached_property
    def _beyond(self) -> Beyond:
        follows_tangent = self.term.extrapolation == "linear"
        return Beyond.of(self.reach, self.term.cyclic, self._rows, self._outside, follows_tangent)

    def with_bands(self, points: list[Floats], level: float) -> Grid:
        uncertainty = self.fitted.uncertainty
        pointwise = simultaneous = None
        if uncertainty:
            whole = self.grid_points()
            seen = np.flatnonzero(~self._outside(whole))
            seen = seen[:: 1 + len(seen) // (_BAND_POINTS + 1)]
            rows = self._rows([z[seen] for z in whole])[:, 1:] if len(seen) else np.zeros((0, 0))
            pointwise, simultaneous = (
                uncertainty.critical(level),
                uncertainty.simultaneous(rows, level, as_format_1=not self.term.widens),
            )
        g, errors = self.values(points)
        derivative: list[Any] = []
        if not self.smooth.is_joint:
            slopes, slope_errors = self.values(points, slope=True)
            derivative = [slopes.tolist(), *_band(slopes, slope_errors, pointwise)]
        return Grid(
            self.in_caller_units(points),
            g.tolist(),
            *_band(g, errors, pointwise),
            *_band(g, errors, simultaneous),
            self._outside(points).tolist(),
            *derivative,
        )


def _band(
    values: Floats, errors: Floats, critical: float | None
) -> tuple[list[Figure], list[Figure]]:
    if critical is None:
        return [None] * len(values), [None] * len(values)
    return (values - critical * errors).tolist(), (values + critical * errors).tolist()


def curves_of(spec: Spec, fitted: Fitted) -> list[FittedCurve]:
    return [
        FittedCurve(spec, fitted, label + name, number, index)
        for number, label in enumerate(fitted.predictor_labels(spec))
        for index, name in enumerate(fitted.predictor.design.curve_names)
    ]
