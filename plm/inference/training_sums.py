"""The one pass over the residuals that gives a fit's errors and its default covariance."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from plm.arrays import Floats
from plm.cross_products.gram import quadratic_form
from plm.cross_products.sums import BlockSums, add_rows
from plm.data.rows import Frame, merge
from plm.estimators.problem import Problem
from plm.families.error_sums import ErrorSums
from plm.inference.information import Information
from plm.noise.lengths import SquaredLengths
from plm.noise.model import NoiseModel
from plm.noise.residuals import Residuals
from plm.terms.blocks import Block, Local, Steps
from plm.terms.design import Design

_EXACT_CELLS = 1_000_000
_SLIGHT = 0.01
"""In a large table, rows whose leverage is surely below this count as average."""


@dataclass(frozen=True)
class ScoreSquares:
    """Ω = Σ wᵢdᵢdᵢ'·(rᵢ²/(1 − hᵢ) + hᵢσᵢ²): HC2, and the model's variance for the rest."""

    design: Design
    sums: BlockSums
    steps: list[Steps | None]
    by_cell: bool
    """A curve's rows were taken at the middles of its grid's cells, which is far quicker."""

    def along(self, tables: list[Floats]) -> Floats:
        return quadratic_form(self.sums, self.steps, _tables(self.design, tables, self.by_cell))


def _in_cells(block: Block) -> Block:
    """A curve's block, with one entry for each row's cell. A cubic spline's four add up to it."""
    assert isinstance(block, Local)
    return Local(block.index, block.row_sums[None], block.size, (0,))


def _at_middles(table: Floats) -> Floats:
    """A cubic spline at the middle of each cell, in the row of the cell's first coefficient."""
    middles = np.zeros_like(table)
    middles[:-3] = (table[:-3] + table[3:] + 23 * (table[1:-2] + table[2:-1])) / 48
    return middles


def _tables(design: Design, tables: list[Floats], by_cell: bool) -> list[Floats]:
    first = design.linear_blocks
    curves = zip(design.smooths, tables[first:], strict=True)
    return tables[:first] + [
        _at_middles(own) if by_cell and len(term.variables) == 1 else own for term, own in curves
    ]


def training_sums(
    problem: Problem,
    residuals: Residuals,
    information: Information,
    noise: NoiseModel,
    weight: str | None,
) -> tuple[ErrorSums, ScoreSquares]:
    """The errors are summed with the caller's `weight`, whatever the fit's own weights are."""
    at, n, origin = residuals.predictor, problem.n, problem.response_mean
    design, first = at.design, at.design.linear_blocks
    root = residuals.projected(at.tables_of(information.root))[0]
    lengths, by_cell = SquaredLengths(design, root), n * len(information.root) > _EXACT_CELLS
    bounds = SquaredLengths(design, _tables(design, root, by_cell)) if by_cell else lengths
    average, sample = min(information.edf / n, _SLIGHT), problem.sample()
    variance = (
        float(np.mean(residuals.on(sample).pearson ** 2)) * n / max(n - information.edf, 1e-6)
    )

    def step(chunks: Iterator[Frame]) -> Any:
        errors, total = None, BlockSums()
        for frame in chunks:
            chunk, y = residuals.on(frame), frame.values[residuals.response]
            found = residuals.family.error_sums(
                y, chunk.eta, at.extra, frame.optional(weight), origin
            )
            errors, blocks, precision = merge(errors, found), chunk.blocks, chunk.precision
            leverage: Any = average
            if by_cell:
                curves = zip(design.smooths, blocks[first:], strict=True)
                blocks = blocks[:first] + [
                    _in_cells(block) if len(term.variables) == 1 else block
                    for term, block in curves
                ]
                is_safe = precision.max() * bounds.ceiling(blocks) <= _SLIGHT
                high: Any = (
                    [] if is_safe else np.flatnonzero(precision * bounds.bound(blocks) > _SLIGHT)
                )
                if len(high):
                    leverage = np.full(len(frame), average)
                    leverage[high] = residuals.on(frame.take(np.asarray(high))).leverage(lengths)
            else:
                leverage = chunk.leverage(lengths)
            weights = chunk.working**2 * precision / np.maximum(1 - leverage, 1e-6)
            weights += leverage * variance * noise.relative(frame, residuals, chunk.eta)
            add_rows(total, blocks, chunk.eta[:0], weights * precision)
        return errors, total

    errors, total = problem.rows.reduce(step)
    curves = [
        (0,) if by_cell and len(term.variables) == 1 else term.grid.steps for term in design.smooths
    ]
    steps = [None, *[(0,)] * len(design.linear.factors), *curves]
    return errors, ScoreSquares(design, total, steps, by_cell)
