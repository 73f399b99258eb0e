"""Which fold each row belongs to. Only runs of rows without a `time` depend on their order."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from plm.arrays import Array, Ints
from plm.data.rows import Frame, Rows
from plm.data.schema import Schema
from plm.data.subsample import SAMPLED_ROWS, Hashes, row_hashes, subsample
from plm.errors import DataError
from plm.spec.spec import Spec

_SHUFFLE_BLOCK = 1 << 16
_MOST_RANKED, _RANKING_COLUMNS = 50_000, 3
_MIXER = np.uint64(0xD6E8FEB86659FD93)


@lru_cache(maxsize=8)
def _shuffled(count: int, folds: int, seed: int) -> Ints:
    """Balanced fold numbers for one block of items; longer lists repeat the block."""
    size = min(count, _SHUFFLE_BLOCK // folds * folds)
    return np.random.default_rng(seed).permutation(size) % folds


@dataclass(frozen=True)
class WholeGroups:
    """The levels of a category, dealt to the folds at random."""

    folds: int
    count: int
    seed: int
    key: str

    def __call__(self, frame: Frame) -> Ints:
        return _shuffled(self.count, self.folds, self.seed).take(
            frame.values[self.key], mode="wrap"
        )


@dataclass(frozen=True)
class Consecutive:
    """Runs of rows, by position or by the variable `order`, that go to the folds in turn."""

    folds: int
    cuts: tuple[float, ...]
    order: str | None = None

    def __call__(self, frame: Frame) -> Ints:
        places = frame.values[self.order] if self.order else frame.places
        return np.searchsorted(self.cuts, places, side="right") % self.folds


@dataclass(frozen=True)
class ByRank:
    """Rows sorted by their values and then shuffled, so that their units do not matter either."""

    folds: int
    seed: int
    keys: tuple[str, ...]
    places: Ints = field(compare=False)
    numbers: Ints = field(compare=False)

    @classmethod
    def of(cls, rows: Rows, folds: int, seed: int, keys: tuple[str, ...]) -> "ByRank":
        def columns(frame: Frame) -> list[list[Array]]:
            return [[frame.places, row_hashes(frame), *(frame.values[key] for key in keys[::-1])]]

        places, *values = map(np.concatenate, zip(*rows.total(columns), strict=True))
        ranked = places[np.lexsort(values)]
        order = np.argsort(ranked)
        return cls(folds, seed, keys, ranked[order], _shuffled(len(order), folds, seed)[order])

    def __call__(self, frame: Frame) -> Ints:
        return self.numbers[self.places.searchsorted(frame.places)]


@dataclass(frozen=True)
class ByHash:
    """For many rows: by a hash of their values. The copies of a common row go round the folds."""

    folds: int
    seed: int
    keys: tuple[str, ...]
    common: Hashes = field(compare=False)
    earlier: dict[int, Ints] = field(compare=False)
    """By each part's first position: the copies of each common row in the parts before it."""

    @classmethod
    def of(cls, rows: Rows, n: int, folds: int, seed: int, keys: tuple[str, ...]) -> "ByHash":
        hashes, counts = np.unique(
            row_hashes(subsample(rows, n, SAMPLED_ROWS, keys)), return_counts=True
        )
        common, earlier = hashes[counts > 1], {}

        def count(part: Frame) -> list[tuple[int, Ints]]:
            copies = np.bincount(_found_in(common, row_hashes(part))[1], minlength=len(common))
            return [(int(first), copies) for first in part.positions[:1]]

        seen = np.zeros(len(common), dtype=np.intp)
        for found in rows.map(count) if len(common) else ():
            for first, copies in found:
                earlier[first], seen = seen, seen + copies
        return cls(folds, seed, keys, common, earlier)

    def __call__(self, frame: Frame) -> Ints:
        hashes = row_hashes(frame)
        numbers = ((hashes + np.uint64(self.seed) * _MIXER ^ hashes >> 29) * _MIXER >> 33).view(int)
        rows, kinds = _found_in(self.common, hashes)
        if len(rows):
            order = np.argsort(kinds, kind="stable")
            rows, kinds = rows[order], kinds[order]
            turns = np.arange(len(rows)) - kinds.searchsorted(kinds)
            earlier = self.earlier.get(int(frame.positions[0]))
            numbers[rows] += turns if earlier is None else turns + earlier[kinds]
        return numbers % self.folds  # type: ignore[no-any-return]


def _found_in(known: Hashes, hashes: Hashes) -> tuple[Ints, Ints]:
    """Which of the hashes are known, and their places among the known ones."""
    rows = np.flatnonzero(np.isin(hashes, known))
    return rows, known.searchsorted(hashes[rows])


Assignment = WholeGroups | Consecutive | ByRank | ByHash


def shuffled(spec: Spec, rows: Rows, folds: int, seed: int) -> Assignment:
    variables = [spec.response, *spec.predictors][:_RANKING_COLUMNS]
    keys, n = tuple(variable.key for variable in variables), _count(rows, folds)
    if n <= _MOST_RANKED:
        return ByRank.of(rows, folds, seed, keys)
    return ByHash.of(rows, n, folds, seed, keys)


def consecutive(spec: Spec, rows: Rows, folds: int, runs: int = 0) -> Consecutive:
    """Equal runs of the rows, which come in order of `time`; the first may be a row longer."""
    order, n, runs = spec.time.key if spec.time else None, _count(rows, folds), runs or folds

    def places(part: Frame) -> Any:
        return part.values[order] if order else part.places

    starts = np.cumsum(n // runs + (np.arange(runs - 1) < n % runs))
    return Consecutive(folds, tuple(_ranked(rows.map(places), starts)), order)


def _ranked(ascending: Iterable[Any], ranks: Ints) -> Iterator[float]:
    seen = 0
    for values in ascending:
        yield from values[ranks[(ranks >= seen) & (ranks < seen + len(values))] - seen].tolist()
        seen += len(values)


def _count(rows: Rows, folds: int) -> int:
    check_enough(n := rows.total(len) or 0, folds, "rows")
    return n


def check_enough(count: int, folds: int, items: str) -> None:
    if count < folds:
        raise DataError(
            "too_few_rows", f"There are {count:,} {items}; {folds} folds need at least {folds}."
        )


def can_predict(assign: Assignment, rows: Rows, specs: Sequence[Spec], schema: Schema) -> bool:
    """Whether there are two folds with rows, and most rows have levels that another fold has too.

    A model with an effect for each cluster, or for each year, cannot predict a new one.
    """
    folds = assign.folds
    sizes: dict[str, int] = {}
    for spec in specs:
        formula = spec.formula
        fixed = [*formula.terms, *(each.categories for each in formula.absorbed)]
        fixed += [(smooth.by,) for smooth in formula.smooths if smooth.by]
        categories = (v for term in fixed for v in term if schema.is_category(v))
        sizes |= {variable.key: len(schema.levels[variable.key]) for variable in categories}

    def count(frame: Frame) -> tuple[Ints, ...]:
        numbers = assign(frame)
        cells = ((frame.values[key] * folds + numbers, size * folds) for key, size in sizes.items())
        return np.bincount(numbers, None, folds), *(np.bincount(c, None, size) for c, size in cells)

    whole, *by_level = (each.reshape(-1, folds) for each in rows.total(count))
    alone = (each[np.count_nonzero(each, axis=1) == 1].sum() for each in (whole, *by_level))
    return bool(max(alone) <= whole.sum() / 2)


def first_usable(
    choices: Iterable[Callable[[], Assignment]], rows: Rows, specs: Sequence[Spec], schema: Schema
) -> Assignment | None:
    made = (choice() for choice in choices)
    return next((each for each in made if can_predict(each, rows, specs, schema)), None)


def inner_assignment(spec: Spec, schema: Schema, rows: Rows, folds: int, seed: int) -> Assignment:
    """For a choice made within a fit: whole clusters, or else short runs of time, or else rows.

    Long runs would leave gaps that a curve in time cannot bridge. All rows are dealt, so that
    the fits of outer folds share one split, and the seed differs from theirs.
    """
    whole, seed = rows.whole, seed + 2**32
    n = whole.total(len)
    folds, choices = min(folds, n), list[Callable[[], Assignment]]()
    if cluster := spec.cluster:
        count = len(schema.levels[cluster.key])
        choices.append(lambda: WholeGroups(min(folds, count), count, seed, cluster.key))
    if spec.is_ordered:
        runs = min(n, folds * math.ceil(2 * math.sqrt(n) / folds))
        choices.append(lambda: consecutive(spec, rows.unsplit, folds, runs))
    return first_usable(choices, rows, [spec], schema) or shuffled(spec, whole, folds, seed)
