"""Each row's effect, and its gradient in the coefficients of each block of the design."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plm.arrays import Bools, Floats
from plm.data.rows import Frame
from plm.inference.fitted import Fitted
from plm.model.curves import FittedCurve, curves_of
from plm.spec.spec import Spec
from plm.terms.blocks import Block, Dense, Local
from plm.terms.linear import Factor, Values, product
from plm.terms.smooths import SmoothTerm

_PLACE_STEP = 1e-7
"""For a smooth's slope, as a share of its axis."""
_ETA_STEP = 1e-5

Key = tuple[str, int]
"""A block of the `design` or of a `group`'s effects, or a curve's error `beyond` its range."""
Piece = tuple[Key, Block, Floats]
"""A block, and what multiplies each of its rows."""


@dataclass(frozen=True)
class RowEffects:
    values: Floats
    """Outcomes × n."""
    pieces: list[Piece]
    """Their multipliers are outcomes × predictors × n."""
    extra: Floats
    """The gradient in the family's own parameters: outcomes × parameters × n."""

    def __sub__(self, other: "RowEffects") -> "RowEffects":
        opposite = [(key, block, -times) for key, block, times in other.pieces]
        return RowEffects(
            self.values - other.values, self.pieces + opposite, self.extra - other.extra
        )


@dataclass(frozen=True)
class Response:
    """The mean of one fit: its expected value, its event's probability, or each class's."""

    spec: Spec
    fitted: Fitted

    @property
    def outcomes(self) -> list[str | None]:
        if self.spec.member:
            return [str(self.spec.member.level)]
        classes = self.fitted.classes(self.spec)
        return [*classes[1 if len(classes) == 2 else 0 :]] or [None]

    @cached_property
    def curves(self) -> list[FittedCurve]:
        return curves_of(self.spec, self.fitted)

    def level(self, frame: Frame) -> RowEffects:
        """μ, whose gradient is J·x for J = ∂μ/∂η."""
        predictor = self.fitted.predictor
        blocks = predictor.design.blocks(frame)
        eta = predictor.eta(frame, blocks)
        mean = np.atleast_2d(self.fitted.family.mean(eta, predictor.extra))[-len(self.outcomes) :]
        return self._with_gradient(mean, frame, blocks, self._jacobian(eta), [])

    def slope(self, frame: Frame, slopes: Values) -> RowEffects:
        """J·η′, whose gradient is J′·x + J·x′. `slopes` are those of the frame's variables."""
        predictor = self.fitted.predictor
        blocks, moving = predictor.design.blocks(frame), list(self._moving(frame, slopes))
        eta = predictor.eta(frame, blocks)
        rise = np.zeros_like(eta) + sum(slopes.get(key, 0) for key in predictor.design.offsets)
        for (kind, number), block, times in moving:
            if kind == "design":
                rise += [times * block.times(tables[number]) for tables in predictor.tables]
            elif kind == "group":
                rise += times * block.times(predictor.groups[number].values)
        size = np.abs(rise).max(axis=0)
        step = _ETA_STEP * rise / np.where(size > 0, size, 1.0)
        bend = (self._jacobian(eta + step) - self._jacobian(eta - step)) * (size / (2 * _ETA_STEP))
        jacobian = self._jacobian(eta)[:, : len(eta)]
        pieces = [(key, block, jacobian * times) for key, block, times in moving]
        return self._with_gradient((jacobian * rise).sum(axis=1), frame, blocks, bend, pieces)

    def _jacobian(self, eta: Floats) -> Floats:
        found = self.fitted.family.mean_gradient(eta, self.fitted.predictor.extra)
        return found[-len(self.outcomes) :]

    def _with_gradient(
        self, values: Floats, frame: Frame, blocks: list[Block], times: Floats, more: list[Piece]
    ) -> RowEffects:
        count = len(self.fitted.predictor.layouts)
        keyed: list[tuple[Key, Block]] = [(("design", i), block) for i, block in enumerate(blocks)]
        for number, block in enumerate(self.fitted.predictor.group_blocks(frame)):
            keyed.append((("group", number), block))
        for term in self.fitted.predictor.design.smooths:
            keyed += self._beyond(term, frame.values)
        pieces = [(key, block, times[:, :count]) for key, block in keyed]
        return RowEffects(values, pieces + more, times[:, count:])

    def _beyond(self, term: SmoothTerm, values: Values) -> Iterator[tuple[Key, Block]]:
        """Rows past the same end of a curve share one error. So do those in its holes."""
        if not (outside := term.outside(values)).any():
            return
        slots = term.slots_of(values)
        for number, curve in enumerate(self.curves):
            rows = outside if slots is None else outside & (slots == curve.slot)
            if curve.term is term and rows.any():
                z, errors = np.array([values[key] for key in term.variables]), np.zeros(len(rows))
                errors[rows] = np.sqrt(curve.variance_beyond(list(z[:, rows])))
                errors *= values[term.by] if term.by and slots is None else 1.0
                low, high = curve.reach[:, :, None]
                side = np.select([(z < low).any(axis=0), (z > high).any(axis=0)], [0, 1], 2)
                yield ("beyond", number), Local(side, errors[None], 3, (0,))

    def _moving(self, frame: Frame, slopes: Values) -> Iterator[Piece]:
        """x′, as a sum of blocks."""
        design, values, ones = self.fitted.predictor.design, frame.values, np.ones(len(frame))
        linear = design.linear
        rises = np.zeros((1 + len(linear.products), len(frame)))
        for row, keys in enumerate(linear.products, 1):
            rises[row] = _product_slope(values, slopes, keys)
        if linear.whitener is not None:
            rises[1:] = linear.whitener.T @ rises[1:]
        yield ("design", 0), Dense(rises), ones
        for number, factor in enumerate(linear.factors, 1):
            yield from _factor_slope(("design", number), factor, values, slopes)
        for number, effects in enumerate(self.fitted.predictor.groups):
            yield from _factor_slope(("group", number), effects.factor, values, slopes)
        for number, term in enumerate(design.smooths, design.linear_blocks):
            yield from self._smooth_slope(("design", number), term, values, slopes)

    def _smooth_slope(
        self, key: Key, term: SmoothTerm, values: Values, slopes: Values
    ) -> Iterator[Piece]:
        if term.by and term.by in slopes:
            unit = {**values, term.by: np.ones_like(slopes[term.by])}
            for own, block in [(key, term.block(unit)), *self._beyond(term, unit)]:
                yield own, block, slopes[term.by]
        for axis, variable in enumerate(term.variables):
            if variable not in slopes:
                continue
            below, above, is_past = _neighbours(term, axis, values)
            times = np.where(above > below, slopes[variable] / (above - below), 0.0)
            for z, signed in ((above, times), (below, -times)):
                moved = {**values, variable: z}
                yield key, term.block(moved), signed
                yield from ((*each, signed * is_past) for each in self._beyond(term, moved))


def _product_slope(values: Values, slopes: Values, keys: tuple[str, ...]) -> Floats | float:
    return sum(
        product({other: slopes[key] if other == key else values[other] for other in keys}, keys)
        for key in keys
        if key in slopes
    )


def _factor_slope(key: Key, factor: Factor, values: Values, slopes: Values) -> Iterator[Piece]:
    if isinstance(rise := _product_slope(values, slopes, factor.numbers), np.ndarray):
        yield key, Local(factor.cells(values), np.ones((1, len(rise))), factor.size, (0,)), rise


def _neighbours(term: SmoothTerm, axis: int, values: Values) -> tuple[Floats, Floats, Bools]:
    """Points just below and above each row, and whether it is past the curve's range.

    They stay on the row's side of each end, where a curve that is held flat has a corner.
    """
    z, slots = values[term.variables[axis]], term.slots_of(values)
    step = np.maximum(_PLACE_STEP / term.grid.axes[axis].slope(z), 4 * np.spacing(np.abs(z)))
    if term.cyclic[axis]:
        return z - step, z + step, np.zeros(len(z), dtype=bool)
    low, high = term.reach[:, axis, 0 if slots is None else slots]
    below = np.where(z < low, z - step, np.where(z > high, z, np.maximum(z - step, low)))
    above = np.where(z > high, z + step, np.where(z < low, z, np.minimum(z + step, high)))
    return below, above, (z < low) | (z > high)
