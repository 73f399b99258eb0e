"""The design as the estimating equations see it: net of groups' effects, and instrumented.

A sandwich needs each row's own part in the estimate. With effects of groups that is the row less
Z·M⁻¹Z'W·design. With instruments, an endogenous column is its first stage's fitted value.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from plm.arrays import Floats
from plm.data.rows import Frame
from plm.estimators.alternation import Estimate
from plm.estimators.first_stage import Combinations
from plm.estimators.grouped import GroupedWorkingModel
from plm.estimators.variance_components import RestrictedLikelihood
from plm.noise.lengths import SquaredLengths
from plm.noise.residuals import Chunk, Residuals, Tables
from plm.terms.blocks import Block, Dense
from plm.terms.design import Design
from plm.terms.groups import GroupEffects, GroupSpread

_MOST_LOADINGS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class ProjectedResiduals(Residuals):
    """A chunk's first block gains the first stage's errors, and each factor adds a block."""

    errors: Combinations | None
    grouped: GroupedWorkingModel | None

    def __getstate__(self) -> dict[str, Any]:
        """A pass on another machine needs only the tables, not the sums that they came from."""
        return vars(self) | {"grouped": None}

    def on(self, frame: Frame, number: int = 0) -> Chunk:
        chunk = super().on(frame, number)
        if self.errors:
            first = chunk.blocks[0]
            assert isinstance(first, Dense)
            chunk.blocks[0] = Dense(np.vstack([first.values, self.errors.on(frame).T]))
        chunk.blocks += self.predictor.group_blocks(frame)
        return chunk

    def projected(self, tables: Tables) -> Tables:
        own = self.grouped.net_tables(tables[0]) if self.grouped else tables[0]
        if not self.errors:
            return [own]
        linear = np.vstack(own[: self.predictor.design.linear_blocks])
        return [[np.vstack([own[0], -linear[self.errors.targets.columns]]), *own[1:]]]

    def priors(self, tables: Tables) -> dict[int, tuple[Floats, Floats]]:
        groups = self.predictor.groups
        precisions = self.grouped.equations.precisions if self.grouped else ()
        return {
            number: (tables[0][number - len(groups)] * own**0.5, -groups[number].values * own**0.5)
            for number, own in enumerate(precisions)
            if own
        }

    def lengths(self, root: Floats) -> SquaredLengths:
        predictor = self.predictor
        (tables,) = self.projected(predictor.tables_of(root))
        if not self.grouped:
            return SquaredLengths(predictor.design, tables)
        spread = self.grouped.equations.spread()
        return GroupedLengths(predictor.design, tables, predictor.groups, spread)


def projected(residuals: Residuals, found: Estimate) -> Residuals:
    working, stage = found.solution.working, found.first_stage
    grouped = working if isinstance(working, GroupedWorkingModel) else None
    if not (grouped or stage):
        return residuals
    return ProjectedResiduals(
        **vars(residuals), errors=stage.errors if stage else None, grouped=grouped
    )


class GroupedLengths(SquaredLengths):
    """With the variance of the row's own effects, whose blocks come last."""

    def __init__(
        self,
        design: Design,
        tables: list[Floats],
        groups: Sequence[GroupEffects],
        spread: GroupSpread,
    ) -> None:
        super().__init__(design, tables)
        self._used, self._spread = len(tables), spread
        self._factors = [each.factor for each in groups]

    def bound(self, blocks: list[Block]) -> Floats:
        return super().bound(blocks[: self._used]) + self._own(blocks)

    def __call__(self, blocks: list[Block]) -> Floats:
        return super().__call__(blocks[: self._used]) + self._own(blocks)

    def _own(self, blocks: list[Block]) -> Floats:
        return self._spread.variance(self._factors, blocks[-len(self._factors) :])


def group_edfs(found: Estimate) -> tuple[float, ...]:
    """Each factor's degrees of freedom. An absorbed one has its levels less 1, as in fixest."""
    working = found.solution.working
    if not isinstance(working, GroupedWorkingModel):
        return ()
    precisions = working.equations.precisions
    absorbed = precisions.count(0.0)
    edfs = [float(np.count_nonzero(working.equations.sizes(j)) - 1) for j in range(absorbed)]
    if absorbed < len(precisions):
        restricted = RestrictedLikelihood(working.plain, found.predictor.layouts[0])
        edfs += [restricted.edf(precisions, j) for j in range(absorbed, len(precisions))]
    return tuple(edfs)


def _keeps_loadings(found: Estimate, root: Floats) -> bool:
    levels = sum(len(each.values) for each in found.predictor.groups)
    return bool(levels * root.shape[1] <= _MOST_LOADINGS)


def with_mean_loading(found: Estimate, root: Floats) -> Floats:
    """Where absorbed effects' loadings are left out, the intercept carries their mean.

    One level's hardly count, but an average over many rows depends on how they all move.
    """
    working = found.solution.working
    if not isinstance(working, GroupedWorkingModel) or _keeps_loadings(found, root):
        return root
    if working.equations.precisions[0]:  # All are random.
        return root
    sums = working.plain.sums[0].blocks, found.predictor.tables_of(root)[0]
    total = sum(block.sum(axis=0) @ table for block, table in zip(*sums, strict=True))
    return np.vstack([root[0] - total / working.equations.sizes(0).sum(), root[1:]])


def group_spread(
    found: Estimate, root: Floats, scale: float, variance: float
) -> GroupSpread | None:
    """For predictions and effects. Among very many levels the loadings are left out."""
    working = found.solution.working
    if not isinstance(working, GroupedWorkingModel):
        return None
    groups, spread = found.predictor.groups, working.equations.spread()
    loadings = []
    if _keeps_loadings(found, root):
        loadings = working.net_tables(found.predictor.tables_of(root)[0])[-len(groups) :]
    unit = scale if any(working.equations.precisions) else variance
    return replace(
        spread,
        roots=tuple(each * unit**0.5 for each in spread.roots),
        overlap=spread.overlap * unit,
        loadings=tuple(map(np.ascontiguousarray, loadings)),
    )
