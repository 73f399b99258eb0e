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
FOOT_ROWS = 8
_JUDGED_RUNS = 200
_LOOSE = 1.5
"""Every column's largest value is tried both ways, which gives chance many more tries."""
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
    is_loose: bool = False
    """Nothing but the sum says where the group starts."""

    def mirrored(self, count: int) -> "_Run":
        return _Run(count - 1 - self.row, count - self.stop, count - self.start, self.is_loose)


_Runs = tuple[_Run, ...]


@np.errstate(all="ignore")
def find_totals(
    columns: Mapping[str, Column], options: CellOptions, labelled: int = 0, is_odd: bool = False
) -> Totals:
    """The likeliest set of totals, if any. Rows in `skip_rows` count as empty.

    The last `labelled` rows open with a word in a column that has no other. The last row `is_odd`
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
    proposals = {runs: name for name, values in numbers.items() for runs in _proposals(values)}
    hint = 0.0 if count - 1 in skipped else _SURE if labelled else _ODD * is_odd
    for stop in (count - 1, count - 2) if hint else ():
        proposals[tuple(_Run(row, 0, stop) for row in range(stop, count))] = ""
    judged = (_judged(runs, name, numbers, hint) for runs, name in proposals.items())
    chance, rows, names = min(
        judged, key=lambda each: (each[0], len(each[1])), default=(0.0, [], [])
    )
    if chance >= _DOUBTFUL:
        rows, names = [], []
    # A few rows below a total of all others are further summaries, such as the least and the most.
    is_total = len(rows) == 1 and (_Run(rows[0], 0, rows[0]),) in proposals
    foot = max(labelled, count - rows[0] if is_total and count - rows[0] <= FOOT_ROWS else 0)
    others = set(range(count - foot, count)) - {*rows, *skipped}
    return Totals(sorted({*rows, *others}), names, chance <= _SURE and not others)


def _judged(
    runs: _Runs, proposer: str, numbers: Mapping[str, Floats], hint: float
) -> tuple[float, list[int], list[str]]:
    """log₁₀ of the chance of a proposal, its rows, and the columns that bear it out."""
    rows = sorted(run.row for run in runs)
    prior = hint if rows[-1] == max(map(len, numbers.values()), default=0) - 1 else 0.0
    for may_be_mean in (True, False) if prior else (False,):
        chances = {
            name: _chance(values, runs, name == proposer and len(runs) > 1, may_be_mean)
            for name, values in numbers.items()
        }
        matched = {name: chance for name, chance in chances.items() if chance is not None}
        # A mean in only some columns may be an imputed value.
        if prior == _SURE or len(matched) == len(chances):
            break
    prior += _LOOSE * any(run.is_loose for run in runs)
    return prior + sum(matched.values()) if matched else 0.0, rows, list(matched)


def _numbers(column: Column, options: CellOptions) -> Floats | None:
    if options.missing is not None:
        column = Conventions.of(options).apply(column)
    if not isinstance(column, Text):
        return column.astype(np.float64, copy=False) if column.dtype.kind in "fiu" else None
    first = (label.lstrip("-")[:1] for label in column.labels[:9])
    if column.categorical or not any(map(str.isdigit, first)):
        return None
    values = [
        value if kind in ("number", "annotated") else np.nan for kind, value in column.meanings
    ]
    return None if np.isnan(values).all() else np.array(values)[column.codes]


def _proposals(values: Floats) -> Iterator[_Runs]:
    """One total, at an end or anywhere between; or subtotals below or above their groups."""
    count, unit = len(values), _unit(values)
    if np.isnan(total := values.sum()):
        values = np.where(np.isnan(values), 0.0, values)
        total = values.sum()
    largest = int(values.argmax())
    for row in {0, count - 1, largest}:
        if values[row] and abs(total - 2 * values[row]) <= _slack(values[row], unit, count):
            yield (_Run(row, 0, count),)
    steps = iter(range(30 * count + 10_000))  # No column may take more than linear time.
    yield from filter(None, _Walk(values, unit, steps).proposals(largest))
    for runs in filter(None, _Walk(values[::-1], unit, steps).proposals(count - 1 - largest)):
        yield tuple(run.mirrored(count) for run in runs)


class _Walk(NamedTuple):
    """Looks up a column for the groups that its values sum up."""

    values: Floats
    unit: float
    steps: Iterator[int]

    def proposals(self, largest: int) -> list[_Runs]:
        return [self._all_groups(False), self._all_groups(True), self._some_groups(largest)]

    def _all_groups(self, has_grand_total: bool) -> _Runs:
        """The whole column cut, from its end upwards, into groups that each end with their sum."""
        values, runs, sums = self.values, list[_Run](), set()
        row = len(values) - 1 - has_grand_total
        higher = [row + 1] * has_grand_total
        while row >= 0:
            if not values.item(row) and runs:
                row -= 1
            elif (start := self._start_of_sum(row)) is not None:
                runs.append(_Run(row, start, row))
                sums |= {values.item(row)} if row - start > 1 else set()
                # Rows that repeat the one above, or a pattern such as 1, 2, 3, are no sign.
                if len(runs) > 50 and len(sums) < 5:
                    return ()
                row = start - 1
            elif (runs and higher[-1:] == [row + 1]) or len(higher) > (_JUDGED_RUNS if runs else 1):
                return ()
            else:
                higher.append(row)
                row -= 1
        return (*self._above(higher, runs[::-1]), *runs) if sums else ()

    def _above(self, rows: list[int], groups: list[_Run]) -> Iterator[_Run]:
        """A total of subtotals reaches up to the start of one of their groups."""
        ends = np.array([group.row for group in groups])
        before = np.append(0.0, self.values[ends].cumsum())
        for row in rows:
            rest = before[ends.searchsorted(row)] - self.values[row]
            first = int(np.abs(before[:-1] - rest).argmin())
            yield _Run(row, min(groups[first].start, row), row)

    def _some_groups(self, row: int) -> _Runs:
        """From the largest value downwards, for as long as each sums up the rows above it."""
        runs, rest = list[_Run](), None
        while len(runs) < _JUDGED_RUNS and (start := self._start_of_sum(row)) is not None:
            if row - start < 3:
                break
            runs.append(_Run(row, start, row, is_loose=start > 0))
            rest = self.values.copy() if rest is None else rest
            rest[row] = 0
            if not rest[row := int(rest.argmax())]:
                break
        return tuple(runs)

    def _start_of_sum(self, row: int) -> int | None:
        rest = target = self.values.item(row)
        room, best = 10 * (abs(target) + abs(self.values.item(row - 1))), None
        for start, _ in zip(range(row - 1, -1, -1) if target else (), self.steps, strict=False):
            if not (value := self.values.item(start)):
                continue
            room -= abs(value)
            if not room > 0 or (best is not None and abs(rest - value) >= abs(rest)):
                break
            rest -= value
            is_near = abs(rest) <= 0.01 * abs(target)
            if is_near and abs(rest) <= _slack(target, self.unit, row - start):
                best = start
        return best


def _chance(values: Floats, runs: _Runs, is_sought: bool, may_be_mean: bool) -> float | None:
    """log₁₀ of the chance of so close a match, or `None` if the column's numbers are not sums.

    A row of data v comes within e of a sum of values x with a chance of about (2e + unit) / |v|.
    That is multiplied by (Σx² / v²)² where v is larger than the x, and, in the column where the
    groups were sought, by (Σ|x| / v)², since a running sum of both signs passes v many times.
    A loose group could have any length, so its chance is (2e + unit) / mean |x|.
    Each different v counts once.
    """
    data, unit, chances = values.copy(), _unit(values), {}
    data[[run.row for run in runs]] = np.nan
    for row, start, stop, is_loose in runs[: 2 * _JUDGED_RUNS]:
        v, x = values[row], data[start:stop][~np.isnan(data[start:stop])]
        if np.isnan(v) or not len(x):
            continue
        error, terms = abs(v - x.sum()), x[x != 0]
        # The numbers of one group may be coarser than the column's, and so match more easily.
        step = max(unit, _unit(np.append(terms[:23], v)))
        if error > _slack(v, unit, len(x)):
            step = max(unit, _unit(values[row : row + 1], is_decimal=True))
            if not (may_be_mean and abs(v - x.mean()) <= 0.501 * step <= x.std()):
                return None
            chances[v] = step / x.std()
        elif not v or len(terms) < 2:
            continue
        elif is_loose:
            chances[v] = min(1, (2 * error + step) / np.abs(terms).mean())
        # In 1, 2, 4, 8 … each value is nearly the sum of those before it.
        elif not (len(x) > 3 and abs(2 * x.max() / v - 1) < 0.005):
            tries = np.abs(x).sum() / v if is_sought else 1
            chances[v] = (2 * error + step) / abs(v) * (min(1, x @ x / v**2) * tries) ** 2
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
