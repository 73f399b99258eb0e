"""Several curves are searched one at a time, each given the others, until no choice changes.

The cost is therefore a sum over the curves, never a product.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from plm.arrays import Floats, Ints
from plm.cross_products.gram import Gram
from plm.linalg import Cholesky
from plm.smoothing.curve import Choice, Curve
from plm.smoothing.methods import Method
from plm.smoothing.partial_residuals import Noise, PartialResidualProblem
from plm.smoothing.select import HeldOutRss
from plm.terms.layout import Basis, Layout


@dataclass(frozen=True)
class Search:
    curves: Sequence[Curve]
    cross_products: Gram
    """With the caller's weights, by which each curve averages zero."""
    method: Method
    fold_grams: Callable[[], list[Gram]]
    """For `criterion=cv`: the cross-products of each fold."""

    def run(
        self, gram: Gram, kept: Ints, noise: Noise, start: Sequence[Choice] = ()
    ) -> list[Choice]:
        choices = dict(enumerate(start))
        bases = [choice.basis for choice in start] or [Basis(curve.free) for curve in self.curves]
        layout = Layout(kept, tuple(bases))
        folds = self.fold_grams() if self.method.needs_folds else []
        count, settled = len(self.curves), 0
        for step in range(count * self.method.sweeps):
            index = step % count
            problem = PartialResidualProblem.of(gram, layout.without(index), index)
            charges = sum(choice.charge for other, choice in choices.items() if other != index)
            problem = replace(problem, parameters=problem.parameters + charges)
            held_out = _held_out_rss(folds, layout, index) if folds else None
            found = self.method.choose(self.curves[index], problem, noise, held_out)
            choice = self._centred(index, found)
            settled = settled + 1 if index in choices and same(choice, choices[index]) else 1
            choices[index] = choice
            layout = layout.with_basis(index, choice.basis)
            if settled == count:
                break
        return list(choices.values())

    def _centred(self, index: int, choice: Choice) -> Choice:
        centre = partial(self.curves[index].centre, own=self.cross_products.own[index])
        basis = Basis(np.ascontiguousarray(centre(choice.basis.columns)), choice.basis.shrunk)
        return replace(choice, basis=basis, rivals=centre(choice.rivals))


def same(new: Choice, old: Choice) -> bool:
    """The same candidate leads, and under `reml` the weights have hardly moved."""
    if (new.leader.k, new.leader.placement, new.leader.sigma) != (
        old.leader.k,
        old.leader.placement,
        old.leader.sigma,
    ):
        return False
    return not new.basis.shrunk or abs(new.weights.max() - old.weights.max()) < 0.05


def _held_out_rss(folds: list[Gram], layout: Layout, index: int) -> HeldOutRss:
    def score(columns: Floats) -> float:
        trial = layout.with_basis(index, Basis(columns))
        matrices = np.array([fold.reduce(trial) for fold in folds])
        rights = np.array([fold.project(trial)[:, 0] for fold in folds])
        whole_matrix, whole_right = matrices.sum(axis=0), rights.sum(axis=0)
        ridge = np.diag(1e-11 * whole_matrix.diagonal())  # For a level that only one fold has.
        total = 0.0
        for fold, matrix, right in zip(folds, matrices, rights, strict=True):
            theta = Cholesky(whole_matrix - matrix + ridge).solve(whole_right - right)
            total += fold.squares[0, 0] - 2 * theta @ right + theta @ matrix @ theta
        return total

    return score
