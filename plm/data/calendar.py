"""The parts of a date, and comparisons with one, as the column's own clocks read."""

import datetime as dt
import re
from collections.abc import Callable, Sequence
from zoneinfo import ZoneInfo

import numpy as np

from plm.arrays import Array, Floats, Ints
from plm.columns import Column, Text, cell_text, meaning
from plm.data.zones import offsets_of
from plm.errors import DataError, quoted
from plm.spec.expressions import TESTS, DatePart, Reading, TimeTest
from plm.spec.options import zone_names

_DAY = 86_400
_OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)?$")


def _counted_in(unit: str, seconds: Ints) -> Ints:
    return (seconds // _DAY).astype("M8[D]").astype(f"M8[{unit}]").astype(np.int64)


_PARTS: dict[str, Callable[[Ints], Ints]] = {
    "hour": lambda seconds: seconds // 3600 % 24,
    "weekday": lambda seconds: (seconds // _DAY + 3) % 7 + 1,  # 1970 began on a Thursday.
    "month": lambda seconds: _counted_in("M", seconds) % 12 + 1,
    "year": lambda seconds: _counted_in("Y", seconds) + 1970,
}


def check_kind(leaf: Reading, kind: str) -> None:
    if isinstance(leaf, TimeTest):
        wanted = [meaning(leaf.moment)[0]]
    else:
        wanted = ["date", "time"] if leaf == DatePart(leaf.name, "hour") else ["date"]
    if kind not in wanted:
        example = "dates such as 2024-01-31 13:45" if "date" in wanted else "times such as 13:45"
        raise DataError(
            "not_a_date", f"Column {quoted(leaf.name)} must hold {example}, for {quoted(leaf)}."
        )


def read(leaf: Reading, values: Floats, kind: str) -> Floats:
    """A part or a test of dates in days, or of times of day in hours."""
    seconds = _seconds(values, kind)
    if isinstance(leaf, TimeTest):
        return np.asarray(TESTS[leaf.operator](seconds, _seconds(meaning(leaf.moment)[1], kind)))
    assert isinstance(leaf, DatePart)
    known = np.isfinite(seconds)
    whole = np.floor(np.where(known, seconds, 0)).astype(np.int64)
    return np.where(known, _PARTS[leaf.part](whole), np.nan)


def _seconds(values: Floats | float, kind: str) -> Floats:
    """To the millisecond, so that rounding cannot leave 09:00 just short of the hour."""
    return np.round(np.asarray(values, dtype=np.float64) * (_DAY if kind == "date" else 3600), 3)


def on_clocks(
    name: str, column: Column, days: Floats, zone: str | None, positions: Sequence[int] | Array
) -> Floats:
    """Days in UTC as the clocks of `zone` read, or without one by each time's own offset."""
    if zone == "UTC":
        return days
    if zone:
        known, moved = ~np.isnan(days), days.copy()
        moved[known] += offsets_of(days[known], ZoneInfo(zone), is_local=False)
        return moved
    if isinstance(column, Text):
        labels = zip(column.labels, column.meanings, strict=False)
        own = [_written_offset(label) if kind == "date" else 0.0 for label, (kind, _) in labels]
        moved = days + np.array([*own, 0.0])[column.codes]
    else:
        declared = dict(column.dtype.metadata or ()).get("zone", "")
        if declared != "UTC" and declared in zone_names():
            return on_clocks(name, column, days, declared, positions)
        found = _OFFSET.search(declared)
        minutes = int(f"{found[1]}1") * (60 * int(found[2]) + int(found[3] or 0)) if found else None
        moved = days + (np.nan if minutes is None else minutes / 1440)
    if (unknown := np.isnan(moved) & ~np.isnan(days)).any():
        row = int(unknown.argmax())
        raise DataError(
            "ambiguous_time",
            f"Column {quoted(name)}, row {positions[row]}: {quoted(cell_text(column, row))} does "
            "not say what the local clocks read, and the column has no named zone. Set `timezone` "
            "to that of the clocks, such as `Europe/Berlin`.",
        )
    return moved


def _written_offset(label: str) -> float:
    """In days. Among local times, one that ends in Z has lost its place's offset."""
    offset = dt.datetime.fromisoformat(label.strip()).utcoffset()
    return np.nan if offset is None or "Z" in label else offset / dt.timedelta(days=1)
