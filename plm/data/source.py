"""Where rows come from: a table in memory, or parts that are read one by one, here or elsewhere."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from plm.arrays import Ints

Result = TypeVar("Result")

Table = Any
"""A mapping of names to columns, or a data frame."""

on_pass: ContextVar[Callable[[], None]] = ContextVar("on_pass", default=lambda: None)
"""Called at each pass over a table in memory, for reports of progress. A `Source` sees its own."""


@dataclass(frozen=True)
class Part:
    """Some rows of a table, with the position of each in the caller's input."""

    columns: Mapping[str, Any]
    positions: range | Ints


class Source(ABC):
    """A table too large for memory. A fit reads it several times, and keeps only summaries."""

    @property
    @abstractmethod
    def names(self) -> Sequence[str]:
        """The names of all columns."""

    @abstractmethod
    def map(self, names: Sequence[str], task: Callable[[Part], Result]) -> Iterator[Result]:
        """Run `task` on the named columns of each part, and give the results in row order."""

    @abstractmethod
    def sorted_by(self, name: str, names: Sequence[str]) -> "Source":
        """The named columns in the stable order of column `name`, which holds numbers or dates."""
