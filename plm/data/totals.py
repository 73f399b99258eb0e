"""Rows that sum up other rows, told by their numbers.

Each column proposes sets of rows. A set is judged by the chance that rows of data would match
the sums so closely, in all the columns together.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from plm.arrays import Floats
from plm.columns import Column, Text, emptied
from plm.data.conventions import Conventions
from plm.spec.options import CellOptions

MOST_COLUMNS = 6
_SURE, _DOUBTFUL, _ODD = -6.0, -3.5, -2.3
"""Chances, as powers of ten: to leave rows out, to ask, and of a last row that looks different."""


class Totals(NamedTuple):
    rows: list[int]
    columns: list[str]
    """Those in which the numbers match."""
    is_sure: bool


class _Run(NamedTuple):
    """`row` sums up the rows of data from `start` to just before `stop`."""

    row: int
    start: int
    stop: int


@np.errstate(all="ignore")
def find_totals(
    columns: Mapping[str, Column],
    options: CellOptions,
    is_labelled: bool = False,
    is_odd: bool = False,
) -> Totals:
    """The likeliest set of totals, if any. Rows in `skip_rows` count as empty.

    The last row `is_labelled` if it opens with a word in a column that has no other, and `is_odd`
    if it has a gap in a full column, or a new label in a column of repeated ones.
    """
    count = max(map(len, columns.values()), default=0)
    if count < 3:
        return Totals([], [], False)
    skipped = options.skipped_rows(count)
    numbers: dict[str, Floats] = {}
    for name, column in columns.items():
        if len(numbers) < MOST_COLUMNS and (values := _numbers(column, options)) is not None:
            numbers[name] = np.asarray(emptied(values, np.array(skipped))) if skipped else values
    hint = 0.0 if count - 1 in skipped else _SURE if is_labelled else _ODD * is_odd
    proposals = {runs: name for name, values in numbers.items() for runs in _proposals(values)}
    if hint:
        for stop in (count - 1, count - 2):
            proposals[tuple(_Run(row, 0, stop) for row in range(stop, count))] = ""
    best: tuple[float, list[int], list[str]] = (_DOUBTFUL, [count - 1] * bool(hint == _SURE), [])
    for runs, proposer in proposals.items():
        rows = sorted(run.row for run in runs)
        prior = hint * (rows[-1] == count - 1)
        # A mean in only some columns may be an imputed value.
        for may_be_mean in (True, False) if prior else (False,):
            chances = {
                name: _chance(values, runs, name == proposer and len(runs) > 1, may_be_mean)
                for name, values in numbers.items()
            }
            matched = {name: chance for name, chance in chances.items() if chance is not None}
            if prior == _SURE or len(matched) == len(chances):
                break
        if matched and (chance := prior + sum(matched.values())) < best[0]:
            best = chance, rows, list(matched)
    return Totals(best[1], best[2], best[0] <= _SURE)


def _numbers(column: Column, options: CellOptions) -> Floats | None:
    if options.missing is not None:
        column = Conventions.of(options).apply(column)
    if not isinstance(column, Text):
        return column.astype(np.float64, copy=False) if column.dtype.kind in "fiu" else None
    if column.categorical or not any(
        label.lstrip("-")[:1].isdigit() for label in column.labels[:9]
    ):
        return None
    values = [
        value if kind in ("number", "annotated") else np.nan for kind, value in column.meanings
    ]
    return None if np.isnan(values).all() else np.array(values)[column.codes]


def _proposals(values: Floats) -> Iterator[tuple[_Run, ...]]:
    """One total, at an end or anywhere between; or subtotals below or above their groups."""
    count, unit = len(values), _unit(values)
    if (total := values.sum()) != total:
        total = (values := np.where(np.isnan(values), 0.0, values)).sum()
    for row in {0, count - 1, int(values.argmax())}:
        if values[row] and abs(total - 2 * values[row]) <= _slack(values[row], unit, count):
            yield (_Run(row, 0, count),)
    for has_grand_total in (False, True):
        if runs := _subtotals(values, unit, has_grand_total):
            yield runs
        if runs := _subtotals(values[::-1], unit, has_grand_total):
            yield tuple(
                _Run(count - 1 - row, count - stop, count - start) for row, start, stop in runs
            )


def _subtotals(values: Floats, unit: float, has_grand_total: bool) -> tuple[_Run, ...]:
    """The column cut, from its end upwards, into groups that each end with their sum."""
    row, runs = len(values) - 1 - has_grand_total, list[_Run]()
    higher = [row + 1] * has_grand_total
    while row >= 0:
        if not values.item(row) and runs:
            row -= 1
        elif (start := _start_of_sum(values, row, unit)) is not None:
            runs.append(_Run(row, start, row))
            row = start - 1
        elif higher[-1:] == [row + 1] and (row + 2 < len(values) or not has_grand_total):
            return ()
        else:
            higher.append(row)
            row -= 1
    if 4 * sum(run.stop - run.start > 1 for run in runs) <= len(runs):
        return ()  # Rows that repeat the row above are no sign of totals.
    # A total of subtotals reaches up to the start of one of their groups.
    starts, ends = (
        np.array([run.start for run in runs[::-1]]),
        np.array([run.row for run in runs[::-1]]),
    )
    before = np.append(0.0, values[ends].cumsum())
    for row in higher:
        below = before[ends.searchsorted(row)] - values[row]
        first = min(int(np.abs(before - below).argmin()), len(starts) - 1)
        runs.append(_Run(row, min(int(starts[first]), row), row))
    return tuple(runs)


def _start_of_sum(values: Floats, row: int, unit: float) -> int | None:
    rest = target = values.item(row)
    room, best = 12 * (abs(target) + abs(values.item(row - 1))), None
    for start in range(row - 1, -1, -1) if target else ():
        if not (value := values.item(start)):
            continue
        if (best is not None and abs(rest - value) >= abs(rest)) or not (
            room := room - abs(value)
        ) > 0:
            break
        if abs(rest := rest - value) <= 0.01 * abs(target) and abs(rest) <= _slack(
            target, unit, row - start
        ):
            best = start
    return best


def _chance(
    values: Floats, runs: tuple[_Run, ...], is_sought: bool, may_be_mean: bool
) -> float | None:
    """log₁₀ of the chance of so close a match, or `None` if the column's numbers are not sums.

    A row of data v comes within e of a sum of values x with a chance of about (2e + unit) / |v|.
    That is multiplied by (Σx² / v²)² where v is larger than the x, and, in the column where the
    groups were sought, by (Σ|x| / v)², since a running sum of both signs passes v many times.
    Each different v counts once.
    """
    data, unit, chances = values.copy(), _unit(values), {}
    data[[run.row for run in runs]] = np.nan
    for row, start, stop in runs:
        v, x = values[row], data[start:stop][~np.isnan(data[start:stop])]
        if np.isnan(v) or not len(x):
            continue
        if (error := abs(v - x.sum())) <= _slack(v, unit, len(x)):
            # In 1, 2, 4, 8 … each value is nearly the sum of those before it.
            if v and len(x) > 1 and not (len(x) > 3 and abs(2 * x.max() / v - 1) < 0.005):
                tries = np.abs(x).sum() / v if is_sought else 1
                chances[v] = (2 * error + unit) / abs(v) * (min(1, x @ x / v**2) * tries) ** 2
        elif (
            may_be_mean
            and abs(v - x.mean())
            <= 0.501 * (step := max(unit, _unit(values[row : row + 1], True)))
            <= x.std()
        ):
            chances[v] = step / x.std()
        else:
            return None
    return min(0.0, float(np.log10(list(chances.values())).sum())) if chances else None


def _slack(total: float, unit: float, count: int) -> float:
    """How far rounding may have moved a sum of `count` values."""
    return min(0.01 * abs(total), unit * (0.5 + 0.9 * math.sqrt(count))) + 1e-9 * abs(total)


def _unit(values: Floats, is_decimal: bool = False) -> float:
    """The step in which some of the values are written, such as 0.01 or 25."""
    sample = [value for value in values[:: len(values) // 24 + 1].tolist() if abs(value) < 1e60]
    size = max(map(abs, sample), default=0) or 1.0
    scale = 10.0 ** min(12 - math.ceil(math.log10(size)), 60)
    steps = math.gcd(*(round(value * scale) for value in sample)) or 1
    return (min(math.gcd(steps, 10**12), scale) if is_decimal else steps) / scale
