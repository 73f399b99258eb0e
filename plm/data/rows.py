"""Passes over the rows. A pass reduces each part to something small, and merges the results."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from plm.arrays import Array, Ints

Result = TypeVar("Result")


@dataclass
class Frame:
    """Complete rows: each variable's values by its key, and each row's position in the input."""

    values: dict[str, Array]
    positions: range | Ints
    splits: dict[Any, list["Frame"]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def places(self) -> Ints:
        """The positions as an array."""
        positions = self.positions
        return (
            np.arange(positions.start, positions.stop)
            if isinstance(positions, range)
            else positions
        )

    def optional(self, key: str | None) -> Array | None:
        return self.values[key] if key else None

    def take(self, rows: Ints) -> "Frame":
        positions = self.positions
        taken = rows + positions.start if isinstance(positions, range) else positions[rows]
        return Frame({key: values[rows] for key, values in self.values.items()}, taken)

    def chunks(self, size: int) -> Iterator["Frame"]:
        for start in range(0, len(self), size):
            rows = slice(start, start + size)
            yield Frame(
                {key: part[rows] for key, part in self.values.items()}, self.positions[rows]
            )


def merge(left: Any, right: Any) -> Any:
    """Add two results: tuples item by item, dictionaries key by key, and `None` as nothing."""
    if left is None or right is None:
        return right if left is None else left
    if isinstance(left, tuple):
        return tuple(map(merge, left, right))
    if isinstance(left, dict):
        return {key: merge(left.get(key), right.get(key)) for key in left | right}
    return left + right


def merged(results: Iterable[Any]) -> Any:
    return reduce(merge, results, None)


@dataclass(frozen=True)
class Rows:
    """The rows of a fit, wherever they are. `map` runs a task on each part, in order."""

    map: Callable[[Callable[[Frame], Any]], Iterable[Any]]
    chunk_size: int
    n_input: int
    missing: Callable[[], dict[str, int]]
    """Counts the empty cells of each variable that has some."""
    n_left_out: int = field(default=0, kw_only=True)
    """Rows of the input that are not data, such as totals."""

    @property
    def n_data(self) -> int:
        return self.n_input - self.n_left_out

    @property
    def whole(self) -> "Rows":
        """All rows, where these are only some folds of them."""
        return self

    @property
    def unsplit(self) -> "Rows":
        """All rows in their own order, which `whole` gives fold by fold."""
        return self

    @property
    def is_fold(self) -> bool:
        """These are only some of the rows, so they may lack a level or a class by chance."""
        return False

    def reduce(self, step: Callable[[Iterator[Frame]], Result], key: Any = None) -> Result:
        """Merge the results of `step` on each part's chunks. Equal keys promise equal steps."""
        size = self.chunk_size
        results = self.map(lambda part: step(part.chunks(size)) if len(part) else None)
        return merged(results)  # type: ignore[no-any-return]

    def total(self, each: Callable[[Frame], Result], key: Any = None) -> Result:
        """Merge the results of `each` on every chunk."""
        return self.reduce(lambda chunks: merged(map(each, chunks)), key)  # type: ignore[no-any-return]
