"""From a smooth in the formula to its term in the design, and the curves to be searched."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from plm import limits
from plm.arrays import Floats, Ints
from plm.data.rows import Rows
from plm.data.schema import Schema
from plm.errors import FitError, LimitError, SpecError, quoted
from plm.smoothing.bases.candidates import Ladder
from plm.smoothing.curve import Curve
from plm.smoothing.methods import Method
from plm.smoothing.plan_axis import Margin, cyclic_margin, open_margin, to_scale
from plm.smoothing.plan_curve import CurvePlan, may_bend_axis
from plm.smoothing.plan_overlaps import Components, Overlaps, check_span, clear_of
from plm.smoothing.plan_surface import SurfacePlan
from plm.smoothing.plan_tensor import TensorPlan
from plm.smoothing.sizes import RESOLUTIONS
from plm.spec.declared import given
from plm.spec.spec import Spec
from plm.spec.terms import Smooth, Variable
from plm.terms.axis import Axis, histogram
from plm.terms.coding import Coding, reference_level
from plm.terms.extents import extent, extent_by_cell
from plm.terms.linear import Factor
from plm.terms.smooths import SmoothTerm

_DIRECTIONS = {None: 0, "increasing": 1, "decreasing": -1}


@dataclass(frozen=True)
class _Groups:
    """The rows of each of a smooth's curves."""

    names: tuple[str, ...]
    sizes: list[int]
    reach: Floats
    slots: Ints | None = None


def _up_to(ladders: tuple[Ladder, ...], k: float) -> tuple[Ladder, ...]:
    return tuple(ladder.up_to(k) for ladder in ladders)


@dataclass(frozen=True)
class Planner:
    spec: Spec
    schema: Schema
    rows: Rows
    coding: Coding
    method: Method

    def plan(self, smooth: Smooth, resolution: int) -> tuple[SmoothTerm, list[Curve]]:
        shape, method = self.spec.shape(smooth), self.method
        keys = tuple(variable.key for variable in smooth.variables)
        n, found = extent(self.rows, tuple((key,) for key in keys))
        ranges = zip(found.low.tolist(), found.high.tolist(), strict=True)
        margins = [
            self._margin(smooth, variable, period, *ends)
            for variable, period, ends in zip(smooth.variables, smooth.periods, ranges, strict=True)
        ]
        axes = tuple(margin.axis for margin in margins)
        overlaps = Overlaps(smooth, self.spec.formula, self.schema)
        if not (smooth.period or self.rows.is_fold):
            check_span(smooth, overlaps.shorter_periods, axes[0])
        plan = self._plan(smooth, margins, overlaps.components, n, resolution)
        groups = self._groups(smooth, axes, n, overlaps.is_difference)
        rule = "wrap" if smooth.period and not smooth.is_joint else shape.extrapolation or "hold"
        by = smooth.by.key if smooth.by else None
        plans, unseen = [plan] * len(groups.names), []
        if isinstance(plan, CurvePlan) and plan.grid.cyclic:
            if by and groups.slots is not None:
                counts = histogram(self.rows, keys[0], axes[0], True, (by, len(groups.slots)))
                plans = [replace(plan, counts=own) for own in counts[groups.slots >= 0]]
            unseen = [(index, *gap) for index, own in enumerate(plans) for gap in own.gaps]
        term = SmoothTerm(
            groups.names,
            keys,
            plan.grid,
            groups.reach,
            rule,
            by,
            groups.slots,
            tuple(unseen),
            _DIRECTIONS[smooth.monotone],
        )

        centred = overlaps.is_centred(self.coding.spans_constant)
        free = (
            plan.grid.lines if centred else np.column_stack([plan.grid.constant, plan.grid.lines])
        )
        # The article's recipe has no constant or line of its own, but its tests need both.
        free, lacking = (free, free[:, :0]) if method.adapts else (free[:, :0], free)
        curves = []
        for index, (name, size, plan) in enumerate(
            zip(groups.names, groups.sizes, plans, strict=True)
        ):
            stated = shape.k is not None or not method.adapts
            spare = max(min(size, n - len(self.coding.kept) + 1), size // 4)
            searched = max(spare // method.rows_per_center, shape.k_min or 0)
            most = min(plan.most_centers, size if stated else searched)
            room = min(size // 4, (n - len(self.coding.kept)) // 4, plan.most_centers)
            ladders = plan.ladders(most)
            warped: Callable[[float], tuple[Ladder, ...]] = partial(plan.warped, most)
            if isinstance(plan, CurvePlan) and (periods := overlaps.shorter_periods):
                ladders = clear_of(periods, plan.grid, ladders)
                warped = partial(_up_to, clear_of(periods, plan.grid, warped(most)))
            curves.append(
                Curve(
                    name,
                    size,
                    plan.grid.constant,
                    free,
                    centred,
                    ladders,
                    warped,
                    np.concatenate([lacking, plan.reference(room)], axis=1),
                    plan.probe(groups.reach[0, :, index], groups.reach[1, :, index]),
                    may_be_straight=not stated and not shape.k_min,
                    climbs=method.is_open_ended(shape),
                    may_grow=method.is_open_ended(shape)
                    and most > 1.2 * plan.ks[-1]
                    and resolution + 1 < RESOLUTIONS,
                    zooms=partial(plan.zooms, most),
                    gaps=plan.gaps,
                    is_coarse=isinstance(plan, SurfacePlan),
                )
            )
        return term, curves

    def _plan(
        self, smooth: Smooth, margins: list[Margin], components: Components, n: int, resolution: int
    ) -> CurvePlan | SurfacePlan | TensorPlan:
        shape, method, seed = self.spec.shape(smooth), self.method, self.spec.options.seed
        keys = tuple(variable.key for variable in smooth.variables)
        if not smooth.is_joint:
            plan = CurvePlan.of(margins[0], shape, method, resolution, self._least_cells(n), seed)
            return replace(plan, is_monotone=bool(smooth.monotone))
        if not smooth.period and len(components) == 2 ** len(keys) - 1:
            if may_bend_axis(shape, method):
                margins = to_scale(self.rows, smooth.variables, margins)
            return SurfacePlan.of(self.rows, keys, margins, n, shape, method, resolution, seed)
        for name, value in given(smooth.own).items():
            if name in ("basis", "centers", "m0", "sigma") and value != "auto":
                raise SpecError(
                    "conflicting_options",
                    f"`{name}={value}` does not apply to {smooth.name}: beside a smooth of one of "
                    "its variables it is an interaction, which has no centres.",
                )
        return TensorPlan.of(self.rows, keys, margins, components, n, shape, method, resolution)

    def _least_cells(self, n: int) -> int:
        """The cross-products of two smooths take the square of this, as do sums by group."""
        smooths = self.spec.formula.smooths
        if len(smooths) == 1 and not (smooths[0].by or self.spec.formula.groupings):
            return 512 if n > 2_000 or not self.method.adapts else 256
        return 256

    def _margin(
        self, smooth: Smooth, variable: Variable, period: float | None, low: float, high: float
    ) -> Margin:
        if high - low <= 1e-14 * max(abs(low), abs(high), 1e-80):
            raise FitError(
                "constant_z",
                f"Column {quoted(variable.name)} has only one value, so no curve can be fitted to "
                "it. Leave the smooth out.",
            )
        if period:
            return cyclic_margin(self.rows, variable, low, high, period)
        shape = self.spec.shape(smooth)
        may_bend = may_bend_axis(shape, self.method)
        return open_margin(self.rows, variable, low, high, shape.z_range, may_bend)

    def _groups(
        self, smooth: Smooth, axes: tuple[Axis, ...], n: int, are_differences: bool
    ) -> _Groups:
        by = smooth.by
        reach = np.array([[axis.low for axis in axes], [axis.high for axis in axes]])[:, :, None]
        if by is None or not self.schema.is_category(by):
            return _Groups((f"{smooth.name}:{by.name}" if by else smooth.name,), [n], reach)
        levels = self.schema.levels[by.key]
        found = [
            extent_by_cell(self.rows, Factor((by.key,), (len(levels),), (z.key,)))
            for z in smooth.variables
        ]
        has_curve = found[0].total > 0
        if self.rows.is_fold:
            has_curve &= np.all([each.high > each.low for each in found], axis=0)
        if are_differences:
            has_curve[reference_level(by, self.schema, self.rows)] = False
        chosen = np.flatnonzero(has_curve)
        if len(chosen) > limits.CURVES:
            raise LimitError(
                "too_many_smooths",
                f"Column {quoted(by.name)} has {len(chosen):,} levels; `by` makes a curve for "
                f"each, and the limit is {limits.CURVES}.",
            )
        whole = [bool(period or self.spec.shape(smooth).z_range) for period in smooth.periods]
        own_reach = np.array(
            [[each.low[chosen] for each in found], [each.high[chosen] for each in found]]
        )
        return _Groups(
            tuple(f"{smooth.name}:{by.name}[{levels[code]}]" for code in chosen),
            found[0].total[chosen].astype(int).tolist(),
            np.where(np.array(whole)[:, None], reach, own_reach),
            np.where(has_curve, has_curve.cumsum() - 1, -1),
        )
