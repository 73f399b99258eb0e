"""The document that plots are drawn from."""

from dataclasses import replace

import numpy as np

from plm.inference.fitted import Fitted
from plm.model.curves import FittedCurve, curves_of
from plm.results import ModelDocument, SmoothDocument
from plm.spec.spec import Spec

_PROBES, _MOST_POINTS = 4_000, 1_200
_VISIBLE = 0.01
"""Of a curve's height."""


@np.errstate(all="ignore")
def with_fine_grids(spec: Spec, fitted: Fitted, document: ModelDocument) -> ModelDocument:
    """More points for each curve whose bends the document's even grid would miss."""
    smooths = map(_refined, curves_of(spec, fitted), document.smooths)
    return replace(document, smooths=list(smooths))


def _refined(curve: FittedCurve, smooth: SmoothDocument) -> SmoothDocument:
    axis, *others = curve.term.grid.axes
    if others:
        return smooth
    (even,) = curve.grid_points(len(smooth.grid.g))
    z = axis.value(np.linspace(*axis.place(even[[0, -1]]), _PROBES)).clip(even[0], even[-1])
    g = curve.values([z])[0]
    height = np.ptp(g)
    if not np.abs(np.interp(z, even, smooth.grid.g) - g).max() > _VISIBLE * height > 0:
        return smooth
    # The new points lie at equal distances along the drawn line.
    steps = np.hypot(np.diff(z) / np.ptp(z), np.diff(g) / height)
    along = np.append(0, steps.cumsum())
    count = min(int(100 * along[-1]), _MOST_POINTS)
    points = np.interp(np.linspace(0, along[-1], count), along, z)
    return replace(smooth, grid=curve.with_bands([np.union1d(even, points)], 0.95))
