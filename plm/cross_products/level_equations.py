"""The equations M = Z'WZ + Λ of the effects of groups, solved with no matrix of levels².

The grouping with the most levels has a block-diagonal M, and is eliminated. The others' Schur
complement is factorised if it is small, and solved by conjugate gradients if it is not.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import block_array, csr_array, diags_array, vstack

from plm import limits
from plm.arrays import Floats
from plm.cross_products.gram import Gram
from plm.cross_products.groups import GroupSums, NetGram, cross, dense
from plm.errors import FitError
from plm.linalg import Cholesky
from plm.terms.design import Design, slices
from plm.terms.groups import GroupSpread, by_categories
from plm.terms.linear import Factor

_RIDGE = 1e-11
"""Absorbed factors share a constant, and may share more. This settles how they split it."""
_TOLERANCE, _MOST_STEPS = 1e-9, 10_000


@dataclass(frozen=True)
class LevelEquations:
    factors: tuple[Factor, ...]
    pairs: tuple[tuple[Any, ...], ...]
    """Z'WZ, for each factor with itself and each later one, as in `LevelSums`."""
    precisions: tuple[float, ...]
    """Λ for each factor: σ²/τ² for random effects, and 0 for absorbed ones, which come first."""

    def sizes(self, factor: int) -> Floats:
        """Each level's weight."""
        return self.pairs[factor][0][:, 0]  # type: ignore[no-any-return]

    def fit(self, rights: Sequence[Floats]) -> list[Floats]:
        """M⁻¹ times levels × r columns for each factor. Absorbed ones but the first average 0."""
        head, whitener = self._head, self._whitener
        top = whitener @ _stacked([rights[j] for j in head])
        found: dict[int, Floats] = {}
        if rest := self._rest:
            bottom = self._solve_rest(_stacked([rights[j] for j in rest]) - self._links.T @ top)
            top -= self._links @ bottom
            found |= self._split(rest, bottom)
        found |= self._split(head, whitener.T @ top)
        for j in range(1, self.precisions.count(0.0)):
            level = self.sizes(j) @ found[j] / self.sizes(j).sum()
            found[j] -= level
            found[0] += level
        return [found[j] for j in range(len(self.factors))]

    def solve(self, rights: Sequence[Floats]) -> list[Floats]:
        """As `fit`, but absorbed effects leave the columns' means to the intercept."""
        found = self.fit(rights)
        if not self.precisions[0]:
            found[0] -= rights[0].sum(axis=0) / self.sizes(0).sum()
        return found

    def net(self, design: Design, gram: Gram, sums: Sequence[GroupSums]) -> Gram:
        """The cross-products with every effect solved out, but for the intercept's own share."""
        if not self.precisions[0]:
            total = _combined([sums[0]], lambda block: dense(block.sum(axis=0))[None])
            gram = NetGram(design, gram, total, -1 / self.sizes(0).sum(keepdims=True))
        top = _combined([sums[j] for j in self._head], self._whitener.__matmul__)
        gram = NetGram(design, gram, top, None)
        if not self._rest:
            return gram
        own = _combined([sums[j] for j in self._rest], lambda block: block)
        pairs = zip((*own.blocks, own.targets), (*top.blocks, top.targets), strict=True)
        left = [block - cross(self._links, other) for block, other in pairs]
        if self._schur is None:
            return NetGram(design, gram, GroupSums(tuple(left[:-1]), left[-1]), self._solve_rest)
        *blocks, targets = (self._schur.whiten(dense(block)) for block in left)
        return NetGram(design, gram, GroupSums(tuple(blocks), targets), None)

    def log_determinant(self) -> float:
        """log det M − log det Λ, over the random effects' Λ."""
        total = -2 * np.log(self._whitener.diagonal()).sum()
        if self._rest:
            assert self._schur is not None
            total += 2 * np.log(self._schur.lower.diagonal()).sum()
        pairs = zip(self.factors, self.precisions, strict=True)
        return float(total - sum(factor.size * np.log(own) for factor, own in pairs if own))

    def spread(self) -> GroupSpread:
        roots: dict[int, Floats] = {}
        for members in by_categories(self.factors):
            inverse = self._inverse_factors(members)
            roots |= {j: np.ascontiguousarray(inverse[:, :, a]) for a, j in enumerate(members)}
        repeats = max(self.precisions.count(0.0) - 1, 0)
        overlap = repeats and repeats / float(self.sizes(0).sum())
        return GroupSpread(tuple(roots[j] for j in range(len(self.factors))), overlap)

    @cached_property
    def _head(self) -> list[int]:
        return by_categories(self.factors)[0]

    @cached_property
    def _rest(self) -> list[int]:
        return [j for j in range(len(self.factors)) if j not in self._head]

    def _diagonal(self, factor: int) -> Floats:
        found = self.sizes(factor) + self.precisions[factor]
        return np.where(found > 0, found, 1.0)  # An absorbed level without rows keeps 0.

    def _inverse_factors(self, members: list[int]) -> Floats:
        """L⁻¹ for each level's own block LL' of M: levels × members × members."""
        if len(members) == 1:
            return self._diagonal(members[0])[:, None, None] ** -0.5
        blocks = np.zeros((self.factors[members[0]].size, len(members), len(members)))
        for a, i in enumerate(members):
            blocks[:, a, a] = self._diagonal(i) * (1 + 1e-14)
            for b, j in enumerate(members[:a]):
                blocks[:, a, b] = self.pairs[j][i - j][:, 0]
        return np.linalg.inv(np.linalg.cholesky(blocks))

    @cached_property
    def _whitener(self) -> csr_array:
        inverse = self._inverse_factors(self._head)
        levels, count, _ = inverse.shape
        below, beside = np.tril_indices(count)
        places = (np.add.outer(np.arange(levels), levels * at).ravel() for at in (below, beside))
        return csr_array((inverse[:, below, beside].ravel(), tuple(places)))

    def between(self, i: int, j: int) -> Any:
        if i == j:
            ridge = 0.0 if self.precisions[i] else _RIDGE
            return diags_array(self._diagonal(i) * (1 + ridge))
        if i > j:
            return self.between(j, i).T
        same = self.factors[i].categories == self.factors[j].categories
        return diags_array(self.pairs[i][j - i][:, 0]) if same else self.pairs[i][j - i]

    def _matrix(self, rows: list[int], columns: list[int]) -> Any:
        blocks = [[self.between(i, j) for j in columns] for i in rows]
        if all(isinstance(block, np.ndarray) for row in blocks for block in row):
            return np.block(blocks)
        return block_array([list(map(csr_array, row)) for row in blocks], format="csr")

    @cached_property
    def _links(self) -> Any:
        """The eliminated levels, whitened, against the others."""
        return self._whitener @ self._matrix(self._head, self._rest)

    @cached_property
    def _own(self) -> Any:
        return self._matrix(self._rest, self._rest)

    @cached_property
    def _schur(self) -> Cholesky | None:
        if self._own.shape[0] > limits.CROSSED_LEVELS:
            return None
        return Cholesky(dense(self._own) - dense(cross(self._links, self._links)))

    def _solve_rest(self, right: Floats) -> Floats:
        if self._schur is not None:
            return self._schur.solve(right)
        own, links, back = self._own, self._links, self._links.T
        diagonal = own.diagonal() - (links * links).sum(axis=0)
        diagonal = np.maximum(diagonal, 1e-3 * own.diagonal())[:, None]
        return _conjugate_gradients(lambda v: own @ v - back @ (links @ v), diagonal, right)

    def _split(self, members: list[int], values: Floats) -> dict[int, Floats]:
        spans = slices([self.factors[j].size for j in members])
        return {j: values[span] for j, span in zip(members, spans, strict=True)}


def _stacked(blocks: Sequence[Any]) -> Any:
    if len(blocks) == 1:
        return blocks[0]
    if all(isinstance(block, np.ndarray) for block in blocks):
        return np.concatenate(blocks)
    return vstack(list(map(csr_array, blocks)), format="csr")


def _combined(sums: Sequence[GroupSums], change: Callable[[Any], Any]) -> GroupSums:
    by_block = zip(*(each.blocks for each in sums), strict=True)
    targets = change(_stacked([each.targets for each in sums]))
    return GroupSums(tuple(change(_stacked(blocks)) for blocks in by_block), targets)


def _conjugate_gradients(
    times: Callable[[Floats], Floats], diagonal: Floats, right: Floats
) -> Floats:
    """With Jacobi's preconditioner. scipy's takes one column at a time, which is far slower."""
    solution, active = np.zeros(right.shape), np.arange(right.shape[1])
    found, residual, direction = solution.copy(), right.copy(), right / diagonal
    size = np.einsum("ij,ij->j", residual, direction)
    enough = _TOLERANCE**2 * size
    for _ in range(_MOST_STEPS):
        if not (going := size > enough).all() or not len(active):
            solution[:, active] = found
            if not going.any():
                return solution
            active, size, enough = active[going], size[going], enough[going]
            found, residual, direction = (
                v.compress(going, 1) for v in (found, residual, direction)
            )
        moved = times(direction)
        length = size / np.einsum("ij,ij->j", direction, moved)
        found += length * direction
        residual -= length * moved
        scaled, previous = residual / diagonal, size
        size = np.einsum("ij,ij->j", residual, scaled)
        direction *= size / previous
        direction += scaled
    raise FitError(
        "not_converged",
        "The absorbed effects did not converge: too few rows link the levels of one factor to "
        "those of another. Absorb fewer factors, or coarser ones.",
    )
