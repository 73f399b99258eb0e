"""Times with a zone and times without one, put on one scale.

A column is counted in UTC if its training times had a zone, or `timezone` gave them one. Any
other column is counted as its clocks read.
"""

import datetime as dt
from collections.abc import Sequence
from contextlib import suppress
from zoneinfo import ZoneInfo

import numpy as np

from plm.arrays import Array, Bools, Floats
from plm.columns import Column, Text, cell_text
from plm.errors import DataError, quoted
from plm.spec.options import zone_names

UNKNOWN = ""
"""The zone of times that have only an offset, which says nothing of other seasons."""
CLOCK, DAY = "(clock)", "(day)"
"""In place of a zone: a time that has none, and a date with no time at all."""

_QUARTERS = 96  # Clocks change on a quarter of an hour.
_EPOCH = dt.datetime(1970, 1, 1)


def zones_in(column: Column) -> frozenset[str]:
    if isinstance(column, Text):
        cells = zip(column.labels, column.meanings, column.counts, strict=False)
        return frozenset(_zone_of(label) for label, (kind, _), n in cells if n and kind == "date")
    if column.dtype.kind != "M":
        return frozenset()
    if zone := dict(column.dtype.metadata or ()).get("zone"):
        return frozenset([zone if zone in zone_names() else UNKNOWN])
    return frozenset([CLOCK if (column > column.astype("M8[D]")).any() else DAY])


def home_zone(zones: frozenset[str], timezone: str | None) -> str | None:
    """The zone in which a column's bare times are read, or `None` unless it is counted in UTC."""
    if zones <= {DAY} or (zones <= {DAY, CLOCK} and not timezone):
        return None
    return timezone or (min(zones) if len(zones) == 1 else UNKNOWN)


def on_one_scale(
    name: str,
    column: Column,
    days: Floats,
    home: str | None,
    timezone: str | None,
    positions: Sequence[int] | Array,
) -> Floats:
    """`days`, in which a bare time was taken as it reads, on the scale of a column with `home`."""
    in_utc, zone = home is not None, timezone or home
    if zone == "UTC":
        return days
    if not (other := (_has_zone(column) != in_utc) & ~np.isnan(days)).any():
        return days
    if not zone:
        row = int(other.argmax())
        problem = "no zone, and other times" if in_utc else "a zone, and the training times"
        raise DataError(
            "ambiguous_time",
            f"Column {quoted(name)}, row {positions[row]}: {quoted(cell_text(column, row))} has "
            f"{problem} of the column {'have one' if in_utc else 'had none'}. Set `timezone` to "
            "the zone of the times that have none, such as `Europe/Berlin` or `UTC`.",
        )
    offsets = offsets_of(days[other], ZoneInfo(zone), in_utc)
    moved = days.copy()
    moved[other] += -offsets if in_utc else offsets
    return moved


def offsets_of(days: Floats, zone: ZoneInfo, is_local: bool) -> Floats:
    """`_offset` at each time. Only a day on which the clocks change is looked at by the quarter."""

    def at(quarters: Floats) -> Floats:
        distinct, index = np.unique(quarters, return_inverse=True)
        return np.array([_offset(each, zone, is_local) for each in distinct.tolist()])[index]

    quarters = np.floor(days * _QUARTERS + 1e-6)
    whole, index = np.unique(np.floor(quarters / _QUARTERS), return_inverse=True)
    first, last = at(whole * _QUARTERS), at((whole + 1) * _QUARTERS)
    offsets, changing = first[index], (first != last)[index]
    offsets[changing] = at(quarters[changing])
    return offsets


def _zone_of(label: str) -> str:
    clock = label.strip()[11:]
    if clock.endswith(("Z", "+00:00", "+0000", "+00")):
        return "UTC"
    return UNKNOWN if "+" in clock or "-" in clock else CLOCK if clock.strip("0:.") else DAY


def _has_zone(column: Column) -> Bools:
    if isinstance(column, Text):
        zoned = [_zone_of(label) not in (CLOCK, DAY) for label in column.labels]
        return np.array([*zoned, False])[column.codes]
    return np.full(len(column), "zone" in (column.dtype.metadata or {}))


def _offset(quarter: float, zone: ZoneInfo, is_local: bool) -> float:
    """How many days the zone's clocks are ahead of UTC. A repeated hour is taken as the first."""
    with suppress(OverflowError):
        moment = (_EPOCH + dt.timedelta(minutes=15 * quarter)).replace(tzinfo=zone)
        offset = (moment if is_local else zone.fromutc(moment)).utcoffset()
        return (offset or dt.timedelta()) / dt.timedelta(days=1)
    return 0.0
