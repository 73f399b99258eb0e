"""The bounded sample of residuals that plots are drawn from."""

import math

import numpy as np

from plm.arrays import Floats
from plm.data.rows import Frame, Rows
from plm.inference.residuals import Residuals
from plm.model.curves import FittedCurve
from plm.results import PartialResiduals, ResidualSample

SAMPLE_SIZE = 1_000
_GOLDEN = (5**0.5 - 1) / 2


def sample_rows(rows: Rows, n: int) -> Frame:
    """At most `SAMPLE_SIZE` rows, spread evenly over the input whatever its parts."""
    count = rows.n_input if n <= SAMPLE_SIZE else SAMPLE_SIZE * rows.n_input // n
    # Multiples of the golden ratio never fall in step with a cycle in the data.
    wanted = (
        None
        if count >= rows.n_input
        else np.unique((np.arange(count) * _GOLDEN % 1 * rows.n_input).astype(np.intp))
    )

    def each(part: Frame) -> Frame:
        positions = part.positions
        if wanted is None:
            return part.take(np.arange(len(part)))
        if isinstance(positions, range):
            return part.take(
                wanted[(wanted >= positions.start) & (wanted < positions.stop)] - positions.start
            )
        return part.take(np.flatnonzero(np.isin(positions, wanted)))

    parts = list(rows.map(each))
    values = {
        key: np.concatenate([part.values[key] for part in parts])[:SAMPLE_SIZE]
        for key in parts[0].values
    }
    return Frame(values, np.concatenate([part.positions for part in parts])[:SAMPLE_SIZE])


def _rounded(values: Floats) -> Floats:
    """To about a thousandth of their range: enough for a plot, but not the caller's values."""
    spread = float(np.ptp(values)) if len(values) else 0.0
    return (
        np.round(values, 3 - math.floor(math.log10(spread))) if 1e-200 < spread < 1e200 else values
    )


def residual_sample(
    frame: Frame, residuals: Residuals, curves: list[FittedCurve], mean_weight: float
) -> ResidualSample:
    frame = frame.take(np.argsort(residuals.on(frame).eta[0], kind="stable"))
    chunk, family = residuals.on(frame), residuals.family
    fitted = np.atleast_2d(family.mean(chunk.eta, residuals.predictor.extra))[-1]
    partial = {}
    for curve in curves:
        term = curve.term
        if term.by and term.slots is None:
            continue  # A varying coefficient is not on the scale of the residuals.
        own = (
            np.ones(len(frame), dtype=bool)
            if term.slots is None
            else term.slots[frame.values[term.by or ""]] == curve.slot
        )
        if own.any():
            points = [frame.values[key][own] for key in term.variables]
            values = curve.values(points)[0] + chunk.working[own]
            if period := curve.smooth.period:
                points = [term.grid.axes[0].low + points[0] % period]
            partial[curve.name] = PartialResiduals(
                curve.in_caller_units([_rounded(z) for z in points]), _rounded(values).tolist()
            )
    scale = math.sqrt(mean_weight) if family.has_scale else 1.0
    return ResidualSample(
        _rounded(fitted).tolist(), _rounded(chunk.pearson / scale).tolist(), partial
    )
