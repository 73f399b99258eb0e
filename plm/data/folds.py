"""Folds of the rows. A pass is made once for each fold, and a training set merges the others."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from plm.data.dealing import Assignment
from plm.data.rows import Frame, Result, Rows, merged

_CACHED_PASSES = 24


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
    def unsplit(self) -> Rows:
        return self.folds.rows.unsplit

    @property
    def is_fold(self) -> bool:
        return len(self.chosen) < self.folds.assign.folds or self.folds.rows.is_fold

    def reduce(self, step: Callable[[Iterator[Frame]], Result], key: Any = None) -> Result:
        if key is None:
            return super().reduce(step)
        results = self.folds.each(step, key)
        return merged(results.get(number) for number in self.chosen)  # type: ignore[no-any-return]
