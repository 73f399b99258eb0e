"""The axes of a smooth's picture: numbers, dates or times, and what the effect is on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from plm.arrays import Floats
from plm.columns import meaning
from plm.reports import glossary
from plm.results import ModelDocument, SmoothDocument


def effect_label(model: ModelDocument, smooth: SmoothDocument) -> str:
    by = smooth.name.partition(f"s({', '.join(smooth.variables)}):")[2]
    is_slope = by and not by.endswith("]")
    return f"Effect {f'of {by} ' if is_slope else ''}on {glossary.scale(model)}"


def positions(points: Sequence[Any]) -> Floats:
    """Dates in days since 1970, which is matplotlib's count too, and times of day in hours."""
    return np.array([meaning(each)[1] if isinstance(each, str) else each for each in points], float)


def set_ticks(axis: Axis, points: Sequence[Any]) -> None:
    kind = meaning(points[0])[0] if isinstance(points[0], str) else "number"
    if kind == "date":
        locator = AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    elif kind == "time":
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 3, 4, 6, 10]))
        axis.set_major_formatter(
            lambda hours, _: "{:02}:{:02}".format(*divmod(round(hours * 60), 60))
        )
    else:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
