"""From a smooth in the formula to its term in the design, and the curves to be searched."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from plm import limits
from plm.arrays import Floats, Ints
from plm.data.rows import Rows
from plm.data.schema import Schema
from plm.errors import FitError, LimitError, quoted
from plm.smoothing.curve import Curve
from plm.smoothing.methods import Method
from plm.smoothing.plan_axis import Margin, cyclic_margin, open_margin
from plm.smoothing.plan_curve import CurvePlan, may_bend_axis
from plm.smoothing.plan_surface import SurfacePlan
from plm.smoothing.sizes import RESOLUTIONS
from plm.spec.spec import Spec
from plm.spec.terms import Smooth, Variable
from plm.terms.axis import Axis, histogram
from plm.terms.coding import Coding, has_term, reference_level
from plm.terms.extents import extent, extent_by_cell
from plm.terms.linear import Factor
from plm.terms.smooths import SmoothTerm


@dataclass(frozen=True)
class _Groups:
    """The rows of each of a smooth's curves."""

    names: tuple[str, ...]
    sizes: list[int]
    reach: Floats
    slots: Ints | None = None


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
        ranges = zip(smooth.variables, found.low.tolist(), found.high.tolist(), strict=True)
        margins = [self._margin(smooth, *each) for each in ranges]
        axes = tuple(margin.axis for margin in margins)
        seed = self.spec.options.seed
        plan: CurvePlan | SurfacePlan
        if smooth.is_joint:
            plan = SurfacePlan.of(self.rows, keys, axes, n, shape, method, resolution, seed)
        else:
            plan = CurvePlan.of(margins[0], shape, method, resolution, self._least_cells(n), seed)
        groups = self._groups(smooth, axes, n)
        rule = "wrap" if smooth.period else shape.extrapolation or "hold"
        by = smooth.by.key if smooth.by else None
        plans, unseen = [plan] * len(groups.names), []
        if isinstance(plan, CurvePlan) and plan.grid.cyclic:
            if by and groups.slots is not None:
                counts = histogram(self.rows, keys[0], axes[0], True, (by, len(groups.slots)))
                plans = [replace(plan, counts=own) for own in counts[groups.slots >= 0]]
            unseen = [(index, *gap) for index, own in enumerate(plans) for gap in own.gaps]
        term = SmoothTerm(
            groups.names, keys, plan.grid, groups.reach, rule, by, groups.slots, tuple(unseen)
        )

        centred = self._is_centred(smooth)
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
            curves.append(
                Curve(
                    name,
                    size,
                    plan.grid.constant,
                    free,
                    centred,
                    plan.ladders(most),
                    plan.warped(most),
                    np.concatenate([lacking, plan.reference(room)], axis=1),
                    plan.probe(groups.reach[0, :, index], groups.reach[1, :, index]),
                    may_be_straight=not stated and not shape.k_min,
                    climbs=method.is_open_ended(shape),
                    may_grow=method.is_open_ended(shape)
                    and most > 1.2 * plan.ks[-1]
                    and resolution + 1 < RESOLUTIONS,
                    zooms=partial(plan.zooms, most),
                    gaps=plan.gaps,
                )
            )
        return term, curves

    def _least_cells(self, n: int) -> int:
        """The cross-products of two smooths take the square of this, so several get fewer."""
        smooths = self.spec.formula.smooths
        if len(smooths) == 1 and not smooths[0].by:
            return 512 if n > 2_000 or not self.method.adapts else 256
        return 256

    def _margin(self, smooth: Smooth, variable: Variable, low: float, high: float) -> Margin:
        if high - low <= 1e-14 * max(abs(low), abs(high), 1e-80):
            raise FitError(
                "constant_z",
                f"Column {quoted(variable.name)} has only one value, so no curve can be fitted to "
                "it. Leave the smooth out.",
            )
        if smooth.period:
            return cyclic_margin(self.rows, variable, low, high, smooth.period)
        shape = self.spec.shape(smooth)
        may_bend = may_bend_axis(shape, self.method)
        return open_margin(self.rows, variable, low, high, shape.z_range, may_bend)

    def _groups(self, smooth: Smooth, axes: tuple[Axis, ...], n: int) -> _Groups:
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
        if self._shares_a_curve(smooth):
            has_curve[reference_level(by, self.schema, self.rows)] = False
        chosen = np.flatnonzero(has_curve)
        if len(chosen) > limits.CURVES:
            raise LimitError(
                "too_many_smooths",
                f"Column {quoted(by.name)} has {len(chosen):,} levels; `by` makes a curve for "
                f"each, and the limit is {limits.CURVES}.",
            )
        own_reach = np.array(
            [[each.low[chosen] for each in found], [each.high[chosen] for each in found]]
        )
        return _Groups(
            tuple(f"{smooth.name}:{by.name}[{levels[code]}]" for code in chosen),
            found[0].total[chosen].astype(int).tolist(),
            reach.repeat(len(chosen), axis=2)
            if smooth.period or self.spec.shape(smooth).z_range
            else own_reach,
            np.where(has_curve, has_curve.cumsum() - 1, -1),
        )

    def _shares_a_curve(self, smooth: Smooth) -> bool:
        """Whether another smooth of this z covers all rows, so that these are differences."""
        smooths = self.spec.formula.smooths
        earlier = smooths[: smooths.index(smooth)]
        return any(
            other.variables == smooth.variables
            and (other.by is None or (other in earlier and self.schema.is_category(other.by)))
            for other in smooths
        )

    def _is_centred(self, smooth: Smooth) -> bool:
        """A curve averages zero wherever another term carries its level."""
        if smooth.by is not None:
            return self.schema.is_category(smooth.by) or has_term(
                list(self.spec.formula.terms), smooth.by
            )
        first = next(other for other in self.spec.formula.smooths if other.by is None)
        return self.coding.spans_constant or smooth is not first
