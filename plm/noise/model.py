"""The noise of one fit, and the cross-products under it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from plm.arrays import Floats
from plm.cross_products.gram import Gram
from plm.cross_products.groups import GroupSums
from plm.cross_products.sums import BlockSums, add_rows
from plm.data.rows import Frame, Rows, merge
from plm.families import Family
from plm.noise.correlation import Correlation, GroupedSums, Groups
from plm.noise.residuals import Residuals
from plm.noise.variance import FITTED, VarianceFunction, variance_function
from plm.terms.design import Design
from plm.terms.layout import combine

PRECISION = "(precision)"
_UNEQUAL = 1.25
"""The search heeds the variance once weighting would make a mean this many times as precise."""
_INFLATED = 1.1
_NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class NoiseModel:
    """The default is independent rows, with the family's variance times one scale."""

    variance: VarianceFunction = VarianceFunction()  # noqa: RUF009  Frozen.
    pilot: Residuals | None = None
    """The fit whose residuals gave `variance`, and whose fitted values it may follow."""
    is_unequal: bool = False
    inflation: float = 1.0
    """Kish's design effect: what weights add to the variance if they are not precisions."""
    correlation: Correlation | None = None
    is_applied: bool = False
    """The fit has divided its weights by `variance`."""
    chased: tuple[int, ...] = ()
    """The positions of wild rows that have no say in the search. The fit still counts them."""

    @property
    def is_plain(self) -> bool:
        return not (self.is_unequal or self.correlation or self.chased) and self.inflation == 1

    def relative(self, frame: Frame, at: Residuals, eta: Floats) -> Any:
        """Each row's variance over the usual one for its weight. `eta` is that of the fit `at`."""
        if self.is_applied or not (self.is_unequal and self.pilot):
            return 1.0
        own = self.pilot.predictor is at.predictor or not self.variance.follows(FITTED)
        return self.variance(frame.values, (eta if own else self.pilot.eta(frame))[0])

    def with_precision(self, frame: Frame) -> Frame:
        """The rows with one more column, `PRECISION`: their weight over their variance."""
        assert self.pilot is not None
        eta = self.pilot.eta(frame)[0] if self.variance.follows(FITTED) else np.zeros(len(frame))
        weights = frame.values[self.pilot.weight] if self.pilot.weight else 1.0
        precision = weights / self.variance(frame.values, eta)
        return Frame(frame.values | {PRECISION: precision}, frame.positions)

    def grouped_sums(
        self,
        rows: Rows,
        at: Residuals,
        design: Design,
        number: int,
        groups: Groups | None,
    ) -> tuple[Gram, GroupSums | None, Floats | None]:
        """The working model of predictor `number` on any design, weighted by the variance."""
        first = at.predictor.design.linear_blocks

        def step(chunks: Iterator[Frame]) -> Any:
            total: BlockSums = {}
            by_group = None
            for frame in chunks:
                chunk = at.on(frame, number)
                blocks = chunk.blocks if design is at.predictor.design else design.blocks(frame)
                members = groups(frame) if groups else np.zeros(0, np.intp)
                if groups and groups.are_merged:
                    blocks = groups.coarsened(design, frame, members, blocks)
                target, weights = chunk.working, chunk.precision
                if design.smooths:
                    target = target + combine(
                        chunk.blocks[first:], at.predictor.tables[number][first:]
                    )
                relative = self.relative(frame, at, chunk.eta)
                weights = weights / relative
                if self.chased:
                    weights[np.isin(frame.places, self.chased)] *= _NEGLIGIBLE
                add_rows(total, blocks, target[None], weights)
                if groups:
                    loadings = loading(groups, at.family, relative, chunk.precision)
                    count = groups.count
                    sums = GroupSums.of(members, count, blocks, target[None], weights * loadings)
                    sizes = np.bincount(members, weights * loadings**2, count)
                    by_group = merge(by_group, (sums, sizes))
            return total, by_group

        total, by_group = rows.reduce(step)
        sums, sizes = by_group or (None, None)
        return Gram(design, total), sums, sizes

    def grouped(
        self,
        rows: Rows,
        n: int,
        at: Residuals,
        design: Design,
        number: int,
        groups: Groups,
    ) -> GroupedSums:
        gram, sums, sizes = self.grouped_sums(rows, at, design, number, groups)
        assert sums is not None and sizes is not None
        return GroupedSums(design, gram, sums, sizes, float(sizes.sum()) / n)

    def whitened(self, rows: Rows, n: int, at: Residuals, number: int) -> Gram:
        """Cross-products in which the errors are independent, with one variance."""
        design, correlation = at.predictor.design, self.correlation
        if correlation is None:
            return self.grouped_sums(rows, at, design, number, None)[0]
        return correlation.whitened(self.grouped(rows, n, at, design, number, correlation.groups))


def loading(groups: Groups, family: Family, relative: Any, precision: Floats) -> Any:
    """How a group's effect acts on a row: alike on any rate, and else in step with its variance.

    A row that is alone at its time keeps exactly its own variance, so that only a correlation,
    and no misfit in the weights, can make the effects look real.
    """
    if not groups.are_shared:
        return np.sqrt(relative / precision)
    return np.sqrt(relative) if family.has_scale else 1.0


def independent_noise(pilot: Residuals, sample: Frame, keys: list[str]) -> NoiseModel | None:
    """From a pilot fit's residuals. The variance may follow the variables with these keys.

    `None` if they are so small that they are the basis's error of approximation, and no noise.
    """
    family, chunk = pilot.family, pilot.on(sample)
    if chunk.working.var() <= _NEGLIGIBLE * chunk.eta[0].var():
        return None
    residuals, variance, relative = chunk.pearson, VarianceFunction(), np.ones(1)
    if family.may_be_overdispersed and family.has_residuals:
        columns = {FITTED: chunk.eta[0]} | {key: sample.values[key] for key in keys}
        variance = variance_function(residuals, columns, 1 if family.has_scale else 2)
        relative = variance(sample.values, chunk.eta[0])
    inflation = 1.0
    if (weights := chunk.weights) is not None and residuals.any():
        squares = residuals**2 / relative if family.may_be_overdispersed else weights
        inflation = float(weights @ squares / weights.sum() / squares.mean())
    is_unequal = bool((1 / relative).mean() > _UNEQUAL)
    return NoiseModel(variance, pilot, is_unequal, inflation if inflation > _INFLATED else 1.0)
