"""A likelihood with effects of groups. Its working models have those effects solved out."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from plm.arrays import Floats
from plm.cross_products.gram import Gram
from plm.cross_products.groups import GroupSums
from plm.cross_products.level_equations import LevelEquations
from plm.cross_products.levels import LevelTallies
from plm.cross_products.sums import BlockSums, add_rows
from plm.data.rows import Frame, Rows
from plm.estimators.working import Curvature, Likelihood, WorkingModel
from plm.families import Family
from plm.families.base import NO_EXTRA
from plm.terms.blocks import Dense
from plm.terms.groups import GroupEffects
from plm.terms.layout import Layout, Predictor, combine
from plm.terms.linear import Factor

_NO_CURVATURE = np.zeros((0, 0))


@dataclass(frozen=True)
class GroupedPass:
    """One pass. The target is the working response, less the linear part and absorbed effects."""

    at: Predictor
    gram: Gram
    sums: tuple[GroupSums, ...]
    pairs: tuple[tuple[Any, ...], ...]
    gradients: tuple[Floats, ...]
    """Of the log-likelihood, for each factor's effects. Least squares needs none."""
    loss: float
    family: Family
    curvature: Curvature

    def equations(self, precisions: tuple[float, ...]) -> LevelEquations:
        return LevelEquations(tuple(each.factor for each in self.at.groups), self.pairs, precisions)


@dataclass(frozen=True, kw_only=True)
class GroupedWorkingModel(WorkingModel):
    plain: GroupedPass
    equations: LevelEquations

    @property
    def group_edf(self) -> float:
        total = 0.0
        for number, precision in enumerate(self.equations.precisions):
            sizes = self.equations.sizes(number)
            total += float((sizes[sizes > 0] / (sizes[sizes > 0] + precision)).sum()) - (
                not precision
            )
        return total

    def net_tables(self, tables: list[Floats]) -> list[Floats]:
        """With a table for each factor's block, which takes its effects out of those columns."""
        return tables + self.equations.fit([-own.times(tables) for own in self.plain.sums])

    def predictor(self, layouts: tuple[Layout, ...], theta: Floats) -> Predictor:
        """With the best effects for those parameters: M⁻¹Z'W(target − design·step)."""
        at, step, linear = self.at, theta.copy(), len(layouts[0].kept)
        step[:linear] -= at.theta[:linear]
        tables = layouts[0].tables(at.design, step[:, None])
        solved = self.equations.solve([own.targets - own.times(tables) for own in self.plain.sums])
        if self.equations.precisions[-1] > self.equations.precisions[0] == 0:
            # Or the intercept would gain the random effects' weighted mean at every step, the
            # absorbed effects would lose it, and the steps would never shrink.
            sizes = self.equations.sizes(0)
            drift = float(sizes @ solved[0][:, 0] / sizes.sum())
            solved[0] -= drift
            theta = np.r_[theta[0] + drift, theta[1:]]
        groups = tuple(
            replace(old, values=new[:, 0] + (0.0 if is_random else old.values))
            for old, new, is_random in zip(
                at.groups, solved, self.equations.precisions, strict=True
            )
        )
        return Predictor(at.design, layouts, theta, groups)

    def gain_of_groups(self) -> float:
        parts = zip(self.plain.gradients, self.equations.precisions, self.at.groups, strict=True)
        rights = [(own - precision * old.values)[:, None] for own, precision, old in parts]
        return float(sum(map(np.vdot, rights, self.equations.solve(rights))))


@dataclass(frozen=True, kw_only=True)
class GroupedLikelihood(Likelihood):
    start: tuple[GroupEffects, ...]
    """The effects of a predictor that brings none."""
    precisions: tuple[float, ...]
    """As in `LevelEquations`."""
    n: int
    absorbed_levels: tuple[int, ...]
    """How many levels of each absorbed factor have rows."""
    _first: dict[bytes, tuple[Rows, GroupedPass]] = field(default_factory=dict)
    """The latest pass from `start`. It is the same for any precisions."""

    @property
    def factors(self) -> tuple[Factor, ...]:
        return tuple(each.factor for each in self.start)

    @property
    def absorbed_df(self) -> int:
        return sum(count - 1 for count in self.absorbed_levels)

    def working(self, at: Predictor, curvature: Curvature = "expected") -> WorkingModel:
        curvature = "expected" if self.family.is_canonical else curvature
        if found := self._pass(at, curvature) if at.groups else self._first_pass(at):
            return self.solved(found)
        return WorkingModel(at, {}, np.inf, NO_EXTRA, _NO_CURVATURE, self.family, curvature)

    def loss(self, at: Predictor) -> float:
        return super().loss(at) + self._penalty(at)

    def solved(self, found: GroupedPass) -> GroupedWorkingModel:
        at, equations = found.at, found.equations(self.precisions)
        return GroupedWorkingModel(
            at,
            {(0, 0): equations.net(at.design, found.gram, found.sums)},
            found.loss + self._penalty(at),
            NO_EXTRA,
            _NO_CURVATURE,
            found.family,
            found.curvature,
            plain=found,
            equations=equations,
        )

    def _penalty(self, at: Predictor) -> float:
        """Σ Λb²/2, over the random effects b."""
        pairs = zip(self.precisions, at.groups, strict=True)
        return sum(own * float(each.values @ each.values) for own, each in pairs) / 2

    def _first_pass(self, at: Predictor) -> GroupedPass | None:
        at, key = replace(at, groups=self.start), pickle.dumps((self._key(at), self.family))
        rows, found = self._first.get(key, (None, None))
        if rows is not self.rows and (found := self._pass(at, "expected")):
            self._first.clear()
            self._first[key] = self.rows, found
        return found and replace(found, at=at)

    def _pass(self, at: Predictor, curvature: Curvature) -> GroupedPass | None:
        """`None` if the loss is not finite."""
        columns, sizes = (self.response, self.weight), (len(self.absorbed_levels), self.n)
        step = partial(_sum_rows, at, self.family, curvature, *columns, *sizes)
        total, by_level, loss = self.rows.reduce(step)
        if not np.isfinite(loss):
            return None
        last = len(at.design.block_sizes)
        return GroupedPass(
            at,
            Gram(at.design, total),
            tuple(GroupSums(own[:last], own[last][:, :1]) for own in by_level),
            tuple(own[last + 1 :] for own in by_level),
            tuple(own[last][:, -1] for own in by_level),
            loss,
            self.family,
            curvature,
        )


def _sum_rows(
    at: Predictor,
    family: Family,
    kind: Curvature,
    response: str,
    weight: str | None,
    absorbed: int,
    n: int,
    chunks: Iterator[Frame],
) -> Any:
    design, first, tables = at.design, at.design.linear_blocks, at.tables[0]
    total: BlockSums = {}
    tallies, loss = LevelTallies([each.factor for each in at.groups], n), 0.0
    for frame in chunks:
        blocks, y, weights = design.blocks(frame), frame.values[response], frame.optional(weight)
        known = combine(blocks[:first], tables[:first]) + design.offset(frame)
        known += sum(each.on(frame.values) for each in at.groups[:absorbed])
        if family.is_least_squares:
            targets = (y - known)[None]
        else:
            eta = at.eta(frame, blocks)
            found = family.derivatives(y, eta, at.extra, weights)
            loss += family.total_loss(y, eta, at.extra, weights)
            own = (
                found.curvature[0, 0] if kind == "expected" else family.observed(y, eta[0], weights)
            )
            curvature = np.maximum(own, family.least_curvature)
            residuals = found.gradient[0] / curvature
            targets = np.array([residuals + eta[0] - known, residuals])
            weights = curvature if weights is None else curvature * weights
        add_rows(total, blocks, targets[:1], weights)
        tallies.add(frame, [*blocks, Dense(targets)], weights)
    return total, tallies.result(), loss
