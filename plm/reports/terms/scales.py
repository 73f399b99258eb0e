"""The axes of a smooth's picture: numbers, dates or times, and what the effect is on."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, num2date
from matplotlib.ticker import Formatter, MaxNLocator

from plm.arrays import Floats
from plm.columns import meaning
from plm.reports import glossary
from plm.reports.formatting import number
from plm.results import Bins, Diagnostics, ModelDocument, PartialResiduals, SmoothDocument

_DAY = "{0.day} {0:%b %Y}"
_DATE_FORMS = (
    (365, "{0:%Y}", ""),
    (28, "{0:%b}", "{0:%Y}"),
    (0.99, "{0.day} {0:%b}", "{0:%Y}"),
    (0.99 / 1440, "{0:%H:%M}", _DAY),
    (0.99 / 86_400, "{0:%H:%M:%S}", _DAY),
    (0, "{0:%S.%f}", "{0:%H:%M}"),
)
"""The least step in days, and the two lines of a tick."""


def effect_label(model: ModelDocument, smooth: SmoothDocument) -> str:
    by = smooth.name.partition(f"s({', '.join(smooth.variables)}")[2].partition("):")[2]
    is_slope = by and not by.endswith("]")
    return f"Effect {f'of {by} ' if is_slope else ''}on {glossary.scale(model)}"


def rows_of(
    smooth: SmoothDocument, diagnostics: Diagnostics | None
) -> PartialResiduals | Bins | None:
    """The sampled rows where there are some, and otherwise the bins."""
    if diagnostics and diagnostics.sample:
        return diagnostics.sample.partial.get(smooth.name)
    bins = diagnostics.bins.partial.get(smooth.name) if diagnostics and diagnostics.bins else None
    return bins if bins and bins.rows else None


def positions(points: Sequence[Any]) -> Floats:
    """Dates in days since 1970, which is matplotlib's count too, and times of day in hours."""
    return np.array([meaning(each)[1] if isinstance(each, str) else each for each in points], float)


def set_ticks(axis: Axis, points: Sequence[Any]) -> None:
    """Dates and times of day are labelled as such."""
    kind = meaning(points[0])[0] if isinstance(points[0], str) else "number"
    if kind == "date":
        axis.set_major_locator(AutoDateLocator(minticks=3, maxticks=6))  # type: ignore[no-untyped-call]
        axis.set_major_formatter(_Dates())
    elif kind == "time":
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 3, 4, 6, 10]))
        axis.set_major_formatter(
            lambda hours, _: "{:02}:{:02}".format(*divmod(round(hours * 60), 60))
        )


def value_text(point: float | str, among: Sequence[Any]) -> str:
    """One of a grid's values, with no time of day where the grid spans weeks."""
    if not isinstance(point, str):
        return number(point, 3)
    is_long = meaning(point)[0] == "date" and np.ptp(positions(among)) > 14
    return point[:10] if is_long else point.replace("T", " ")


class _Dates(Formatter):
    """As fine as the step between ticks. A second line gives the year or day where it changes."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{_moment(x):%Y-%m-%d %H:%M}"

    def format_ticks(self, values: list[float]) -> list[str]:
        step = min(np.diff(values), default=1)
        fine, coarse = next(forms for least, *forms in _DATE_FORMS if step >= least)
        moments = list(map(_moment, values))
        wider = [coarse.format(each) for each in moments]
        return [
            fine.format(each) + (f"\n{own}" if own != before else "")
            for each, own, before in zip(moments, wider, ["", *wider], strict=False)
        ]


def _moment(days: float) -> datetime:
    return num2date(days)  # type: ignore[no-any-return,no-untyped-call]
