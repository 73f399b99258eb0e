"""Folds of the rows. A pass is made once for each fold, and a training set merges the others."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from plm.arrays import Ints
from plm.data.rows import Frame, Result, Rows, merged
from plm.errors import DataError

_SHUFFLE_BLOCK = 1 << 16
_CACHED_PASSES = 24


@lru_cache(maxsize=8)
def _shuffled(count: int, folds: int, seed: int) -> Ints:
    """Balanced fold numbers for one block of items; longer tables repeat the block."""
    size = min(count, _SHUFFLE_BLOCK // folds * folds)
    return np.random.default_rng(seed).permutation(size) % folds


@dataclass(frozen=True)
class Shuffled:
    """Rows, or whole groups, dealt to the folds at random."""

    folds: int
    count: int
    seed: int
    group: str | None = None

    def __call__(self, frame: Frame) -> Ints:
        items = frame.values[self.group] if self.group else frame.places
        return _shuffled(self.count, self.folds, self.seed).take(items, mode="wrap")


@dataclass(frozen=True)
class Consecutive:
    """Runs of rows, by position or by the variable `order`, that start at `cuts`."""

    cuts: tuple[float, ...]
    order: str | None = None

    @property
    def folds(self) -> int:
        return len(self.cuts) + 1

    def __call__(self, frame: Frame) -> Ints:
        places = frame.values[self.order] if self.order else frame.places
        return np.searchsorted(self.cuts, places, side="right")


def consecutive(rows: Rows, folds: int, order: str | None) -> Consecutive:
    """Equal runs of the rows, which come in that order; the first runs may be a row longer."""

    def places(part: Frame) -> Any:
        return part.values[order] if order else part.places

    n = rows.total(len) or 0
    check_enough(n, folds, "rows")
    starts = np.cumsum(n // folds + (np.arange(folds - 1) < n % folds))
    return Consecutive(tuple(_ranked(rows.map(places), starts)), order)


def _ranked(ascending: Iterable[Any], ranks: Ints) -> Iterator[float]:
    seen = 0
    for values in ascending:
        yield from values[ranks[(ranks >= seen) & (ranks < seen + len(values))] - seen].tolist()
        seen += len(values)


def check_enough(count: int, folds: int, items: str) -> None:
    if count < folds:
        raise DataError(
            "too_few_rows", f"There are {count:,} {items}; {folds} folds need at least {folds}."
        )


Assignment = Shuffled | Consecutive


def _split(part: Frame, assign: Assignment) -> list[Frame]:
    """Kept on the part, so that a table in memory is split only once."""
    if assign not in part.splits:
        numbers = assign(part).astype(np.uint8)
        order = np.argsort(numbers, kind="stable")
        ends = np.cumsum(np.bincount(numbers, minlength=assign.folds))
        part.splits[assign] = [part.take(rows) for rows in np.split(order, ends[:-1])]
    return part.splits[assign]


@dataclass(frozen=True)
class Folds:
    rows: Rows
    assign: Assignment
    passes: dict[bytes, dict[int, Any]] = field(default_factory=dict)

    def only(self, numbers: Iterable[int]) -> Rows:
        chosen, assign, parent = tuple(numbers), self.assign, self.rows

        def each_piece(task: Callable[[Frame], Any]) -> Iterator[Any]:
            for results in parent.map(lambda part: [task(_split(part, assign)[i]) for i in chosen]):
                yield from results

        return _SomeFolds(
            each_piece, parent.chunk_size, parent.n_input, parent.missing, self, chosen
        )

    def without(self, number: int) -> Rows:
        return self.only(other for other in range(self.assign.folds) if other != number)

    def each(self, step: Callable[[Iterator[Frame]], Result], key: Any) -> dict[int, Result]:
        """The result of `step` on each fold that has rows, from one pass."""
        assign, size = self.assign, self.rows.chunk_size

        def on_part(part: Frame) -> dict[int, Result]:
            pieces = enumerate(_split(part, assign))
            return {number: step(piece.chunks(size)) for number, piece in pieces if len(piece)}

        name = pickle.dumps(key)
        results = self.passes.pop(name, None) or merged(self.rows.map(on_part))
        self.passes[name] = results
        if len(self.passes) > _CACHED_PASSES:
            del self.passes[next(iter(self.passes))]
        return results


@dataclass(frozen=True)
class _SomeFolds(Rows):
    folds: Folds
    chosen: tuple[int, ...]

    @property
    def whole(self) -> Rows:
        return self.folds.only(range(self.folds.assign.folds)) if self.is_fold else self

    @property
    def is_fold(self) -> bool:
        return len(self.chosen) < self.folds.assign.folds or self.folds.rows.is_fold

    def reduce(self, step: Callable[[Iterator[Frame]], Result], key: Any = None) -> Result:
        if key is None:
            return super().reduce(step)
        results = self.folds.each(step, key)
        return merged(results.get(number) for number in self.chosen)  # type: ignore[no-any-return]


def inner_folds(rows: Rows, folds: int, seed: int) -> Folds:
    """Folds for a choice made within a fit. Their seed differs from that of any outer folds."""
    return Folds(rows, Shuffled(min(folds, rows.n_input), rows.n_input, seed + 2**32))
