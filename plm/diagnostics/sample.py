"""What the plots show of the rows: bins of their residuals and, on request, a sample."""

import math
from dataclasses import dataclass, replace

import numpy as np

from plm.arrays import Floats, Ints
from plm.columns import in_units, meaning
from plm.data.binning import LEAST_ROWS
from plm.data.rows import Frame, Rows
from plm.data.subsample import evenly_spaced
from plm.diagnostics import bins
from plm.diagnostics.bins import rounded
from plm.inference.fitted import Fitted
from plm.model.curves import FittedCurve, curves_of
from plm.noise.residuals import Residuals
from plm.results import Bins, Diagnostics, Influence, PartialResiduals, ResidualBins, ResidualSample
from plm.spec.spec import Spec

SAMPLE_SIZE = 1_000
_CHUNK = 2_500
_CLASS_ROWS = 30
"""In a classifier's bin. With fewer, a mean residual is mostly noise."""


def plotted_residuals(
    spec: Spec, fitted: Fitted, frame: Frame, residuals: Residuals, mean_weight: float
) -> tuple[ResidualBins | None, ResidualSample | None]:
    """The bins of the `frame`'s rows and, with `keep_sample`, some of the rows themselves."""
    if not fitted.family.has_residuals:
        return None, None
    curves = curves_of(spec, fitted)
    binned = _RowResiduals.of(frame, residuals, mean_weight).binned(curves)
    if not spec.options.keep_sample:
        return binned, None
    rows = Rows(lambda task: [task(frame)], len(frame), len(frame), dict)
    few = evenly_spaced(rows, len(frame), SAMPLE_SIZE) if len(frame) > SAMPLE_SIZE else frame
    return binned, _RowResiduals.of(few, residuals, mean_weight).sample(curves)


@dataclass(frozen=True)
class _RowResiduals:
    """The residuals of some rows. They leave only as `binned` or as `sample`."""

    frame: Frame
    fitted: Floats
    pearson: Floats
    working: Floats
    curvature: Floats
    has_classes: bool

    @classmethod
    def of(cls, frame: Frame, residuals: Residuals, mean_weight: float) -> "_RowResiduals":
        family, found = residuals.family, []
        for chunk in map(residuals.on, frame.chunks(_CHUNK)):
            mean = family.mean(chunk.eta, residuals.predictor.extra)
            found.append([np.atleast_2d(mean)[-1], chunk.pearson, chunk.working, chunk.curvature])
        fitted, pearson, working, curvature = np.concatenate(found, axis=1)
        scale = math.sqrt(mean_weight) if family.has_scale else 1.0
        return cls(frame, fitted, pearson / scale, working, curvature, family.has_classes)

    def binned(self, curves: list[FittedCurve]) -> ResidualBins | None:
        if (n := len(self.frame)) < LEAST_ROWS:
            return None
        least = _least(n, self.has_classes)
        partial = {}
        for curve in curves:
            own, points = self._rows_of(curve)
            if len(own) >= least and len(points) <= 2:
                partial[curve.name] = self._partial(curve, own, points, least)
        fitted = bins.by_fitted(self.fitted, self.pearson, least)
        return ResidualBins(n, fitted, bins.by_normal_quantile(self.pearson), partial)

    def sample(self, curves: list[FittedCurve]) -> ResidualSample:
        order = np.argsort(self.fitted, kind="stable")
        partial = {}
        for curve in curves:
            own, points = self._rows_of(curve)
            if len(own):
                within = np.argsort(self.fitted[own], kind="stable")
                values = curve.values(points)[0] + self.working[own]
                z = curve.in_caller_units([rounded(each[within]) for each in points])
                partial[curve.name] = PartialResiduals(z, rounded(values[within]).tolist())
        fitted, residuals = (rounded(each[order]).tolist() for each in (self.fitted, self.pearson))
        return ResidualSample(fitted, residuals, partial)

    def _rows_of(self, curve: FittedCurve) -> tuple[Ints, list[Floats]]:
        """The rows that belong to a curve, and their places on its picture."""
        term, values = curve.term, self.frame.values
        if term.by is None:
            own = np.arange(len(self.frame))
        elif term.slots is None:
            own = np.arange(0)  # A varying coefficient is not on the scale of the residuals.
        else:
            own = np.flatnonzero(term.slots[values[term.by]] == curve.slot)
        points = [values[key][own] for key in term.variables]
        for i, (axis, period) in enumerate(zip(term.grid.axes, curve.smooth.periods, strict=True)):
            if period:
                points[i] = axis.low + (points[i] - axis.low) % period
        return own, points

    def _partial(self, curve: FittedCurve, own: Ints, points: list[Floats], least: int) -> Bins:
        if len(points) == 2:
            centres, counts = bins.by_place(*points)
            return Bins(curve.in_caller_units(centres), counts.tolist())
        found = bins.by_variable(
            points[0], self.working[own], self.curvature[own], least, lambda z: curve.values([z])[0]
        )
        return replace(found, at=curve.in_caller_units([np.array(found.at)]) if found.at else [])


def _least(n: int, has_classes: bool) -> int:
    return max(LEAST_ROWS, min(n // 10, _CLASS_ROWS) if has_classes else 0)


def without_rows(diagnostics: Diagnostics) -> Diagnostics:
    """For a reader who may not see single rows: no sample, and no list of influential rows.

    A row's residual follows from its leverage and its Cook's distance. A model of format 1 has
    only a sample, so its bins are made from that.
    """
    influence, sample, binned = diagnostics.influence, diagnostics.sample, diagnostics.bins
    if influence.rows:
        influence = Influence(influence.max_leverage, reason="Single rows need a full key.")
    if binned is None and sample and len(sample.fitted) == len(sample.residuals) >= LEAST_ROWS:
        binned = _from_sample(sample, diagnostics.classification is not None)
    return replace(diagnostics, influence=influence, sample=None, bins=binned)


def _from_sample(sample: ResidualSample, has_classes: bool) -> ResidualBins:
    residuals = np.array(sample.residuals)
    least, partial = _least(len(residuals), has_classes), {}
    for name, rows in sample.partial.items():
        is_curve = len(rows.z) == len(rows.values) >= least and not isinstance(rows.z[0], list)
        # A classifier's partial residuals need weights, which the sample lacks.
        if is_curve and not has_classes:
            kind = meaning(rows.z[0])[0] if isinstance(rows.z[0], str) else "number"
            z = np.array([meaning(str(each))[1] for each in rows.z])
            found = bins.by_variable(z, np.array(rows.values), None, least, np.zeros_like)
            partial[name] = replace(found, at=in_units(np.array(found.at), kind))
    fitted = bins.by_fitted(np.array(sample.fitted), residuals, least)
    return ResidualBins(len(residuals), fitted, bins.by_normal_quantile(residuals), partial)
