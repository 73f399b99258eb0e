"""All the columns that a model may use."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

from plm.data.rows import Frame
from plm.terms.blocks import Block
from plm.terms.linear import Linear
from plm.terms.smooths import SmoothTerm


def slices(sizes: list[int]) -> list[slice]:
    """Consecutive slices of the given sizes."""
    return [slice(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]


@dataclass(frozen=True)
class Design:
    linear: Linear
    smooths: tuple[SmoothTerm, ...]
    offsets: tuple[str, ...]

    @cached_property
    def block_sizes(self) -> list[int]:
        factors = [factor.size for factor in self.linear.factors]
        smooths = [len(term.names) * term.grid.block_size for term in self.smooths]
        return [1 + len(self.linear.products), *factors, *smooths]

    @property
    def untabulated(self) -> "Design":
        """The same columns, in the form that suits few rows."""
        smooths = [replace(term, grid=term.grid.untabulated) for term in self.smooths]
        return replace(self, smooths=tuple(smooths))

    @property
    def linear_blocks(self) -> int:
        return 1 + len(self.linear.factors)

    @cached_property
    def curves(self) -> list[tuple[int, slice]]:
        """Each curve's smooth term, and its columns in that term's block."""
        return [
            (index, span)
            for index, term in enumerate(self.smooths)
            for span in slices([term.grid.block_size] * len(term.names))
        ]

    @property
    def curve_names(self) -> list[str]:
        return [name for term in self.smooths for name in term.names]

    def blocks(self, frame: Frame) -> list[Block]:
        smooth = [term.block(frame.values) for term in self.smooths]
        return self.linear.blocks(frame.values, len(frame)) + smooth

    def offset(self, frame: Frame) -> Any:
        return sum(frame.values[key] for key in self.offsets)
