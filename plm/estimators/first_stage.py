"""The response and the endogenous columns, regressed on everything that is exogenous."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import block_diag, solve_triangular

from plm.arrays import Floats, Ints
from plm.cross_products.gram import Gram
from plm.cross_products.groups import GroupSums
from plm.cross_products.levels import LevelTallies
from plm.cross_products.sums import BlockSums, add_rows
from plm.data.rows import Frame
from plm.estimators.grouped import GroupedWorkingModel
from plm.estimators.problem import Problem
from plm.linalg import Cholesky
from plm.terms.blocks import Block, Dense
from plm.terms.design import Design, slices
from plm.terms.layout import Layout, combine
from plm.terms.linear import Factor


@dataclass(frozen=True)
class Targets:
    """The response less its mean and offset, then each endogenous column of the design."""

    design: Design
    columns: Ints
    response: str
    mean: float

    @property
    def caller_units(self) -> Floats:
        """Combinations of the targets that are the caller's columns, but for exogenous ones."""
        linear = self.design.linear
        table = np.equal.outer(np.arange(linear.size), self.columns).astype(float)
        return np.asarray(
            block_diag(np.eye(1), np.linalg.inv(linear.in_caller_units(table)[self.columns]))
        )

    def on(self, frame: Frame) -> Floats:
        """n × targets."""
        design, picks = self.design, np.zeros((self.design.linear.size, 1 + len(self.columns)))
        picks[self.columns, 1 + np.arange(len(self.columns))] = 1.0
        tables = [picks[span] for span in slices(design.block_sizes[: design.linear_blocks])]
        found = combine(design.linear.blocks(frame.values, len(frame)), tables)
        found[:, 0] = frame.values[self.response] - self.mean - design.offset(frame)
        return found


@dataclass(frozen=True)
class Combinations:
    """r columns that combine the targets, the exogenous design and the absorbed factors."""

    targets: Targets
    shares: Floats
    """Targets × r."""
    design: Design
    factors: tuple[Factor, ...]
    tables: list[Floats]
    """For each of the design's blocks, and then for each factor."""

    def on(self, frame: Frame) -> Floats:
        """n × r."""
        absorbed: list[Block] = [each.block(frame.values, len(frame)) for each in self.factors]
        fitted = combine(self.design.blocks(frame) + absorbed, self.tables)
        return fitted + self.targets.on(frame) @ self.shares


class FirstStage:
    """`problem` has the instruments among its terms, in place of the endogenous ones.

    With Q̃ the instruments less all else that is exogenous, and made orthonormal, `loadings` is
    Q̃'W·targets. `squares` are the cross-products of the targets' residuals. A curve's ridge counts
    as more rows, so that the same smoother is taken out of every column.
    """

    def __init__(self, problem: Problem, targets: Targets, instruments: Ints) -> None:
        self.problem, self.targets = problem, targets
        self._instruments = instruments
        null = problem.null
        self._equations = null.equations if isinstance(null, GroupedWorkingModel) else None
        self._factors = self._equations.factors if self._equations else ()
        self._gram, self._sums = self._cross_products()

    def fit(self, layout: Layout) -> "FirstStage":
        others = np.setdiff1d(np.arange(layout.size), self._instruments)
        order, count = np.append(others, self._instruments), len(self._instruments)
        matrix = self._gram.reduce(layout) + np.diag(layout.ridge)
        factor = Cholesky(matrix[order[:, None], order])
        whitened = factor.whiten(self._gram.project(layout)[order])
        self.layout, self.loadings = layout, whitened[-count:]
        self.squares = self._gram.squares - whitened.T @ whitened
        picks = np.eye(layout.size, count, count - layout.size)
        solved = solve_triangular(factor.lower.T, np.hstack([picks, -whitened]))
        self._directions = solved[np.argsort(order)]
        return self

    @property
    def estimate(self) -> Floats:
        """Two-stage least squares: β minimises ‖Q̃'W(y − dβ)‖."""
        return np.asarray(np.linalg.lstsq(self.loadings[:, 1:], self.loadings[:, 0])[0], float)

    @property
    def errors(self) -> Combinations:
        """V: what the first stage leaves of each endogenous column."""
        return self.columns(slice(len(self._instruments) + 1, None))

    def columns(self, which: slice = slice(None)) -> Combinations:
        """Some of Q̃'s columns, followed by the targets' residuals."""
        count, design = len(self._gram.squares), self.problem.design
        shares = np.eye(count, self._directions.shape[1], len(self._instruments))[:, which]
        tables = self.layout.tables(design, self._directions[:, which])
        if self._equations:
            rights = [-own.times(tables) - own.targets @ shares for own in self._sums]
            tables = tables + self._equations.solve(rights)
        return Combinations(self.targets, shares, design, self._factors, tables)

    def _cross_products(self) -> tuple[Gram, list[GroupSums]]:
        design, targets, factors = self.problem.design, self.targets, self._factors
        weight, n = self.problem.likelihood.weight, self.problem.n

        def step(chunks: Iterator[Frame]) -> Any:
            total: BlockSums = {}
            tallies = LevelTallies(factors, n)
            for frame in chunks:
                blocks, columns = design.blocks(frame), targets.on(frame).T
                add_rows(total, blocks, columns, frame.optional(weight))
                tallies.add(frame, [*blocks, Dense(columns)], frame.optional(weight))
            return total, tallies.result()

        total, by_level = self.problem.rows.reduce(step)
        gram, last = Gram(design, total), len(design.block_sizes)
        sums = [GroupSums(own[:last], own[last]) for own in by_level]
        return self._equations.net(design, gram, sums) if self._equations else gram, sums
