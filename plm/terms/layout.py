"""The parameters of a fit, as combinations of the design's columns."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from plm.arrays import Floats, Ints
from plm.data.rows import Frame
from plm.terms.blocks import Block, Local, side_by_side
from plm.terms.design import Design, slices
from plm.terms.groups import GroupEffects
from plm.terms.smooths import SmoothTerm


@dataclass(frozen=True)
class Basis:
    """One curve's `columns`, grid × parameters. The last `shrunk` have a unit ridge."""

    columns: Floats
    shrunk: int = 0

    @property
    def size(self) -> int:
        return int(self.columns.shape[1])


@dataclass(frozen=True)
class Layout:
    """One linear predictor's parameters: the kept linear columns, then each curve's basis."""

    kept: Ints
    bases: tuple[Basis, ...]

    @cached_property
    def spans(self) -> list[slice]:
        """Where each curve's parameters stand."""
        return slices([len(self.kept), *(basis.size for basis in self.bases)])[1:]

    @property
    def size(self) -> int:
        return self.spans[-1].stop if self.bases else len(self.kept)

    @property
    def ridge(self) -> Floats:
        ridge = np.zeros(self.size)
        for basis, span in zip(self.bases, self.spans, strict=True):
            ridge[span.stop - basis.shrunk : span.stop] = 1.0
        return ridge

    def with_basis(self, curve: int, basis: Basis) -> "Layout":
        return replace(self, bases=(*self.bases[:curve], basis, *self.bases[curve + 1 :]))

    def without(self, curve: int) -> "Layout":
        return self.with_basis(curve, Basis(self.bases[curve].columns[:, :0]))

    def linear(self, design: Design, theta: Floats) -> Floats:
        """Coefficients for every linear column, from parameters (size, or size × r)."""
        table = np.zeros((design.linear.size, *theta.shape[1:]))
        table[self.kept] = theta[: len(self.kept)]
        return table

    def curve(self, index: int, theta: Floats) -> Floats:
        return self.bases[index].columns @ theta[self.spans[index]]

    def constraints(self, design: Design) -> Floats:
        """A, for Aθ ≥ 0 exactly where every monotone curve keeps its direction."""
        found = [np.zeros((0, self.size))]
        for (number, own), basis, span in zip(design.curves, self.bases, self.spans, strict=True):
            if (term := design.smooths[number]).direction:
                rises = term.rises(basis.columns, own.start // term.grid.size)
                found.append(np.pad(rises, ((0, 0), (span.start, self.size - span.stop))))
        return np.concatenate(found)

    def tables(self, design: Design, theta: Floats) -> list[Floats]:
        """Coefficients for each block of the design."""
        linear = self.linear(design, theta)
        tables = [linear[span] for span in slices(design.block_sizes[: design.linear_blocks])]
        for number, term in enumerate(design.smooths):
            curves = [index for index, (owner, _) in enumerate(design.curves) if owner == number]
            tables.append(
                np.concatenate([term.grid.on_block(self.curve(i, theta)) for i in curves])
            )
        return tables


def combine(blocks: list[Block], tables: list[Floats]) -> Floats:
    """The design's rows times coefficients: n values, or n × r."""
    total = blocks[0].times(tables[0])
    local = [block for block in blocks[1:] if isinstance(block, Local)]
    if total.ndim > 1 and 1 < len(local) == len(blocks) - 1 and len(total) > sum(map(len, tables)):
        total += side_by_side(local) @ np.concatenate(tables[1:])
        return total
    for block, table in zip(blocks[1:], tables[1:], strict=True):
        total += block.times(table)
    return total


def layout_spans(layouts: tuple[Layout, ...]) -> list[slice]:
    return slices([layout.size for layout in layouts])


@dataclass(frozen=True)
class Predictor:
    """Values for all parameters: each layout's in turn, then the family's own (its cut-points)."""

    design: Design
    layouts: tuple[Layout, ...]
    theta: Floats
    groups: tuple[GroupEffects, ...] = ()

    @cached_property
    def spans(self) -> list[slice]:
        return layout_spans(self.layouts)

    @property
    def extra(self) -> Floats:
        return self.theta[self.spans[-1].stop :]

    @cached_property
    def tables(self) -> list[list[Floats]]:
        return self.tables_of(self.theta)

    def tables_of(self, theta: Floats) -> list[list[Floats]]:
        pairs = zip(self.layouts, self.spans, strict=True)
        return [layout.tables(self.design, theta[span]) for layout, span in pairs]

    @cached_property
    def _cubics(self) -> list[Floats | None]:
        tables = self.tables[0][self.design.linear_blocks :]
        return list(map(SmoothTerm.cubics, self.design.smooths, tables))

    def eta(self, frame: Frame, blocks: list[Block] | None = None) -> Floats:
        """The linear predictors: predictors × n. `blocks` save work if they are made already."""
        if blocks is None and len(self.tables) == 1:
            (tables,), first = self.tables, self.design.linear_blocks
            etas = [combine(self.design.linear.blocks(frame.values, len(frame)), tables[:first])]
            for at, term in enumerate(self.design.smooths):
                etas[0] += term.times(frame.values, tables[first + at], self._cubics[at])
        else:
            blocks = blocks or self.design.blocks(frame)
            etas = [combine(blocks, tables) for tables in self.tables]
        eta = etas[0][None] if len(etas) == 1 else np.array(etas)
        for effects in self.groups:
            eta += effects.on(frame.values)
        return eta + self.design.offset(frame) if self.design.offsets else eta

    def group_blocks(self, frame: Frame) -> list[Block]:
        return [each.factor.block(frame.values, len(frame)) for each in self.groups]

    def towards(self, other: "Predictor", share: float) -> "Predictor":
        """That share of the way to another with the same layouts."""
        groups = tuple(
            replace(own, values=own.values + share * (far.values - own.values))
            for own, far in zip(self.groups, other.groups, strict=True)
        )
        return replace(self, theta=self.theta + share * (other.theta - self.theta), groups=groups)
